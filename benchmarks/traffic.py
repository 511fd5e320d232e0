"""Traffic as long and varied as real calls, recombined from the project's own written calls.

A third of the turns are short and recur. No other turn is ever repeated, because the engine
remembers short texts and repetition would flatter every contender.
"""

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]

_WRITTEN = Path(__file__).parents[1] / "training/stream_tagger_training/service_calls/written"
_SHORT_WORDS = 3
_SHORT_SHARE = 1 / 3
# The log-normal number of further words in a longer turn. It brings the mean of all turns to 9.
_MU, _SIGMA = 1.72, 1.0
_MOST_WORDS = 200
_LONG_SENTENCE = 8
_SPEAKER_CHANGES = 0.8
_TAGS_AND_FLAGS = re.compile(r"\[\S+\]|=>.*")
_SENTENCE = re.compile(r"[^.?!]+[.?!]*")
_PUNCTUATION = str.maketrans("", "", ".,?!;:")


def calls(count: int, conversations: int = 1000, seed: int = 0) -> list[Event]:
    """Give `count` finals, with the conversations interleaved at random.

    Every second conversation has no capitals or punctuation, as some recognisers give none.
    """
    rng, events = random.Random(seed), []
    written = _written_turns()
    short = [" ".join(words) for words in written if len(words) <= _SHORT_WORDS]
    longer, is_agent = _longer_turns(written, rng), [False] * conversations
    for number in range(count):
        call = number if number < conversations else rng.randrange(conversations)
        text = rng.choice(short) if rng.random() < _SHORT_SHARE else next(longer)
        is_agent[call] ^= rng.random() < _SPEAKER_CHANGES
        events.append(
            {
                "conversation_id": f"call-{call}",
                "speaker": "agent" if is_agent[call] else "caller",
                "text": _bare(text) if call % 2 else text,
            }
        )
    return events


def describe(events: list[Event]) -> str:
    lengths = sorted(len(event["text"].split()) for event in events)
    short = sum(length <= _SHORT_WORDS for length in lengths) / len(lengths)
    return (
        f"{sum(lengths) / len(lengths):.1f} words a turn (median {lengths[len(lengths) // 2]}, "
        f"p99 {lengths[len(lengths) * 99 // 100]}, longest {lengths[-1]}); "
        f"{short:.0%} have at most {_SHORT_WORDS}"
    )


def _written_turns() -> list[list[str]]:
    lines = (
        line[2:]
        for path in sorted(_WRITTEN.glob("calls-*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.startswith(("A:", "C:")) and "{" not in line
    )
    texts = (_TAGS_AND_FLAGS.sub("", line) for line in lines)
    return [text.split() for text in texts if _bare(text).strip()]


def _longer_turns(written: list[list[str]], rng: random.Random) -> Iterator[str]:
    """Each word is one that follows the word before it somewhere in the written calls.

    Only long sentences are used, so that a turn has about as many acts as a real one, which is two.
    """
    sentences = [s.split() for turn in written for s in _SENTENCE.findall(" ".join(turn))]
    sentences = [sentence for sentence in sentences if len(sentence) >= _LONG_SENTENCE]
    words = [word for sentence in sentences for word in sentence]
    followers = defaultdict(list)
    for word, follower in zip(words, words[1:] + words[:1], strict=True):
        followers[word].append(follower)
    used = set()
    while True:
        length = min(_SHORT_WORDS + math.ceil(rng.lognormvariate(_MU, _SIGMA)), _MOST_WORDS)
        turn = [rng.choice(sentences)[0]]
        while len(turn) < length:
            turn.append(rng.choice(followers[turn[-1]]))
        text = " ".join(turn)
        if (wording := _bare(text)) not in used:
            used.add(wording)
            yield text


def _bare(text: str) -> str:
    return text.lower().translate(_PUNCTUATION)
