"""The names that tables and logs give to the fields of an event."""

import re
from collections.abc import Sequence

from stream_tagger.events import Utterance

_SURE_TEXT = ("utterance", "transcript")
# The likelier name comes first, and wins where a table has several.
_OTHER_NAMES = {
    "text": (
        *_SURE_TEXT,
        *("utterancetext", "transcripttext", "messagetext", "transcription", "content", "message"),
        *("sentence", "speech", "caption", "subtitle", "body", "dialogue", "words", "line"),
    ),
    "conversation_id": (
        *("conversation", "callid", "dialogueid", "dialogid", "convid", "conversationno"),
        *("callsid", "contactid", "sessionid", "meetingid", "chatid", "threadid", "call"),
    ),
    "speaker": (
        *("speakerid", "speakername", "speakerlabel", "participant", "participantname"),
        *("participantid", "participantrole", "speakerrole", "role", "name", "author", "sender"),
        *("who", "person", "character", "party", "spk", "from", "user", "username", "channel"),
    ),
    "start": ("starttime", "startseconds", "startsec", "starts", "begin", "begintime"),
    "end": ("endtime", "endseconds", "endsec", "ends", "stop", "stoptime"),
    "start_ms": ("starttimems", "startmillis", "beginoffsetmillis"),
    "end_ms": ("endtimems", "endmillis", "endoffsetmillis"),
    "final": ("isfinal",),
    "act": ("dialogueact", "dialogact"),
}
_NAMES = {
    name: (name.replace("_", ""), *_OTHER_NAMES.get(name, ()))
    for name in (*Utterance.__struct_fields__, *_OTHER_NAMES)
    if name != "words"
}
KNOWN = frozenset(_NAMES)


def plain_name(heading: str) -> str:
    """Case, spaces and punctuation in a name make no difference."""
    return re.sub(r"[\W_]", "", heading.casefold())


def column_names(headings: Sequence[str]) -> list[str]:
    """Give each column its standard name. One that has none keeps its own, in plain form.

    A standard name comes twice where the header is ambiguous about it.
    """
    plain = [plain_name(heading) for heading in headings]
    present, standard = set(plain), {}
    if "to" in present:  # then `from` may be a time
        present.discard("from")
    for name, spellings in _NAMES.items():
        found = [spelling for spelling in spellings if spelling in present]
        both_sure = found[:2] == list(_SURE_TEXT)
        standard.update(dict.fromkeys(found[: 1 + both_sure], name))
    names = [standard.get(name, name) for name in plain]
    while names and not names[-1]:
        names.pop()
    return names
