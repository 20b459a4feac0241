"""The date and time at which frames were taken, where their files say."""

import contextlib
import datetime
from collections.abc import Mapping

import numpy as np

Clock = tuple[str | None, ...]
"""Each frame's date and time in ISO 8601, with a time zone only if the file gives one."""

EPOCH = datetime.datetime(1970, 1, 1)
"""Where the seconds of a recorder's own clock count from, in a zone that is not known."""

# Apple's tag has the local zone, and survives trimming and exports that reset the other.
_TAGS = "com.apple.quicktime.creationdate", "creation_time"


def start_of(metadata: Mapping[str, str]) -> datetime.datetime | None:
    """Returns when a video file's tags say that it was made."""
    for tag in _TAGS:
        with contextlib.suppress(KeyError, ValueError):
            first = metadata[tag].partition(";")[0]  # FFmpeg joins the values of a repeated tag.
            return datetime.datetime.fromisoformat(first)
    return None


def clock_from(start: datetime.datetime, seconds: np.ndarray) -> Clock | None:
    """Returns the times so many seconds after `start`, or None if not one is known.

    >>> clock_from(EPOCH, np.array([86400.5, np.nan]))
    ('1970-01-02T00:00:00.500', None)
    """

    def after(second: float) -> str | None:
        with contextlib.suppress(ValueError, OverflowError):
            later = start + datetime.timedelta(seconds=round(second, 3))
            return later.isoformat(timespec="milliseconds")
        return None

    clock = tuple(map(after, seconds.tolist()))
    return clock if any(clock) else None
