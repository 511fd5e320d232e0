"""The groups of acts that all models share, and which act of an utterance to respond to."""

GROUPS = (
    "question",
    "directive",
    "closing",
    "deny",
    "hold",
    "affirm",
    "statement",
    "courtesy",
    "greeting",
    "other",
    "backchannel",
    "fragment",
)
"""Ordered by how much each asks of a listener: the first in an utterance is its top-level act."""

PASSIVE_GROUPS = ("other", "backchannel", "fragment")
"""The speaker is only listening or making a noise."""

NONCOMMITTAL_GROUPS = ("statement", "other", "fragment")
"""Of our groups, text with no known word can only be in these."""

HEDGES = ("maybe", "aap_am")
"""The acts, in the bundled tag sets, that neither accept nor refuse."""


def urgency(act: str, group: str, waiting: bool) -> float:
    """Rank an act among the others of its utterance; the highest is the top-level act.

    `waiting` says that the speaker still wants time. Otherwise a hold only led up to what
    follows it, as in "let me see, it's 4471". A group of a user's own ranks as a statement.
    """
    statement = -GROUPS.index("statement")
    if act == "handoff":
        return 1
    if act == "oo_co_cc":  # a promise, as in "bye, I'll call back", is only a remark
        return statement + 0.5
    if group == "hold" and not waiting:
        return statement - 0.5
    return -GROUPS.index(group) if group in GROUPS else statement
