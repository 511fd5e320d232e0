"""The decisions that a dialogue manager needs: their columns, and how acts stand in for them."""

from collections.abc import Sequence
from typing import Literal

from stream_tagger.groups import HEDGES
from stream_tagger.labels import Answer, Segment

ANSWERS: tuple[Literal["yes", "no", "unsure"] | None, ...] = (None, "yes", "no", "unsure")
COLUMNS = (*ANSWERS, "interrupts", "complete", "waiting")
"""A bundle's `decisions` output. `waiting` says that a hold in the turn is not yet over."""

LEAST_CONFIDENCE = {"yes": 0.6, "no": 0.55, "unsure": 0.0}
"""A bot acts on a yes or a no, so being the likeliest answer is not enough for either."""


def answer_from_acts(segments: Sequence[Segment]) -> Answer | None:
    """Give the answer of a bundle that has no head for it. A refusal or a hedge undoes a yes."""
    answer = None
    for segment in segments:
        if segment.group == "deny":
            return Answer("no", segment.group_confidence)
        if segment.act in HEDGES:
            answer = Answer("unsure", segment.confidence)
        elif segment.group == "affirm" and not answer:
            answer = Answer("yes", segment.group_confidence)
    return answer if answer and answer.confidence >= LEAST_CONFIDENCE[answer.value] else None
