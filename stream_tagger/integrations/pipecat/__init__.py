"""Turn-taking by dialogue acts for Pipecat."""

from stream_tagger.integrations.extras import require

require("pipecat", extra="pipecat")

from stream_tagger.integrations.pipecat.processor import DialogueActs  # noqa: E402
from stream_tagger.integrations.turn_taking import Thresholds  # noqa: E402

__all__ = ["DialogueActs", "Thresholds"]
