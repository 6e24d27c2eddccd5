"""What the aggregate step remembers of each article, as arrays and as stored bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import MISSING, Codes, select_columns
from streams.lineup import Lineup

NO_REVISION = -1
# A stored state is this header, a byte for each LF of its lineup, and the title in UTF-8.
_HEADER = np.dtype(
    [
        ("lineup", "<u4"),
        ("revision", "<i8"),
        ("sequence", "<i8"),
        # The last prediction published.
        ("probability", "<f4"),
        ("relevant", "?"),
        # False before the first votes, and after a deletion.
        ("counted", "?"),
        ("alerted", "?"),
    ]
)
_LINEUP_BYTES = _HEADER["lineup"].itemsize

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class States:
    """A batch of articles' states. `votes` always has the current lineup's columns."""

    ids: list[str]
    header: NDArray[Any]
    votes: Codes
    titles: list[bytes]

    @classmethod
    def unpack(cls, ids: Sequence[str], stored: Sequence[bytes | None], lineup: Lineup) -> "States":
        """Read stored states. None stands for an id that has not been seen."""
        header = np.zeros(len(ids), _HEADER)
        header["revision"] = NO_REVISION
        votes = np.full((len(ids), len(lineup.names)), MISSING, np.int8)
        titles = [b""] * len(ids)
        tags = [state and state[:_LINEUP_BYTES] for state in stored]
        for tag in filter(None, set(tags)):
            number = int.from_bytes(tag, "little")
            layout = _layout(len(lineup.names_at(number)))
            rows, size = [row for row, own in enumerate(tags) if own == tag], layout.itemsize
            group = cast("list[bytes]", [stored[row] for row in rows])
            # An array of fixed-size strings keeps the start of each state, without a loop.
            fixed = np.array(group, f"S{size}").view(layout)
            index = np.array(rows, np.intp)
            header[index] = fixed["header"]
            votes[index] = select_columns(fixed["votes"], lineup.sources(number))
            for row, state in zip(rows, group, strict=True):
                titles[row] = state[size:]
        return cls(list(ids), header, votes, titles)

    def pack(self) -> dict[str, bytes]:
        """Return each id's stored state. The header must name the lineup that `votes` follows."""
        fixed = np.empty(len(self.ids), _layout(self.votes.shape[1]))
        fixed["header"], fixed["votes"] = self.header, self.votes
        rows = fixed.view(f"V{fixed.itemsize}").tolist()
        return dict(zip(self.ids, map(bytes.__add__, rows, self.titles), strict=True))

    def take(self, rows: Rows) -> "States":
        """Return a copy of these rows."""
        listed = rows.tolist()
        ids, titles = [self.ids[row] for row in listed], [self.titles[row] for row in listed]
        return States(ids, self.header[rows], self.votes[rows], titles)

    def copy(self) -> "States":
        """Return a copy that can be changed."""
        return States(self.ids, self.header.copy(), self.votes.copy(), list(self.titles))


def _layout(lf_count: int) -> np.dtype[Any]:
    return np.dtype([("header", _HEADER), ("votes", np.int8, (lf_count,))])
