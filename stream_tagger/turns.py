"""How the model is told who speaks: only by comparison with the speakers before."""

Speaker = str | int | None

TURN_KINDS = 5
CONTINUES, OPENS, SAME, CHANGED, UNNAMED = range(TURN_KINDS)
"""CONTINUES is any act after the first of its event; OPENS is a conversation's first act."""
