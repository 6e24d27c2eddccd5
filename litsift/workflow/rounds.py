"""A review's rounds, and where within the present one screening has stopped."""

import time
from typing import NamedTuple

from streams.records.events import RoundClosed, Stop
from streams.storage.sqlite.archive import Archive


class Rounds(NamedTuple):
    """The `closed` rounds, and the present round's last `stop`."""

    closed: list[RoundClosed]
    stop: Stop | None

    @classmethod
    def of(cls, archive: Archive) -> Rounds:
        """Read them from the log."""
        log = archive.events(RoundClosed, Stop)
        last = log[-1] if log else None
        closed = [one for one in log if isinstance(one, RoundClosed)]
        return cls(closed, last if isinstance(last, Stop) else None)

    @property
    def number(self) -> int:
        """The present round's number, from 1."""
        return len(self.closed) + 1

    @property
    def began(self) -> int:
        """When the last round was closed, or 0."""
        return self.closed[-1].time if self.closed else 0

    @property
    def set_aside_before(self) -> int:
        """The time before which an article must have arrived to need no reading, or 0."""
        return self.stop.time if self.stop else self.began

    @property
    def tested_since(self) -> int:
        """When the last round was closed that had not passed the stopping test, or 0."""
        return max((one.time for one in self.closed if not one.passed), default=0)


def next_full_second() -> int:
    """Wait for the next full second, and return it in milliseconds.

    Times of import are kept to the second, so a round can only end between two.
    """
    second = int(time.time()) + 1
    time.sleep(max(second - time.time(), 0))
    return 1000 * second
