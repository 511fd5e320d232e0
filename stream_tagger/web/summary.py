"""What a supervisor wants to know of a call: who talked, what they did, what was left open."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from stream_tagger.labels import Label
from stream_tagger.turns import Speaker

_ANSWERING = {"affirm", "deny", "statement", "directive"}


class Side(msgspec.Struct):
    speaker: Speaker
    words: int = 0
    """0 where the workers run with `--no-text`."""
    share: float = 0
    """Of the call's words or, without text, of its characters."""
    acts: dict[str, int] = {}
    """How many segments of each group, the commonest first."""


class Question(msgspec.Struct):
    seq: int
    speaker: Speaker
    text: str | None


class Summary(msgspec.Struct):
    sides: list[Side]
    unanswered: list[Question] | None
    """None while only one side has labels, as when a bot's turns are context only."""


def summarise(turns: Sequence[Label]) -> Summary:
    words: Counter[Speaker] = Counter()
    characters: Counter[Speaker] = Counter()
    acts: dict[Speaker, Counter[str]] = {}
    for turn in turns:
        words[turn.speaker] += len((turn.text or "").split())
        characters[turn.speaker] += sum(s.span[1] - s.span[0] for s in turn.segments)
        acts.setdefault(turn.speaker, Counter()).update(s.group for s in turn.segments)
    amounts = words if words.total() else characters
    total = amounts.total() or 1
    sides = [
        Side(
            speaker=speaker,
            words=words[speaker],
            share=round(amounts[speaker] / total, 3),
            acts=dict(groups.most_common()),
        )
        for speaker, groups in acts.items()
    ]
    return Summary(sides=sides, unanswered=_unanswered(turns) if len(sides) > 1 else None)


def _unanswered(turns: Sequence[Label]) -> list[Question]:
    """A question is open until another speaker answers, and stays so if its asker moves on."""
    passed_over: list[Question] = []
    waiting: dict[Speaker, list[Question]] = {}
    previous: Speaker = None
    for turn in turns:
        groups = {segment.group for segment in turn.segments}
        # "How can I help?" is as often answered with a question as with a statement.
        is_opening = turn.seq <= 2 and "question" in groups
        if turn.answer or groups & _ANSWERING or is_opening:
            waiting = {turn.speaker: waiting.get(turn.speaker, [])}
        if spans := [s.span for s in turn.segments if s.group == "question"]:
            if turn.speaker != previous:
                passed_over += waiting.pop(turn.speaker, ())
            text = turn.text and " ".join(turn.text[start:end] for start, end in spans)
            question = Question(seq=turn.seq, speaker=turn.speaker, text=text)
            waiting.setdefault(turn.speaker, []).append(question)
        previous = turn.speaker
    still_open = [question for questions in waiting.values() for question in questions]
    return sorted(passed_over + still_open, key=lambda question: question.seq)
