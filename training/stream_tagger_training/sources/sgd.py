"""Schema-Guided Dialogue: typed calls to a booking assistant, with acts for each whole turn."""

from zipfile import ZipFile

import msgspec

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation, Row
from stream_tagger_training.sources.rows import clauses, question_acts, row

_ACTS = {
    **dict.fromkeys(("AFFIRM", "AFFIRM_INTENT"), "aa ny ba"),
    **dict.fromkeys(("NEGATE", "NEGATE_INTENT"), "ar nn ng arp_nd fc fa"),
    **dict.fromkeys(("INFORM", "INFORM_INTENT", "REQUEST_ALTS"), "sd ad"),
    **dict.fromkeys(("REQUEST", "CONFIRM"), "ad sd qy^d"),
    "SELECT": "aa ba bk sd",
    "THANK_YOU": "ft ba fc",
    "GOODBYE": "fc ft",
    "NOTIFY_FAILURE": "sd fa",
}
_ANSWERS = {"AFFIRM": "yes", "AFFIRM_INTENT": "yes", "NEGATE": "no", "NEGATE_INTENT": "no"}
_OPENERS = "bk ba aa ny nn fp fa ft"


class _Action(msgspec.Struct):
    act: str


class _Frame(msgspec.Struct):
    actions: list[_Action]


class _Turn(msgspec.Struct):
    speaker: str
    utterance: str
    frames: list[_Frame]


class _Dialogue(msgspec.Struct):
    dialogue_id: str
    turns: list[_Turn]


def read(archive: ZipFile) -> list[Conversation]:
    return [
        Conversation(dialogue.dialogue_id, [row for turn in dialogue.turns for row in _rows(turn)])
        for name in members(archive, "train/dialogues_*.json")
        for dialogue in msgspec.json.decode(archive.read(name), type=list[_Dialogue])
    ]


def _rows(turn: _Turn) -> list[Row]:
    actions = sorted({action.act for frame in turn.frames for action in frame.actions})
    acts = " ".join(_ACTS.get(action, "sd") for action in actions) or "sd"
    # Choosing an option, or thanking, may well be put as a yes or a no.
    vague = "" if {"SELECT", "THANK_YOU", "GOODBYE", "REQUEST_ALTS"} & set(actions) else NO_ANSWER
    answer = next((_ANSWERS[action] for action in actions if action in _ANSWERS), vague)
    parts = clauses(turn.utterance)
    rows = []
    for part in parts:
        may_open = len(parts) > 1 and len(part.split()) <= 2
        allowed = question_acts(part) or f"{acts} {_OPENERS * may_open}"
        rows.append(row(turn.speaker, part, allowed, answer))
    return rows
