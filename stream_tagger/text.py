"""The one tokeniser, shared by training and serving.

A token is a word with the punctuation that follows it, so text has the same number of tokens
with and without punctuation.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

MARKS = ("", ",", ".", "?", "!", "-")
NUMBER = "<number>"
UNKNOWN = "<unknown>"
NO_WORDS = "<none>"

_GAP = r"""\s.,;:?!…"'‘’“”„«»´`)\]>{}/\\|~^_=+\-‐‑–—。，、？！؟،।\u200b\ufeff"""
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^{_GAP}{_IDEOGRAPH}(\[<¿¡]"
_JOINT = r"[-‐‑ ]"
# How recognisers' bracketed notes on sounds begin. Other bracketed words are redactions.
_SOUNDS = (
    "laugh|noise|music|cough|silen|blank|breath|sigh|applause|inaudible|unintelligible|indistinct"
    "|crosstalk|background|static|beep|sneez|sniff|clears|no[ _]speech"
)
_LONGEST_WORD = 200

# Recognisers spell vocal answers in many ways. The first match names the word.
_VOCAL_PAIRS = {
    "uh-huh": rf"(?:uh|ah|um|m+){_JOINT}?h(?:uh|um+|m+)",
    "uh-uh": rf"(?:nuh|huh|unh|nu){_JOINT}?un?h|uh[-‐‑]uh|h?mm?{_JOINT}mm",
    "alright": rf"all{_JOINT}right",
    "goodbye": rf"good{_JOINT}bye",
}
_SPELLINGS = {
    **_VOCAL_PAIRS,
    "uh": r"uh+|er+|%hesitation",
    "um": r"um+|uhm+|erm+",
    "hm": r"hm+|mm+",
    "oh": r"oh+",
    "okay": r"ok|o\.k|okey|okie|kay|mkay",
    "yeah": r"yea|yeh|yah|yeah+",
    "yep": r"yup",
    "bye": r"byebye|buh?bye",
    "thanks": r"thankyou|thanx",
    NUMBER: r"[^\d\[<]*\d.*|zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty",
    NO_WORDS: rf"[\[<(*](?:{_SOUNDS}).*",
    UNKNOWN: r"[\[<(].*|[*#]+|.+@.+",
}
_SPELLING = re.compile("|".join(f"({pattern})" for pattern in _SPELLINGS.values()))
_SPELT = tuple(_SPELLINGS)

_WORD = (
    rf"(?i:(?=[aghmnu])(?:{'|'.join(_VOCAL_PAIRS.values())}))(?!{_LETTER})"
    rf"|{_LETTER}+(?:(?:['’‘´`.]|(?<=\d)[,:/-](?=\d)){_LETTER}+)*"
    rf"|\[[\w ]{{1,40}}\]|<\w{{1,40}}>|\((?i:{_SOUNDS})[\w ]{{0,20}}\)"
    rf"|[¿¡{_IDEOGRAPH}]"
)
_CHUNK = re.compile(rf"(?:{_WORD})[{_GAP}]*")
_CHUNK_WORD = re.compile(_WORD)
# It has to match every word that can come before the space in one of `_VOCAL_PAIRS`.
_FIRST_OF_A_PAIR = re.compile(r"(?:[ahnu]+h|[hu]?m+|nu|all|good)", re.IGNORECASE)
_ABBREVIATION = re.compile(r"mrs?|ms|dr|(?:\w\.)+\w")
_OPENING_MARKS = "\"'“‘«("
_APOSTROPHES = str.maketrans("’‘´`", "''''")
_MARK_SIGNS = (
    ("?", "?？؟"),
    ("!", "!！"),
    ("-", "…"),
    (".", ".。।"),
    (",", ",;:，、،"),
    ("-", "-–—"),
)


class Token(NamedTuple):
    word: str
    mark: str


chunks = _CHUNK.findall
"""Cut text into the raw spelling of each token."""


def stands_alone(piece: str) -> bool:
    """Tell whether a piece of text between spaces is one and the same token wherever it stands."""
    return (
        chunks(piece) == [piece]
        and piece.isprintable()
        and not (piece.endswith("-") or _FIRST_OF_A_PAIR.fullmatch(piece))
    )


def normalise(chunk: str) -> Token:
    """Give the word and the closing mark of one of `chunks`."""
    found = _CHUNK_WORD.match(chunk)
    end = found.end() if found else len(chunk)
    # Normalising takes quadratic time in a run of combining marks.
    spelt = chunk[max(end - _LONGEST_WORD, 0) : end]
    word = unicodedata.normalize("NFKC", spelt.translate(_APOSTROPHES)).casefold()
    gap = chunk[end:].replace("...", "…")
    if spelling := _SPELLING.fullmatch(word):
        word = _SPELT[(spelling.lastindex or 1) - 1]
    elif _ABBREVIATION.fullmatch(word):
        gap = gap.removeprefix(".")
    return Token(word, _mark(gap))


def _mark(gap: str) -> str:
    if gap == "-":  # the hyphen of a compound
        return ""
    if gap.startswith("-"):  # a word broken off
        return "-"
    present = set(gap)
    for mark, signs in _MARK_SIGNS:
        if not present.isdisjoint(signs):
            return mark
    return ""


_remembered = lru_cache(maxsize=50_000)(normalise)


def tokenise(text: str) -> list[Token]:
    """Text without a word gives one `NO_WORDS` token, so that it can still be labelled."""
    return list(map(_remembered, chunks(text))) or [Token(NO_WORDS, "")]


def spans(text: str, later_acts: Sequence[int], spaced: bool) -> list[tuple[int, int]]:
    """Give the character span of each act.

    `later_acts` are the numbers of the tokens that open an act, after the first. `spaced` says that
    each piece between the text's spaces `stands_alone`, so that the tokens need no search.
    """
    found, start = [], 0
    if not spaced:
        start = len(text) - len(text.lstrip())
        starts = [match.start() for match in _CHUNK.finditer(text)] if later_acts else []
        for cut in map(starts.__getitem__, later_acts):
            if text[cut - 1] in _OPENING_MARKS and cut > 1 and text[cut - 2].isspace():
                cut -= 1
            found.append((start, start + len(text[start:cut].rstrip())))
            start = cut
    elif later_acts:
        pieces, first = text.split(" ", later_acts[-1]), 0
        for token in later_acts:
            end = start + len(" ".join(pieces[first:token]))
            found.append((start, end))
            start, first = end + 1, token
    found.append((start, len(text.rstrip())))
    return found
