"""MRDA's training meetings, for how people talk when they have not prepared."""

from zipfile import ZipFile

from stream_tagger_training.corpora import mrda
from stream_tagger_training.corpora.corpus import Conversation, Row
from stream_tagger_training.sources.rows import row, with_our_boundaries

_QUESTION_FORMS = {
    "qy": "qy qy^d ^g",
    "qr": "qy",
    "qrr": "qy",
    "qw": "qw qo",
    "qo": "qo qw",
    "qh": "qw qy sd",
}
_QUESTION_USES = {
    "br": "br",
    "bh": "bh",
    "g": "^g qy^d",
    "f": "^g",
    "d": "qy^d ^g",
    "bu": "qy^d qy",
}
# MRDA tags a whole sentence by its opening "yeah" or "no", so these hold for short rows only.
_SHORT_USES = {
    "b": "b bk",
    "bk": "bk b",
    "ba": "ba aa sd",
    "fe": "ba bk",
    "m": "b^m sd",
    "aa": "aa ny na b nn",
    "na": "na sd aa",
    "aap": "maybe aa sd",
    "am": "maybe sd",
    "ar": "nn ar ng",
    "ng": "ng sd",
    "arp": "arp_nd sd maybe",
    "nd": "sd arp_nd ar",
    "no": "no sd",
    "ft": "ft",
    "fa": "fa",
    "bd": "sd bd no",
    "fw": "bd",
}
_USES = {"co": "ad ^h oo_co_cc sd", "cs": "sd oo_co_cc ad", "cc": "oo_co_cc sd", "t1": "sd t3 ^h"}
_SHORT_WORDS = 5
_LISTENING_WORDS = {"yeah", "yes", "okay", "right", "uhhuh", "huh", "yep", "all", "oh", "no"}


def read(archive: ZipFile) -> list[Conversation]:
    return [
        Conversation(name, with_our_boundaries(map(_row, lines)))
        for name, lines in mrda.meetings(archive, "train").items()
    ]


def _row(line: mrda.Line) -> Row:
    words = line.text.strip(".?!").split()
    is_short = len(words) <= _SHORT_WORDS
    if line.basic == "Q" or (line.general in _QUESTION_FORMS and not is_short):
        acts = _QUESTION_USES.get(line.full) or _QUESTION_FORMS.get(line.general, "qy qw qy^d")
    elif line.basic in "FD" and is_short:
        acts = "b bk % nn" if _LISTENING_WORDS.issuperset(words) else "%"
    else:
        acts = (is_short and _SHORT_USES.get(line.full)) or _USES.get(line.full, "sd")
    unfinished = line.basic == "D" and line.text[-1] not in ".?!"
    return row(line.speaker, line.text, acts)._replace(unfinished=unfinished)
