"""The acts of the `calls` model, and what they become in another tag set."""

from stream_tagger.bundle import Tag
from stream_tagger_training.corpora import swda
from stream_tagger_training.corpora.corpus import Conversation, Row

_UNUSED = {"qw^d", "qrr", "aap_am", "sv", "^q", "bf", "qh", "^2", "h", "t1", swda.OTHER}
TAGS = [
    *(tag for tag in swda.TAGS if tag.act not in _UNUSED),
    Tag("handoff", "Request for a person", "directive"),
    Tag("maybe", "Maybe", "statement"),
]

# Acts that another tag set tells apart from ours, so ours may be either.
_FINER = {"sd": ("sv",), "qy": ("qrr",), "t3": ("t1",)}
# What stands in for an act that a tag set lacks, where its group alone would mislead.
_STAND_INS = {
    **dict.fromkeys(("bk", "ba", "b^m"), ("S", "B")),
    **dict.fromkeys(("x", "t3"), ("%", "D")),
    "ny": ("aa",),
    "nn": ("ar",),
    "maybe": ("aap_am",),
    "handoff": ("ad",),
}


def in_tag_set(calls: list[Conversation], tags: list[Tag]) -> list[Conversation]:
    """Relabel service calls with the nearest of `tags`. Acts that have none are left out."""
    known = {tag.act for tag in tags}

    def nearest(tag: Tag) -> tuple[str, ...]:
        choices = (
            (tag.act, *_FINER.get(tag.act, ())),
            _STAND_INS.get(tag.act, ()),
            [other.act for other in tags if other.group == tag.group],
            [other.act for other in tags if other.group == "statement"],
        )
        found = (tuple(act for act in acts if act in known) for acts in choices)
        return next(filter(None, found), ())

    acts = {tag.act: nearest(tag) for tag in TAGS}

    def relabelled(row: Row) -> Row:
        if acts[row.act] == (row.act,) and not row.also:
            return row
        act, *also = dict.fromkeys(a for own in (row.act, *row.also) for a in acts[own])
        return row._replace(act=act, also=tuple(also))

    return [
        Conversation(call.id, [relabelled(row) for row in call.rows if acts[row.act]])
        for call in calls
    ]
