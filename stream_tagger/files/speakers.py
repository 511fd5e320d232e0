"""Telling a speaker's name at the start of a line from speech, by how the whole file is laid out.

No list of words or names is used, so any name in any language can be a speaker.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

LONGEST_NAME_CHARACTERS = 80
_NAME = rf"{{1,{LONGEST_NAME_CHARACTERS}}}+"
_PREFIX = re.compile(
    rf"\[(?P<marked>[^\[\]]{_NAME})\] ?[:：]"
    rf"|\*\*(?P<bold>[^*:]{_NAME})(?::\*\*|\*\*:)"
    rf"|<(?P<angled>[^<>]{_NAME})> "
    rf"|(?P<tabbed>[^:：?!\t]{_NAME})\t"
    rf"|\((?P<round>(?:[^()]|\([^()]{_NAME}\)){{0,{LONGEST_NAME_CHARACTERS}}}+)\):?(?!\S)"
    rf"|\[(?P<square>[^\[\]]{_NAME})\](?!\S)"
    rf"|(?P<plain>[^:：?!\t]{_NAME})(?:：|:(?!//)(?:(?<!\d:)|(?!\d)))"
)
_BRACKETED = ("round", "square")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]| [|@–-] .*")
_SOUNDS = re.compile(r"(?:\[[^\[\]]*+\]|\([^()]*+\)|[♪♫\s])++")
_WORD = re.compile(r"\w+")
_SENTENCE_ENDS = (*".?!…。？！", '."', '?"', '!"', ".”", "?”", "!”")
_LONGEST_NAME_WORDS = 6
_SAMPLED_CHARACTERS = 50_000


class Turn(NamedTuple):
    speaker: str | None
    words: str


class _Prefix(msgspec.Struct, gc=False):
    name: str
    rest: str
    kind: str


def ends_a_sentence(line: str) -> bool:
    return line.endswith(_SENTENCE_ENDS)


def without_sounds(words: str) -> str:
    """Give nothing for a caption that only describes sounds, such as `[door closes]`."""
    return "" if _SOUNDS.fullmatch(words) else words


@lru_cache(maxsize=256)
def is_written_like_a_name(name: str) -> bool:
    """Short, and with a capital in its first and last words, apart from asides like `(she/her)`."""
    words = _ASIDE.sub("", name[:LONGEST_NAME_CHARACTERS]).split()
    if not 0 < len(words) <= _LONGEST_NAME_WORDS or not any(map(str.isalpha, name)):
        return False
    numbered = any(map(str.isdigit, words[-1])) and len(words) <= 2
    return numbered or not (words[0].islower() or words[-1].islower())


def _prefix(line: str) -> _Prefix | None:
    if not (found := _PREFIX.match(line)):
        return None
    kind = found.lastgroup or ""
    return _Prefix(" ".join(found[kind].split()), line[found.end() :].strip(), kind)


class Speakers:
    """Learns from a file's lines which of their prefixes are names."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._spoken_words: set[str] = set()
        self._sampled = 0
        self._turns = self._prefixed = self._bracketed = 0
        self._first: _Prefix | None = None

    def study(self, turns: Sequence[str], other_lines: Sequence[str] = ()) -> None:
        """Take in the lines that may start a turn, and those that usually carry one on."""
        for number, line in enumerate((*turns, *other_lines)):
            prefix = _prefix(line)
            if prefix:
                self._uses[prefix.name] += 1
            if self._sampled < _SAMPLED_CHARACTERS:
                self._sampled += len(line)
                self._spoken_words.update(_WORD.findall((prefix.rest if prefix else line).lower()))
            if number < len(turns):
                self._first = self._first if self._turns else prefix
                self._turns += 1
                self._prefixed += bool(prefix)
                self._bracketed += bool(prefix and prefix.kind in _BRACKETED)

    def recurs(self, line: str) -> bool:
        """Whether the line's prefix starts other lines too."""
        prefix = _prefix(line)
        return prefix is not None and self._uses[prefix.name] > 1

    def stands_out(self, line: str) -> bool:
        """Whether the line's prefix could be a name even in the middle of a cue."""
        prefix = _prefix(line)
        return prefix is not None and (
            self._uses[prefix.name] > 1 or is_written_like_a_name(prefix.name)
        )

    def split(self, line: str, words_follow: bool = False) -> Turn:
        """Take the speaker's name off a line, if it has one.

        Args:
            line: The line, stripped.
            words_follow: The next line belongs with this one, so `(Name)` alone can be a name.
        """
        prefix = _prefix(line)
        if prefix is None:
            return Turn(None, line)
        if prefix.kind in _BRACKETED:
            is_name = bool(prefix.rest or words_follow) and self._is_bracketed_name(prefix)
        else:
            is_name = prefix.kind != "plain" or self._is_plain_name(prefix)
        return Turn(prefix.name, prefix.rest) if is_name else Turn(None, line)

    def _is_bracketed_name(self, prefix: _Prefix) -> bool:
        """Sounds are bracketed too, as in `(laughs) yes`, but they start few of the lines."""
        if self._bracketed == self._turns > 1:
            return True
        if not prefix.name:
            return True
        numbered = prefix.name[-1].isdigit() or prefix.name.endswith(" ?")
        written_so = numbered or is_written_like_a_name(prefix.name)
        return written_so and (numbered or 2 * self._bracketed > self._turns)

    def _is_plain_name(self, prefix: _Prefix) -> bool:
        name, uses = prefix.name, self._uses[prefix.name]
        if not name or name[0] in "\"“'":
            return False
        words, written_so = name.split(), is_written_like_a_name(name)
        opens = self._first is not None and self._first.kind not in _BRACKETED
        if not opens and 3 * self._prefixed < self._turns:
            # Few lines have a prefix, so it takes more to be believed.
            full_name = len(words) > 1 and words[-1].isalpha()
            return written_so and (uses > 1 or name.isupper() or full_name)
        if written_so or uses > 1 or not any(map(str.isalpha, name)):
            return True
        if len(words) == 1:
            return True
        if len(words) > _LONGEST_NAME_WORDS or (name[0].isupper() and prefix.rest[:1].islower()):
            return False
        # "the thing is: it broke" is made of words that people in this file say; a name is not.
        said = [word in self._spoken_words for word in _WORD.findall(name.lower())]
        if said[-1] or 2 * sum(said) >= len(said):
            return False
        return (
            len(words) == 2
            or self._prefixed == self._turns > 1
            or (not prefix.rest and name.islower())
        )
