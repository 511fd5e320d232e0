"""Rows with partial labels, as the readers in this package make them."""

import random
import re
from collections.abc import Iterable
from itertools import groupby

from stream_tagger_training.corpora.corpus import Conversation, Row, bare
from stream_tagger_training.service_calls.composer import Composer
from stream_tagger_training.service_calls.script import CALLER, Turn, read_script

_WH_QUESTION = "qw qo br"
_OTHER_QUESTION = "qy qy^d qw qo br"
_WH_WORD = re.compile(r"(what|when|where|who|whom|whose|which|why|how)\b")
_AUXILIARY = re.compile(
    r"(is|are|am|was|were|does|did|has|can|could|will|would|should|may|shall|do (i|you|we))\b"
)
_COMMAND = re.compile(
    r"(please )?(add|book|call|cancel|change|check|find|get|give|help|let|make|move|order|pay|play"
    r"|put|remind|remove|send|set|show|tell|transfer|turn|update) \w+ \w"
)
_CLAUSE_END = re.compile(
    r"(?<=[.?!])\s+(?=[A-Z])|(?:(?<=^yes,)|(?<=^no,)|(?<=^yeah,)|(?<=^okay,)|(?<=^ok,)"
    r"|(?<=^sure,)|(?<=^great,)|(?<=^thanks,)|(?<=^sorry,))\s+",
    re.IGNORECASE,
)
_OPENER = re.compile(
    r"((oh|well|uh|um),? )?"
    r"((?P<nod>yeah|yes|yep|okay|uhhuh|mm-hmm|right(?! now| here))[,.]? )+(?=\w+ \w+ \w)"
    r"|(no[,.]? )+(?=(i|it|we|you|but|that|they)\b\S* \w+ \w)",
    re.IGNORECASE,
)
_FILLERS = {"uh", "um", "so", "well", "and", "but", "oh", "hmm", "mm"}
_EXCHANGES_A_CALL = 6


def row(speaker: str, text: str, acts: str, answer: str = "") -> Row:
    """`acts` are those that the text may be, with spaces between and the likeliest first."""
    act, *also = dict.fromkeys(acts.split())
    return Row(speaker, text, act, also=tuple(also), answer=answer)


def clauses(typed: str) -> list[str]:
    """Cut typed text after each sentence, and after an opening "yes," or the like."""
    return [clause for clause in _CLAUSE_END.split(typed.strip()) if clause]


def _question_acts(typed: str) -> str:
    """Give the acts that the form of a typed sentence allows, if it is a question."""
    words = bare(typed)
    if _WH_WORD.match(words):
        return _WH_QUESTION if typed.endswith("?") else f"{_WH_QUESTION} sd"
    return _OTHER_QUESTION if typed.endswith("?") or _AUXILIARY.match(words) else ""


def with_our_boundaries(rows: Iterable[Row]) -> list[Row]:
    """Cut a meeting's acts as the written calls are cut."""
    return _with_fillers_joined(part for whole in rows for part in _with_opener_apart(whole))


def _with_opener_apart(whole: Row) -> list[Row]:
    """Make an opening "yeah" or "okay" an act of its own."""
    if not (found := _OPENER.match(whole.text)):
        return [whole]
    opener = row(whole.speaker, found[0].strip(), "b bk aa ny" if found["nod"] else "nn ar b")
    return [opener, whole._replace(text=whole.text[found.end() :])]


def _with_fillers_joined(rows: Iterable[Row]) -> list[Row]:
    """Give a lone "um" or "so" to the act that it leads into."""
    joined = []
    for _, turn in groupby(rows, lambda row: row.speaker):
        lead: Row | None = None
        for current in turn:
            is_filler = current.act == "%" and _FILLERS.issuperset(bare(current.text).split())
            if lead:
                current = current._replace(text=f"{lead.text.rstrip('.')} {current.text}")
            lead = current if is_filler else None
            if not lead:
                joined.append(current)
        joined += [lead] if lead else []
    return joined


def after_prompts(name: str, replies: list[tuple[str, Turn]]) -> list[Conversation]:
    """Make calls of turns that have no context, each after a written prompt of its kind."""
    rng = random.Random(0)
    composer = Composer(read_script("train"), rng)
    exchanges = [composer.prompt(kind) + turn for kind, turn in replies if turn]
    # Unrelated exchanges are joined into calls, which train faster than many short ones.
    shuffled = random.Random(0).sample(exchanges, len(exchanges))
    return [
        Conversation(
            f"{name}-{first}", [r for e in shuffled[first : first + _EXCHANGES_A_CALL] for r in e]
        )
        for first in range(0, len(shuffled), _EXCHANGES_A_CALL)
    ]


def caller(typed: str, acts: str, answer: str) -> Turn:
    """Give a caller's typed turn. Each sentence is a question, or else one of `acts`."""

    def allowed(text: str) -> str:
        return _question_acts(text) or (f"ad {acts}" if _COMMAND.match(bare(text)) else acts)

    return [row(CALLER, text, allowed(text), answer) for text in clauses(typed)]
