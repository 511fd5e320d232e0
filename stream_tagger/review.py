"""Choosing the labels that are most worth a person's check."""

import heapq
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from stream_tagger.labels import Label
from stream_tagger.text import tokenise

_TURNS_OF_CONTEXT = 2
_LONGEST_FEATURED_TURN = 40


@dataclass(slots=True)
class Candidate:
    """A turn to check, with the turns that came before it."""

    label: Label
    context: tuple[Label, ...]
    doubt: float
    """How likely the model thinks it is that something in the label is wrong."""
    times: int = 1
    """How often the same words were said."""


class Shortlist:
    """Collects labels in the order spoken, and keeps one for each distinct wording."""

    def __init__(self) -> None:
        self._candidates: dict[str, Candidate] = {}
        self._recent: defaultdict[str, deque[Label]] = defaultdict(
            lambda: deque(maxlen=_TURNS_OF_CONTEXT)
        )

    def add(self, label: Label, is_context: bool = False) -> None:
        """Take a label. Interims and labels without text are passed over."""
        if not label.final or not label.text:
            return
        recent = self._recent[label.conversation_id]
        if not is_context:
            words = " ".join(token.word for token in tokenise(label.text))
            candidate = Candidate(label, tuple(recent), _doubt(label))
            if earlier := self._candidates.get(words):
                candidate.times = earlier.times = earlier.times + 1
            if not earlier or candidate.doubt > earlier.doubt:
                self._candidates[words] = candidate
        recent.append(label)

    def best(self, count: int) -> list[Candidate]:
        """Give up to `count` turns: doubtful, often said, and unlike those chosen before them."""
        used: Counter[str] = Counter()

        def worth(words: str) -> float:
            candidate = self._candidates[words]
            features = _features(words, candidate.label)
            novelty = sum(1 / (1 + used[feature]) ** 0.5 for feature in features) / len(features)
            return _first_worth(candidate) * novelty

        # Worth only falls as turns are chosen, so only the top of the heap needs scoring again.
        heap = [(-_first_worth(c), words) for words, c in self._candidates.items()]
        heapq.heapify(heap)
        chosen: list[Candidate] = []
        while heap and len(chosen) < count:
            _, words = heapq.heappop(heap)
            entry = (-worth(words), words)
            if heap and entry > heap[0]:
                heapq.heappush(heap, entry)
            else:
                chosen.append(self._candidates[words])
                used.update(_features(words, chosen[-1].label))
        return chosen


def _doubt(label: Label) -> float:
    sureness = [segment.group_confidence for segment in label.segments]
    # A long turn is likely to have one weak segment, and takes longer to check.
    least = (min(sureness) + sum(sureness) / len(sureness)) / 2
    return 1 - min(least, label.answer.confidence if label.answer else 1)


def _first_worth(candidate: Candidate) -> float:
    return candidate.doubt * (1 + math.log(candidate.times) / 2)


def _features(words: str, label: Label) -> set[str]:
    return {*words.split()[:_LONGEST_FEATURED_TURN], f"act {label.act}"}
