"""LF outputs: the batches that pass to the aggregate step, and their JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from labelmodel.votes import MISSING, Codes, Floats, decode, encode
from lfs import InvalidRecordError
from lfs.article import parse_id
from streams.records.article import parse_revision
from streams.records.label import NO_DECISION
from streams.state.article_state import NO_REVISION, Decisions, States, for_criteria
from streams.state.task_version import TaskVersion

MAX_TITLE_LENGTH = 500
_MAX_MODEL = 2**31
_UNREPORTED = -1.0
_VOTES = list[Annotated[float, msgspec.Meta(ge=0, le=1)] | bool | None]


class Output(NamedTuple):
    """One checked record. `votes` has every LF of the task version, reported or not."""

    id: str
    revision: int
    model: int
    deleted: bool
    title: str | None
    votes: list[float | None]
    duplicate_of: str | None = None
    retracted: bool = False
    decided: int = 0
    decisions: Sequence[int] = ()


@dataclass(frozen=True)
class Outputs:
    """A row for each record, in order. Only the `reported` votes say anything.

    A row with a time in `decided` holds people's `decisions`, and nothing else. Only a row
    from intake has a `duplicate_of`, which is empty for a canonical article, and says whether
    it is `retracted`.
    """

    ids: list[str]
    revisions: NDArray[np.int64]
    models: NDArray[np.int64]
    deleted: NDArray[np.bool_]
    titles: list[str | None]
    votes: Codes
    reported: NDArray[np.bool_]
    decided: NDArray[np.int64]
    decisions: Decisions
    duplicate_of: list[str | None]
    retracted: NDArray[np.bool_]

    @classmethod
    def blank(cls, ids: list[str], model: int, task_version: TaskVersion) -> "Outputs":
        """Return rows that say nothing, to be filled in."""
        count, shape = len(ids), (len(ids), len(task_version.names))
        return cls(
            ids,
            np.full(count, NO_REVISION),
            np.full(count, model),
            np.zeros(count, bool),
            [None] * count,
            np.full(shape, MISSING, np.int8),
            np.zeros(shape, bool),
            np.zeros(count, np.int64),
            np.full((count, 1 + len(task_version.columns)), NO_DECISION, np.int8),
            [None] * count,
            np.zeros(count, bool),
        )

    @classmethod
    def of(cls, records: Sequence[Output], task_version: TaskVersion) -> "Outputs":
        """Gather checked records into a batch."""
        batch = cls.blank([record.id for record in records], 0, task_version)
        if records:
            _, revisions, models, deleted, titles, votes, canonical, retracted, decided, _ = zip(
                *records, strict=True
            )
            batch.duplicate_of[:], batch.retracted[:] = canonical, retracted
            batch.revisions[:], batch.models[:], batch.deleted[:] = revisions, models, deleted
            batch.titles[:], batch.decided[:] = titles, decided
            batch.reported[:] = (matrix := np.array(votes, np.float64)) != _UNREPORTED
            batch.votes[:] = encode(np.where(batch.reported, matrix, np.nan))
        for row in np.flatnonzero(batch.decided).tolist():
            batch.decisions[row] = records[row].decisions
        return batch

    @classmethod
    def of_decisions(
        cls, ids: list[str], times: list[int], decisions: list[list[int]], task_version: TaskVersion
    ) -> "Outputs":
        """Return the decisions that stand since these times."""
        batch = cls.blank(ids, task_version.number, task_version)
        if ids:
            batch.decided[:], batch.decisions[:] = times, decisions
        return batch

    @classmethod
    def of_later_votes(
        cls,
        states: States,
        votes: Mapping[str, Floats],
        reported: NDArray[np.bool_],
        model: int,
        task_version: TaskVersion,
    ) -> "Outputs":
        """Return some columns' votes on these states' revisions. An LF with none is missing."""
        batch = cls.blank(states.ids, model, task_version)
        batch.revisions[:], batch.reported[:] = states.header["revision"], reported
        for name, column in votes.items():
            batch.votes[:, task_version.names.index(name)] = encode(column[:, None])[:, 0]
        return batch

    def to_json(self, task_version: TaskVersion) -> Iterator[bytes]:
        """Yield the records of one worker group's batch, whose rows report the same LFs."""
        columns = np.flatnonzero(self.reported.any(axis=0))
        names = [task_version.names[column] for column in columns]
        votes = decode(self.votes[:, columns]).tolist()
        headers = zip(
            self.revisions.tolist(), self.models.tolist(), self.decided.tolist(), strict=True
        )
        for row, (revision, model, decided) in enumerate(headers):
            record = {"id": self.ids[row], "revision": revision, "model": model}
            if decided:
                whole, *parts = self.decisions[row].tolist()
                decision = {
                    "time": decided,
                    "label": whole,
                    "labels": dict(zip(task_version.columns, parts, strict=True)),
                }
                record = {"id": self.ids[row], "votes": {}, "decision": decision}
            elif self.deleted[row]:
                record |= {"deleted": True, "votes": {}}
            else:
                record["votes"] = dict(zip(names, votes[row], strict=True))
                if self.titles[row] is not None:
                    record |= {"title": self.titles[row], "duplicate_of": self.duplicate_of[row]}
                if self.retracted[row]:
                    record["retracted"] = True
            yield orjson.dumps(record)


