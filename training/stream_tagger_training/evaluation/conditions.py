"""Giving a corpus to the engine under each condition, and pairing its labels with the reference."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from stream_tagger.engine import Engine, Entry
from stream_tagger.events import Utterance
from stream_tagger.labels import Label, Segment
from stream_tagger.state import State
from stream_tagger_training.corpora.corpus import NON_VERBAL, Conversation, Row, bare


class Outcome(NamedTuple):
    """One reference act, and what the model made of it."""

    text: str
    reference: str
    segment: Segment
    majority: bool = True
    """Most of the act's words carry `segment.act`."""
    next_group: str | None = None
    next_reference: str | None = None


class Segmentation(NamedTuple):
    boundary_f1: float
    joint_error: float
    """The share of words in acts whose boundaries or tag are wrong."""


def label_call(engine: Engine, events: Iterable[Utterance], reset_state: bool) -> list[Label]:
    state = State()
    return engine.label(
        [Entry(event, State() if reset_state else state, "", "") for event in events]
    )


def _as_given(rows: list[Row], is_bare: bool) -> list[Row]:
    if not is_bare:
        return rows
    return [row._replace(text=bare(row.text) or ".") for row in rows if row.act != NON_VERBAL]


def whole_acts(
    engine: Engine, calls: list[Conversation], is_bare: bool, reset_state: bool
) -> list[Outcome]:
    """The transcript and bare conditions: one event for each reference act."""
    outcomes = []
    for call in calls:
        rows = _as_given(call.utterances(), is_bare)
        labels = label_call(
            engine, (Utterance(r.text, speaker=r.speaker) for r in rows), reset_state
        )
        following = [*(row.act for row in rows[1:]), None]
        for row, label, after in zip(rows, labels, following, strict=False):
            segment = label.segments[0]
            reference = segment.act if segment.act in row.also else row.act
            outcomes.append(Outcome(row.text, reference, segment, True, label.next.group, after))
    return outcomes


def turns(
    engine: Engine, calls: list[Conversation], is_bare: bool, reset_state: bool
) -> tuple[list[Outcome], Segmentation]:
    """One event for each speaker's turn as spoken; the model has to find the acts in it."""
    outcomes = []
    found = expected = agreed = words = wrong_words = 0
    for call in calls:
        spoken = _as_given([row for row in call.rows if row.act != NON_VERBAL], is_bare)
        call_turns = [_joined(run) for _, run in groupby(spoken, lambda row: row.speaker)]
        events = (
            Utterance(" ".join(r.text for r in turn), speaker=turn[0].speaker)
            for turn in call_turns
        )
        for turn, label in zip(call_turns, label_call(engine, events, reset_state), strict=True):
            spans = _spans(row.text for row in turn)
            exact = {segment.span: segment.act for segment in label.segments}
            found += len(exact) - 1
            expected += len(spans) - 1
            agreed += len({start for start, _ in exact} & {start for start, _ in spans[1:]})
            for row, span in zip(turn, spans, strict=True):
                starts = [span[0] + start for start, _ in _spans(row.text.split(" "))]
                outcome = vote(row.text, row.act, [segment_at(label, s) for s in starts])
                if outcome.segment.act in row.also:
                    outcome = outcome._replace(reference=outcome.segment.act)
                outcomes.append(outcome)
                words += len(starts) * bool(row.act)
                wrong_words += len(starts) * (
                    exact.get(span) != outcome.reference and row.act != ""
                )
    f1 = 2 * agreed / (found + expected) if found + expected else 1.0
    return outcomes, Segmentation(f1, wrong_words / max(words, 1))


def _joined(rows: Iterable[Row]) -> list[Row]:
    acts: list[Row] = []
    for row in rows:
        if row.continues and acts:
            acts[-1] = acts[-1]._replace(text=f"{acts[-1].text} {row.text}")
        else:
            acts.append(row)
    return acts


def _spans(parts: Iterable[str]) -> list[tuple[int, int]]:
    """Where each part lies once the parts are joined by spaces."""
    spans, start = [], 0
    for part in parts:
        spans.append((start, start + len(part)))
        start += len(part) + 1
    return spans


def segment_at(label: Label, character: int) -> Segment:
    return next((s for s in label.segments if character < s.span[1]), label.segments[-1])


def vote(text: str, reference: str, segments: list[Segment]) -> Outcome:
    """`segments` has an entry for each word of the reference act."""
    acts = [segment.act for segment in segments]
    winner = max(dict.fromkeys(acts), key=acts.count)
    return Outcome(
        text, reference, segments[acts.index(winner)], 2 * acts.count(winner) > len(acts)
    )
