"""Writers of invented transcripts, one for each layout. Each takes (speaker, words) pairs."""

import csv
import io
import json

import docx


def _clock(seconds, decimals="."):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimals}000"


def _each(template, header="", footer=""):
    def write(turns):
        return (
            header
            + "".join(
                template.format(
                    n=n + 1,
                    name=name,
                    words=words,
                    short=_clock(n * 4)[:8].removeprefix("00:0"),
                    long=_clock(n * 4)[:8],
                    day=f"14{_clock(n * 4)[2:8]}",
                    times=f"{_clock(n * 4)} --> {_clock(n * 4 + 3)}",
                    srt=f"{_clock(n * 4, ',')} --> {_clock(n * 4 + 3, ',')}",
                )
                for n, (name, words) in enumerate(turns)
            )
            + footer.format(name=turns[0][0])
        )

    return write


def _table(header, title="", **dialect):
    def write(turns):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", **dialect).writerows([header, *turns])
        return title + text.getvalue()

    return write


def _log(wrap, speaker="role", text="content", **options):
    return lambda turns: json.dumps(wrap([{speaker: s, text: w} for s, w in turns]), **options)


def word_document(paragraphs=(), rows=()):
    document, content = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    if rows:
        table = document.add_table(len(rows), len(rows[0]))
        for row, cells in zip(table.rows, rows, strict=True):
            for cell, text in zip(row.cells, cells, strict=True):
                cell.text = text
    document.save(content)
    return content.getvalue()


_OTTER_HEADER = (
    "Depot check\nMon, May 04, 2026 2:02PM • 4:40\n\nSUMMARY KEYWORDS\npallets, depot\n\n"
    "SPEAKERS\nMara Quill, Tobin Ashgrove\n\n"
)
_TEAMS_HEADER = "Depot check-20260504_140200-Meeting Recording\nMay 4, 2026, 2:02PM\n4m 40s\n\n"
_DISCLAIMER = "This editable transcript was computer generated and might contain errors.\n"

LAYOUTS = {
    "zoom-captions.txt": _each("[{name}] {day}\n{words}\n\n"),
    "zoom-older.txt": _each("{day} {name}: {words}\n"),
    "otter.txt": _each("{name}  {short}  \n{words}\n\n", "", "Transcribed by https://otter.ai\n"),
    "otter-header.txt": _each("{name}  {short}\n{words}\n\n", _OTTER_HEADER),
    "teams.txt": _each(
        "{name} {short}\n{words}\n\n",
        f"{_TEAMS_HEADER}Mara Quill started transcription\n\n",
        "{name} stopped transcription\n",
    ),
    "teams-german.txt": _each(
        "\n{name}   {short}\n{words}\n", _TEAMS_HEADER, "\n{name} hat die Transkription beendet\n"
    ),
    "teams-older.txt": _each("{times}\n{name}\n{words}\n"),
    "teams-copied.txt": _each("{name}\n{short}\n{words}\n"),
    "time-then-name.txt": _each("{long}\n{name}\n{words}\n\n"),
    "time-and-name.txt": _each("{long} {name}\n{words}\n\n", "Audio file\ncall.mp3\nTranscript\n"),
    "rev.txt": _each("{name} ({long}):\n{words}\n\n"),
    "meet.txt": _each(
        "{name}: {words}\n",
        "May 4, 2026\nDepot check - Transcript\n00:00:00\n \n",
        f" \nTranscription ended after 00:04:40\n\n{_DISCLAIMER}",
    ),
    "meet-older.txt": _each(
        "{name}: {words}\n",
        "Depot check (2026-05-04 14:02 GMT+1) - Transcript\nAttendees\nMara Quill, Tobin Ashgrove\n"
        f"Transcript\n{_DISCLAIMER}",
        "00:05:00\nMeeting ended after 00:05:40 👋\n",
    ),
    "typed.txt": _each("{name}: {words}\n"),
    "typed-fields.txt": _each("{name}: {words}\n", "Title: Depot check\nDate: 4 May 2026\n\n"),
    "typed-under.txt": _each("{name}:\n{words}\n\n"),
    "stamped.txt": _each("[{long}] {name}: {words}\n"),
    "stamped-short.txt": _each("{short} {name}: {words}\n"),
    "stamp-after-name.txt": _each("{name} ({short}): {words}\n"),
    "chat-export.txt": _each("04/05/2026, 14:{n:02} - {name}: {words}\n"),
    "whisperx.txt": _each("[{name}]: {words}\n"),
    "whisper-console.txt": _each("[{times}]  {name}: {words}\n", "Detected language: English\n"),
    "tabs.txt": _each("{name}\t{words}\n"),
    "markdown.md": _each("**{name}:** {words}\n\n", "# Depot check\n\n"),
    "zoom.vtt": _each("{n}\n{times}\n{name}: {words}\n\n", "WEBVTT\n\n"),
    "teams.vtt": _each("a-b/{n}-0\n{times}\n<v {name}>{words}</v>\n\n", "WEBVTT\n\n"),
    "meet.vtt": _each("{times}\n({name})\n{words}\n\n", "WEBVTT\n\n"),
    "subtitles.srt": _each("{n}\n{srt}\n{name}: {words}\n\n"),
    "crowded.srt": _each("{n}\n{srt}\n{name}: {words}\n"),
    "spaced.srt": _each("{n}\n{srt}\n{name}: {words}\n \n"),
    "subtitles-as.txt": _each("{n}\n{srt}\n{name}: {words}\n\n"),
    "no-extension": _each("{times}\n{name}: {words}\n\n", "WEBVTT\n\n"),
    "plain.csv": _table(["speaker", "text"]),
    "other-names.csv": _table(["Participant", "Message"], "Transcript, 4 May\n\n", delimiter=";"),
    "quoted.tsv": _table(["role", "content"], delimiter="\t", quoting=csv.QUOTE_ALL),
    "excel.txt": _table(["Name", "Text"], delimiter="\t"),
    "roles.json": _log(list, indent=1),
    "messages.json": _log(lambda turns: {"messages": turns}),
    "role-and-text.json": _log(list, text="text"),
    "speaker-and-message.json": _log(lambda turns: {"transcript": turns}, "speaker", "message"),
}

WORD_LAYOUTS = {
    "teams": lambda turns: word_document(
        ["Transcript", "4 May 2026, 2:02PM"]
        + [f"\n{name}   0:{n:02}\n{words}" for n, (name, words) in enumerate(turns)]
    ),
    "teams-older": lambda turns: word_document(
        f"0:0:{n}.0 --> 0:0:{n}.900\n{name}\n{words}" for n, (name, words) in enumerate(turns)
    ),
    "typed": lambda turns: word_document(f"{name}: {words}" for name, words in turns),
    "table": lambda turns: word_document(["Depot check"], [("Speaker", "Text"), *turns]),
}