class _Decision(msgspec.Struct):
    time: Annotated[int, msgspec.Meta(gt=0, lt=2**62)]
    label: Literal[-1, 0, 1]
    labels: dict[str, Literal[-1, 0, 1]]


def parse_output(record: Mapping[str, Any], task_version: TaskVersion) -> Output:
    """Check a decoded `lf-outputs` record, or raise `InvalidRecordError`."""
    article_id, revision = parse_id(record.get("id")), parse_revision(record.get("revision"))
    votes, model = record.get("votes"), record.get("model")
    title, deleted = record.get("title"), record.get("deleted") is True
    if not isinstance(votes, dict):
        raise InvalidRecordError("wrong type: `votes` must be an object of LF names and votes")
    if not (isinstance(model, int | None) and isinstance(title, str | None)):
        raise InvalidRecordError("wrong type: `model` must be a whole number, and `title` text")
    canonical = record.get("duplicate_of")
    if deleted and revision is None:
        raise InvalidRecordError("a deletion belongs on the articles topic")
    if model is not None and model < task_version.number:
        votes = {
            name: vote
            for name, vote in votes.items()
            if task_version.since.get(name, model + 1) <= model
        }
    row = _unreported(*task_version.names) | votes
    if len(row) > len(task_version.names):
        unknown = min(votes.keys() - task_version.names)
        raise InvalidRecordError(f"the task declares no LF named {unknown[:100]}")
    _check_votes(votes)
    return Output(
        article_id,
        NO_REVISION if revision is None else revision,
        model if model and 0 < model < _MAX_MODEL else 0,
        deleted,
        title and title[:MAX_TITLE_LENGTH],
        list(row.values()),
        canonical if canonical in (None, "") else parse_id(canonical),
        record.get("retracted") is True,
        *(
            _parse_decision(record["decision"], task_version)
            if "decision" in record and not votes
            else ()
        ),
    )


@lru_cache(maxsize=4)
def _unreported(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, _UNREPORTED)


def _check_votes(votes: dict[str, Any]) -> None:
    if not _are_votes(*votes.values()):
        name = next(name for name, vote in votes.items() if not _are_votes(vote))
        raise InvalidRecordError(f"the vote of {name} must be a number from 0 to 1, or null")


def _are_votes(*values: object) -> bool:
    try:
        msgspec.convert(values, _VOTES)
    except msgspec.ValidationError:
        return False
    return True


def _parse_decision(value: object, task_version: TaskVersion) -> tuple[int, list[int]]:
    try:
        decision = msgspec.convert(value, _Decision)
    except msgspec.ValidationError:
        raise InvalidRecordError("a decision belongs on the labels topic") from None
    row = np.array([[decision.label, *decision.labels.values()]], np.int8)
    return decision.time, for_criteria(row, list(decision.labels), list(task_version.columns))[
        0
    ].tolist()
