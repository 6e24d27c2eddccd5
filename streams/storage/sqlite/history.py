"""When articles arrived in a collection, and when they entered and left its relevant set."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import orjson

from streams.records.events import now_ms
from streams.steps.aggregate import ENTERED, LEFT, Change
from streams.storage.sqlite.database import Database
from streams.storage.sqlite.migrations import ARRIVALS_FROM_IMPORTS

ARRIVED = "arrived"


class Moves(NamedTuple):
    """The ids that have `entered` or `left` the relevant set, each with the time in milliseconds.

    One that has gone back again is in neither. `arrived` holds all that are new to the collection.
    """

    entered: dict[str, int]
    left: dict[str, int]
    arrived: set[str]


class History(Database):
    """A log with a row for each batch of ids."""

    def put_history(self, change: Change, at: int | None) -> None:
        """Log what a change does, by default at the present time."""
        old, new = change.before, change.states
        events = {
            ARRIVED: new.header["counted"] & ~old.header["counted"],
            ENTERED: new.members & ~old.members,
            LEFT: old.members & ~new.members,
        }
        if at is None:
            # What comes after a label is dated so, even if the clock is set back.
            last = self._db.execute("SELECT time FROM labels ORDER BY position DESC LIMIT 1")
            at = max([now_ms(), *(one for (one,) in last)])
        for kind, happened in events.items():
            if ids := [new.ids[row] for row in np.flatnonzero(happened).tolist()]:
                row = at, kind, orjson.dumps(ids)
                self._db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?)", row)

    def restart_history(self) -> None:
        """Keep only the arrivals, dated by their import, in a folder that has just been filled."""
        self._db.execute("DELETE FROM history")
        self._db.execute(ARRIVALS_FROM_IMPORTS)

    def history_position(self) -> int:
        """Return the position of the last row, or 0."""
        return self._db.execute("SELECT max(position) FROM history").fetchone()[0] or 0

    def arrivals(self, since: int) -> dict[str, int]:
        """Return the time of each article's latest arrival, if that is no earlier than `since`."""
        return {one: at for at, kind, one in self._events(0, since) if kind == ARRIVED}

    def moves(self, *, after: int = 0, since: int = 0) -> Moves:
        """Return what has changed `after` a position, and `since` a time."""
        moves = Moves({}, {}, set())
        sides = moves.entered, moves.left
        for at, kind, article_id in self._events(after, since):
            if kind == ARRIVED:
                moves.arrived.add(article_id)
                continue
            own, opposite = sides if kind == ENTERED else sides[::-1]
            if opposite.pop(article_id, None) is None:
                own[article_id] = at
        return moves

    def _events(self, after: int, since: int) -> Iterator[tuple[int, str, str]]:
        rows = self._db.execute(
            """SELECT time, kind, ids FROM history WHERE position > ? AND time >= ?
            ORDER BY position""",
            (after, since),
        )
        for at, kind, ids in rows:
            yield from ((at, kind, article_id) for article_id in orjson.loads(ids))
