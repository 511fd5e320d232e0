"""The AMI meetings, for spontaneous talk in British and other Englishes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import Conversation, Row
from stream_tagger_training.sources.rows import row, with_our_boundaries

_NITE = "{http://nite.sourceforge.net/}"
_ID = re.compile(r"id\(([^)]+)\)")
_QUESTION = "qy qw qy^d qo ^g br bh"
_ANY_REPLY = "ny nn na ng aa ar maybe no b bk ba"
# For each of AMI's acts, by its number: what a short one may be, and what a longer one may be.
_ACTS = {
    1: ("b bk", "b bk"),  # backchannel
    2: ("% bk b", "% sd ^h"),  # stall
    3: ("%", "% sd"),  # fragment
    4: (f"sd {_ANY_REPLY}", "sd"),  # inform
    6: ("sd ad oo_co_cc", "sd oo_co_cc ad"),  # suggest
    7: ("oo_co_cc sd ^h", "oo_co_cc sd"),  # offer
    9: (f"aa sd {_ANY_REPLY}", "sd ba aa"),  # assess
    12: ("bk b b^m br", "sd bk br"),  # comment about understanding
    14: ("ft fa fp fc bd ba sd", "sd ft fa fp fc"),  # be positive
    **dict.fromkeys((5, 8, 11, 13), (f"{_QUESTION} sd", f"{_QUESTION} sd ad")),  # elicit
}
_SHORT_WORDS = 4


def read(archive: ZipFile) -> list[Conversation]:
    timed: defaultdict[str, list[tuple[float, Row]]] = defaultdict(list)
    for name in members(archive, "dialogueActs/*.dialog-act.xml"):
        meeting, speaker = PurePosixPath(name).name.split(".")[:2]
        words = name.replace("dialogueActs/", "words/").replace("dialog-act", "words")
        timed[meeting] += _acts(speaker, archive.read(name), archive.read(words))
    return [
        Conversation(meeting, with_our_boundaries(row for _, row in sorted(rows)))
        for meeting, rows in timed.items()
    ]


def _acts(speaker: str, acts_xml: bytes, words_xml: bytes) -> Iterator[tuple[float, Row]]:
    """Yield each act with the time at which it starts."""
    elements = list(ElementTree.fromstring(words_xml))
    places = {element.get(f"{_NITE}id"): place for place, element in enumerate(elements)}
    for act in ElementTree.fromstring(acts_xml):
        links = {link.tag: _ID.findall(link.get("href", "")) for link in act}
        kind, ends = links.get(f"{_NITE}pointer"), links.get(f"{_NITE}child")
        if not (kind and ends and (choices := _ACTS.get(int(kind[0].rpartition("_")[2])))):
            continue
        span = elements[places[ends[0]] : places[ends[-1]] + 1]
        spoken = [word for word in span if word.tag == "w" and not word.get("trunc")]
        text = "".join(" " * (not w.get("punc")) + (w.text or "") for w in spoken)
        if text := text.replace("_", "").lstrip(" .,?"):
            acts = choices[len(text.split()) > _SHORT_WORDS]
            found = row(speaker, text, _QUESTION if text.endswith("?") else acts)
            broken_off = span[-1].tag == "disfmarker" or text[-1] not in ".?,"
            yield float(spoken[0].get("starttime", 0)), found._replace(unfinished=broken_off)
