"""The `votes` object of a record, which is most of what workers write and read."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from labelmodel.votes import Codes, decode
from lfs import InvalidRecordError

# Stands in for the vote of an LF that a record does not name.
UNREPORTED = -1.0
Vote = Annotated[float, msgspec.Meta(ge=0, le=1)] | None
VoteWriter = Callable[[Codes, list[str]], list[Any]]

_VOTE_OF_BYTE = np.array(
    [None if np.isnan(vote) else vote for vote in decode(np.arange(256).astype(np.int8)).tolist()]
)


def vote_dicts(codes: Codes, names: list[str]) -> list[dict[str, Vote]]:
    """Return each row's votes by the names of their LFs."""
    if not len(codes):
        return []
    # Rows differ in few votes, and copying a dict is far quicker than filling one.
    usual = np.partition(codes, len(codes) // 2, axis=0)[len(codes) // 2]
    template = dict(zip(names, _VOTE_OF_BYTE[usual.view(np.uint8)].tolist(), strict=True))
    dicts = [template.copy() for _ in range(len(codes))]
    rows, columns = (codes != usual).nonzero()
    votes = _VOTE_OF_BYTE[codes[rows, columns].view(np.uint8)].tolist()
    for row, column, vote in zip(rows.tolist(), columns.tolist(), votes, strict=True):
        dicts[row][names[column]] = vote
    return dicts


def vote_fragments(codes: Codes, names: list[str]) -> list[Any]:
    """Return what `vote_dicts` would as ready JSON, which orjson copies into a record."""
    rows = _members(*names)[np.arange(len(names)), codes.view(np.uint8)].tolist()
    return [orjson.Fragment(b"{%b}" % b",".join(row)) for row in rows]


@lru_cache(maxsize=8)
def _members(*names: str) -> NDArray[np.object_]:
    """Return the JSON of each name with each possible vote."""
    members = [[orjson.dumps({name: vote})[1:-1] for vote in _VOTE_OF_BYTE] for name in names]
    return np.array(members, object).reshape(len(names), len(_VOTE_OF_BYTE))


class VoteReader:
    """Reads and checks the votes of some LFs."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        fields = {f"lf_{number}": name for number, name in enumerate(names)}
        self._kind = msgspec.defstruct(
            "Votes",
            [(field, Vote | bool, UNREPORTED) for field in fields],
            rename=fields,
            forbid_unknown_fields=True,
            gc=False,
        )
        self._decode = msgspec.json.Decoder(self._kind).decode

    def read(self, data: bytes | msgspec.Raw) -> tuple[Vote, ...]:
        """Return a vote or `UNREPORTED` for each LF, or raise `InvalidRecordError`."""
        try:
            return msgspec.structs.astuple(self._decode(data))
        except ValueError:
            votes = vote_object(data)
        if unknown := votes.keys() - self._names:
            raise InvalidRecordError(f"the task declares no LF named {min(unknown)[:100]}")
        for name, vote in votes.items():
            if not (vote is None or (isinstance(vote, int | float) and 0 <= vote <= 1)):
                raise InvalidRecordError(
                    f"the vote of {name} must be a number from 0 to 1, or null"
                )
        raise InvalidRecordError("`votes` names an LF twice")


def vote_object(data: bytes | msgspec.Raw) -> dict[str, Any]:
    """Decode votes without checking them, or raise `InvalidRecordError`."""
    try:
        return msgspec.json.decode(data, type=dict)
    except ValueError, RecursionError:
        message = "wrong type: `votes` must be an object of LF names and votes"
        raise InvalidRecordError(message) from None
