"""Real-time dialogue-act tagging for speech-recogniser output."""

from stream_tagger.errors import BadInputError, BundleError, StreamTaggerError
from stream_tagger.events import Utterance, Word
from stream_tagger.groups import GROUPS
from stream_tagger.labels import Answer, Label, Next, Segment
from stream_tagger.tagger import Tagger

__all__ = [
    "GROUPS",
    "Answer",
    "BadInputError",
    "BundleError",
    "Label",
    "Next",
    "Segment",
    "StreamTaggerError",
    "Tagger",
    "Utterance",
    "Word",
]
