"""One JSON object to a line on standard error, with no spoken words in it."""

import logging
import traceback
from datetime import UTC, datetime

import msgspec

from stream_tagger.errors import BadInputError

logger = logging.getLogger(__name__)

_STANDARD = {*vars(logging.makeLogRecord({})), "message"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        extra = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        return msgspec.json.encode(line | extra).decode()


def configure_logs(level: str) -> None:
    """Only our own lines are written: the libraries' can quote records, and repeat a lot."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    ours = logging.getLogger("stream_tagger")
    ours.addHandler(handler)
    ours.setLevel(level.upper())


def report_fault(error: BaseException) -> BadInputError:
    """Log where an unexpected error arose, but not its message, which may quote a record."""
    frames = [
        f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)
    ]
    logger.error("unexpected %s", type(error).__name__, extra={"frames": frames})
    return BadInputError(f"the worker met an unexpected {type(error).__name__}", "internal")
