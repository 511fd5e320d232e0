"""Reading a file's content as `tag` does, without a model."""

import io
from dataclasses import dataclass, field

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance, check
from stream_tagger.files import file_format, read_file
from stream_tagger.files.source import Notice
from stream_tagger.formats import load_format


@dataclass
class Outcome:
    format: str
    events: list = field(default_factory=list)
    refusals: list = field(default_factory=list)
    notices: list = field(default_factory=list)
    lines: list = field(default_factory=list)

    @property
    def turns(self):
        """The speaker and text of each final that has words."""
        return [(e.speaker, e.text) for e in self.events if e.final and e.text]


def read(name, content, chosen=None):
    """Read `content` as a file called `name`."""
    raw = content if isinstance(content, bytes) else content.encode()
    reading = read_file(io.BytesIO(raw), file_format(name, chosen), chosen is not None)
    outcome, held = Outcome(reading.format), {}
    for line, found in reading.found:
        outcome.lines.append(line)
        if isinstance(found, BadInputError):
            outcome.refusals.append((line, str(found)))
        elif isinstance(found, Notice):
            outcome.notices.append((line, found.text))
        elif isinstance(found.message, Utterance):
            outcome.events.append(found.message)
        else:
            try:
                for event in found.message.utterances(held, None):
                    check(event)
                    outcome.events.append(event)
            except BadInputError as error:
                outcome.refusals.append((line, str(error)))
    outcome.events += load_format(reading.format).release(held)
    return outcome


def turns(name, content):
    """Give the turns of a file that must be read without a refusal."""
    outcome = read(name, content)
    assert not outcome.refusals
    return outcome.turns
