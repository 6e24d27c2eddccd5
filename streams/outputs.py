"""LF outputs: the batches that pass from the vote step to the aggregate step, and their JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from labelmodel.votes import Codes, decode, encode
from lfs import InvalidRecordError
from lfs.article import parse_id
from streams.lineup import Lineup
from streams.records import parse_revision
from streams.states import NO_REVISION

MAX_TITLE_LENGTH = 500
_UNREPORTED = -1.0
_NUMBERS = {float, int, bool}


class Output(NamedTuple):
    """One checked record. `votes` has every LF of the lineup, reported or not."""

    id: str
    revision: int
    deleted: bool
    title: str | None
    votes: list[float | None]


@dataclass(frozen=True)
class Outputs:
    """A row for each record, in order. Only the `reported` votes say anything."""

    ids: list[str]
    revisions: NDArray[np.int64]
    deleted: NDArray[np.bool_]
    titles: list[str | None]
    votes: Codes
    reported: NDArray[np.bool_]

    @classmethod
    def of(cls, records: Sequence[Output], lineup: Lineup) -> "Outputs":
        """Gather checked records into a batch."""
        votes = np.array([record.votes for record in records], np.float64)
        votes = votes.reshape(len(records), len(lineup.names))
        reported = votes != _UNREPORTED
        return cls(
            [record.id for record in records],
            np.array([record.revision for record in records], np.int64),
            np.array([record.deleted for record in records], bool),
            [record.title for record in records],
            encode(np.where(reported, votes, np.nan)),
            reported,
        )

    def to_json(self, lineup: Lineup) -> Iterator[bytes]:
        """Yield the records of one worker group's batch, whose rows report the same LFs."""
        columns = np.flatnonzero(self.reported.any(axis=0))
        names = [lineup.names[column] for column in columns]
        votes = decode(self.votes[:, columns]).tolist()
        for row, (revision, deleted) in enumerate(
            zip(self.revisions.tolist(), self.deleted, strict=True)
        ):
            record = {"id": self.ids[row], "revision": revision, "model": lineup.number}
            if deleted:
                record |= {"deleted": True, "votes": {}}
            else:
                record |= {
                    "title": self.titles[row],
                    "votes": dict(zip(names, votes[row], strict=True)),
                }
            yield orjson.dumps(record)


def parse_output(record: Mapping[str, Any], lineup: Lineup) -> Output:
    """Check a decoded `lf-outputs` record, or raise `InvalidRecordError`."""
    article_id, revision = parse_id(record.get("id")), parse_revision(record.get("revision"))
    votes, model = record.get("votes"), record.get("model")
    title, deleted = record.get("title"), record.get("deleted") is True
    if not isinstance(votes, dict):
        raise InvalidRecordError("wrong type: `votes` must be an object of LF names and votes")
    if not (isinstance(model, int | None) and isinstance(title, str | None)):
        raise InvalidRecordError("wrong type: `model` must be a whole number, and `title` text")
    if deleted and revision is None:
        raise InvalidRecordError("a deletion belongs on the articles topic")
    if model is not None and model < lineup.number:
        votes = {
            name: vote for name, vote in votes.items() if lineup.since.get(name, model + 1) <= model
        }
    if unknown := votes.keys() - lineup.since.keys():
        raise InvalidRecordError(f"the task declares no LF named {min(unknown)[:100]}")
    for name, vote in votes.items():
        if vote is not None and not (type(vote) in _NUMBERS and 0 <= vote <= 1):
            raise InvalidRecordError(f"the vote of {name} must be a number from 0 to 1, or null")
    return Output(
        article_id,
        NO_REVISION if revision is None else revision,
        deleted,
        title and title[:MAX_TITLE_LENGTH],
        [votes.get(name, _UNREPORTED) for name in lineup.names],
    )
