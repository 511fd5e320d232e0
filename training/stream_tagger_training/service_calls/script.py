"""Reading the written turns. `written/README.md` describes their notation."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zlib import crc32

from stream_tagger.decisions import ANSWERS
from stream_tagger_training.corpora.corpus import NO_ANSWER, Row, bare
from stream_tagger_training.service_calls.tags import TAGS

Turn = list[Row]
AGENT, CALLER = "agent", "caller"

_FOLDER = Path(__file__).parent / "written"
_TAG = re.compile(rf"\[({'|'.join(re.escape(tag.act) for tag in TAGS)})\] ")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_LOOSE_MARK = re.compile(r"^[ ,.?!]+| (?=[,.?!])")
_SPLIT_OF_REMAINDER = {0: "dev", 1: "test"}
_SPLIT_MODULUS = 32
_WORDS_OF_AN_IDIOM = 3


@dataclass(frozen=True)
class Script:
    """The written material of one split. Pools are keyed by the kind of prompt."""

    calls: list[list[Turn]]
    exchanges: list[list[Turn]]
    """A prompt, then alternative replies to it."""
    prompts: dict[str, list[Turn]]
    replies: dict[str, list[Turn]]
    plain_replies: dict[str, list[Turn]]
    """The few replies that callers give most of the time. Every split has them."""


@cache
def read_script(split: str) -> Script:
    return Script(
        calls=_blocks("calls", split),
        exchanges=_blocks("exchanges", split),
        # A rare kind of prompt may have none in a small split.
        prompts=_pools("prompts", "train") | _pools("prompts", split),
        replies=_pools("replies", split),
        plain_replies=_pools("plain", None),
    )


def spoken(turn: Turn, rng: random.Random) -> Turn:
    """Pick one side of each `{this|that}` in a turn."""

    def pick(row: Row) -> Row:
        text, choices = row.text, 1
        while choices:
            text, choices = _CHOICE.subn(lambda found: rng.choice(found[1].split("|")), text)
        return row._replace(text=_LOOSE_MARK.sub("", " ".join(text.split())))

    picked = [pick(row) if "{" in row.text else row for row in turn]
    return [row for row in picked if row.text] or spoken(turn, rng)


def _texts(prefix: str) -> Iterator[str]:
    for path in sorted(_FOLDER.glob(f"{prefix}-*.txt")):
        yield path.read_text(encoding="utf-8").strip()


def _split_of(text: str) -> str:
    """By the words alone, so that a line that was written twice is never on both sides."""
    words = bare(text)
    if len(words.split()) <= _WORDS_OF_AN_IDIOM:
        return "train"
    return _SPLIT_OF_REMAINDER.get(crc32(words.encode()) % _SPLIT_MODULUS, "train")


def _blocks(prefix: str, split: str) -> list[list[Turn]]:
    blocks = (block for text in _texts(prefix) for block in re.split(r"\n\s*\n", text))
    return [list(map(_turn, b.splitlines())) for b in blocks if _split_of(b) == split]


def _pools(prefix: str, split: str | None) -> dict[str, list[Turn]]:
    pools, kinds = defaultdict(list), []
    for line in (line for text in _texts(prefix) for line in text.splitlines() if line):
        if line.startswith("##"):
            kinds = line.split()[1:]
        elif split in (None, _split_of(" ".join(row.text for row in _turn(line)))):
            for kind in kinds:
                pools[kind].append(_turn(line))
    return dict(pools)


@cache
def _turn(line: str) -> Turn:
    body, _, flag_text = line.partition(" => ")
    who, *parts = _TAG.split(body)
    flags = flag_text.split()
    answer = next((flag for flag in flags if flag in ANSWERS), NO_ANSWER)
    opening = bare(parts[1])
    if answer == NO_ANSWER and (opening.endswith("yes") or (opening == "no" and len(parts) == 2)):
        # Between people this is listening. To a bot it is usually meant, so it teaches neither.
        answer = ""
    speaker = {"A: ": AGENT, "C: ": CALLER}[who]
    *rows, last = (
        Row(speaker, text.strip(), act, answer=answer, waits="resumed" not in flags)
        for act, text in zip(parts[::2], parts[1::2], strict=True)
    )
    return [*rows, last._replace(unfinished="unfinished" in flags)]
