"""The Switchboard Dialogue Act corpus, from Christopher Potts's CSV files."""

import csv
import io
import re
from collections.abc import Iterable
from zipfile import ZipFile

from stream_tagger.bundle import Tag
from stream_tagger_training.corpora.corpus import Conversation, Corpus, Row, standard_splits

OTHER = 'fo_o_fw_"_by_bc'
_NAMES = {
    "question": {
        "qy": "Yes-no question",
        "qw": "Wh-question",
        "qo": "Open question",
        "qy^d": "Declarative yes-no question",
        "qw^d": "Declarative wh-question",
        "qrr": "Or-clause",
        "^g": "Tag question",
        "br": "Signal of non-understanding",
    },
    "backchannel": {
        "b": "Backchannel",
        "bh": "Backchannel in question form",
        "bk": "Acknowledgement",
        "b^m": "Repeated phrase",
        "ba": "Appreciation",
    },
    "affirm": {
        "ny": "Yes answer",
        "na": "Affirmative non-yes answer",
        "aa": "Agreement",
    },
    "deny": {
        "nn": "No answer",
        "ng": "Negative non-no answer",
        "ar": "Rejection",
        "arp_nd": "Dispreferred answer",
    },
    "statement": {
        "sd": "Statement",
        "sv": "Opinion",
        "^q": "Quotation",
        "bf": "Summary",
        "qh": "Rhetorical question",
        "no": "Other answer",
        "^2": "Collaborative completion",
        "h": "Hedge",
        "aap_am": "Maybe or partial acceptance",
    },
    "directive": {"ad": "Action directive", "oo_co_cc": "Offer, option or commitment"},
    "greeting": {"fp": "Opening"},
    "closing": {"fc": "Closing"},
    "courtesy": {"ft": "Thanks", "fa": "Apology", "bd": "Downplayer"},
    "hold": {"^h": "Hold before answer"},
    "fragment": {"%": "Abandoned or uninterpretable"},
    "other": {"x": "Non-verbal", "t1": "Self-talk", "t3": "Third-party talk", OTHER: "Other"},
}
TAGS = [Tag(act, name, group) for group, names in _NAMES.items() for act, name in names.items()]

_WHOLE = {"qy^d": "qy^d", "qw^d": "qw^d", "b^m": "b^m", "nn^e": "ng", "ny^e": "na"}
_MERGED = {"qr": "qy", "fe": "ba", "fx": "sv"} | {
    part: merged for merged in ("oo_co_cc", "aap_am", "arp_nd", OTHER) for part in merged.split("_")
}
# Transcribers' comments (after `*`) often name the right tag, so they must go too.
_MARKUP = re.compile(
    r"\*\[\[.*?\]\]|\*.*|<<.*?>>|<.*?>|\{[A-Z]|-\s?/|--|(?<!\S)-(?!\S)|[{}\[\]+/#()<>]"
)
_LOOSE_MARKS = re.compile(r"\s+([.,?!])")


def collapse_tag(act_tag: str) -> str:
    """Reduce a raw tag to one of the 42, or to `+` for a continuation."""
    tag = re.split(r"\s*[,;]\s*", act_tag.strip())[0]
    if tag in _WHOLE:
        return _WHOLE[tag]
    tag = re.sub(r"(?<=.)\^.*|[()@*]", "", tag)
    return _MERGED.get(tag, tag)


def spoken_text(marked_up: str) -> str:
    """Keep words and punctuation. A row with neither, such as a laugh, becomes a full stop."""
    return _LOOSE_MARKS.sub(r"\1", " ".join(_MARKUP.sub(" ", marked_up).split())) or "."


def read(archive: ZipFile) -> Corpus:
    members = {
        found[1]: name
        for name in archive.namelist()
        if (found := re.search(r"/sw_\d+_(\d+)\.utt\.csv$", name))
    }

    def call(number: str) -> Conversation:
        table = csv.DictReader(io.StringIO(archive.read(members[number]).decode()))
        return Conversation(number, _rows(table))

    return Corpus(
        credit="Switchboard Dialogue Act corpus (Jurafsky, Shriberg and Biasca 1997)",
        licence="CC BY-NC-SA 3.0 (non-commercial)",
        tags=TAGS,
        splits={split: list(map(call, ids)) for split, ids in standard_splits("swda").items()},
    )


def _rows(table: Iterable[dict[str, str]]) -> list[Row]:
    rows = []
    latest: dict[str, str] = {}
    for record in table:
        speaker, act = record["caller"], collapse_tag(record["act_tag"])
        if act != "+":
            latest[speaker] = act
        if speaker in latest:  # a call can open with a `+` that continues nothing
            rows.append(Row(speaker, spoken_text(record["text"]), latest[speaker], act == "+"))
    return rows
