"""Reading the turns of text in which each has a heading."""

from collections.abc import Collection, Iterator, Sequence

from stream_tagger.events import Utterance
from stream_tagger.files.headings import Heading, Headings
from stream_tagger.files.source import Found, Notice, left_out
from stream_tagger.files.speakers import LONGEST_NAME_CHARACTERS, ends_a_sentence
from stream_tagger.files.text_lines import TextLine, is_product_note

_LATEST_FIRST_SECONDS = 600
"""A first heading later than this gives the time of day, and not the time into the recording."""


class HeadedTurns:
    """Reads a file's passages. `names` are the speakers of the headings found so far."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._speaker: str | None = None
        self._start: float | None = None
        self._begun = self._awaits_words = False
        self._times_are_elapsed: bool | None = None

    def read(
        self, lines: Sequence[TextLine], headings: Headings
    ) -> Iterator[Found[Utterance | Notice]]:
        """Give one utterance for each line of speech, with wrapped lines joined."""
        place = 0 if self._begun else min(headings, default=0)
        if place:
            yield left_out(lines[0].number, lines[place - 1].number, "a header")
        self._begun = True
        while place < len(lines):
            line = lines[place]
            if heading := headings.get(place):
                self._take(heading)
                place += heading.line_count
                continue
            words, place = [line.text], place + 1
            ends_turn = place == len(lines) or place in headings
            if (is_product_note(line.text) and (line.after_blank or not self._awaits_words)) or (
                ends_turn and self._tells_of_a_person(line)
            ):
                yield left_out(line.number, line.number, "a note from the program that saved it")
                continue
            while place < len(lines) and place not in headings and _wraps(words[-1], lines[place]):
                words.append(lines[place].text)
                place += 1
            yield line.number, Utterance(" ".join(words), speaker=self._speaker, start=self._start)
            self._start, self._awaits_words = None, False

    def _take(self, heading: Heading) -> None:
        if self._times_are_elapsed is None and heading.seconds is not None:
            self._times_are_elapsed = heading.seconds < _LATEST_FIRST_SECONDS
        self._speaker, self._awaits_words = heading.speaker, True
        self._start = heading.seconds if self._times_are_elapsed else None

    def _tells_of_a_person(self, line: TextLine) -> bool:
        """Teams says who stopped the transcription, joined or left, in the user's language."""
        if self._awaits_words or ends_a_sentence(line.text) or not line.after_blank:
            return False
        if line.text.endswith((" joined the meeting", " left the meeting")):
            return True
        text = line.text if len(line.text) <= LONGEST_NAME_CHARACTERS else ""
        return any(text[:n] in self._names for n, letter in enumerate(text) if letter == " ")


def _wraps(before: str, line: TextLine) -> bool:
    return not (line.after_blank or ends_a_sentence(before)) and line.text[0].islower()
