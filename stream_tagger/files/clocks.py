"""Times as transcripts write them."""

import re

CLOCK = r"\d{1,3}:\d\d?(?::\d\d?)?(?:[.,]\d{1,9})?"
"""A pattern for `1:02`, `0:01:02` or `00:01:02,500`."""
_PARTS = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,15}(?:[.,]\d*)?(?:[eE][+-]?0?\d)?)")


def clock_seconds(clock: str) -> float | None:
    """Read seconds, with any minutes and hours before them. Give None for anything else."""
    if not (found := _PARTS.fullmatch(clock)):
        return None
    hours, minutes, seconds = found.groups("0")
    return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 6)
