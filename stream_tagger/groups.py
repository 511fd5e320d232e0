"""The groups of acts that all models share."""

GROUPS = (
    "question",
    "directive",
    "deny",
    "closing",
    "affirm",
    "statement",
    "hold",
    "courtesy",
    "greeting",
    "other",
    "backchannel",
    "fragment",
)
"""Ordered by how much each asks of a listener: the first in an utterance is its top-level act."""


def urgency(group: str) -> int:
    """Higher is more pressing. A group of a user's own ranks as a statement."""
    return -GROUPS.index(group if group in GROUPS else "statement")
