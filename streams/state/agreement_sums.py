"""A task's running sums: one `Sums` for each criterion."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelmodel.sums import Sums
from labelmodel.votes import Codes
from streams.state.article_state import States
from streams.state.task_version import TaskVersion

_decode = msgspec.msgpack.Decoder(tuple[int, int, dict[str, bytes]]).decode
_ALL_LFS = "\nall"


@dataclass(frozen=True)
class AgreementSums:
    """The sums of a partition or a whole collection, in the current task version's columns.

    `sums[criterion]` leaves out the learned LFs, whose agreement with their teachers would pass
    for accuracy. A criterion that has some keeps a second set of sums, over all of its LFs.
    """

    sums: dict[str, Sums]

    @classmethod
    def of(cls, states: States, task_version: TaskVersion) -> AgreementSums:
        """Return what these states add to the totals that hold them."""
        return cls(
            {
                key: _sums(states, states.counted, columns, task_version.tallied_since[criterion])
                for key, criterion, columns in _parts(task_version)
            }
        )

    @classmethod
    def difference(cls, old: States, new: States, task_version: TaskVersion) -> AgreementSums:
        """Return what the totals gain when some states are replaced. Equal rows would cancel."""
        regrouped = (
            old.header[["counted", "task_version"]] != new.header[["counted", "task_version"]]
        )
        sums = {}
        for key, criterion, columns in _parts(task_version):
            differ = regrouped | (old.votes[:, columns] != new.votes[:, columns]).any(axis=1)
            since = task_version.tallied_since[criterion]
            after, before = (_sums(one, one.counted & differ, columns, since) for one in (new, old))
            sums[key] = after - before
        return cls(sums)

    @classmethod
    def from_bytes(cls, data: bytes | None, task_version: TaskVersion) -> AgreementSums:
        """Read stored totals, of this task version or an earlier one. None is no articles."""
        number, articles, stored = _decode(data) if data else (task_version.number, 0, {})
        result = {}
        for key, criterion, columns in _parts(task_version):
            width = columns.stop - columns.start
            if criterion in stored:
                sums = Sums.from_bytes(stored.get(key, stored[criterion]))
                if number != task_version.number:
                    sums = sums.select(task_version.sources(number, criterion)[:width])
            else:
                sums = Sums.empty(width)
                sums = Sums(articles, sums.pairs, sums.tallies)
            tallied = number >= task_version.tallied_since[criterion]
            result[key] = sums if tallied else sums.without_tallies()
        return cls(result)

    @classmethod
    def total(cls, stored: Iterable[bytes], task_version: TaskVersion) -> AgreementSums:
        """Add up the stored totals of partitions."""
        parts = (cls.from_bytes(part, task_version) for part in stored)
        return sum(parts, cls.from_bytes(None, task_version))

    @staticmethod
    def articles_in(data: bytes | None) -> int:
        """Return how many articles stored totals count, without unpacking their sums."""
        return _decode(data)[1] if data else 0

    def with_votes(self, votes: Codes, task_version: TaskVersion) -> AgreementSums:
        """Return the totals after all articles' learned LFs have cast these votes."""
        learned = (part for part in _parts(task_version) if part[0].endswith(_ALL_LFS))
        return AgreementSums(
            self.sums | {key: Sums.of(votes[:, columns]) for key, _, columns in learned}
        )

    def of_all_lfs(self, criterion: str) -> Sums:
        """Return a criterion's sums with its learned LFs."""
        return self.sums.get(criterion + _ALL_LFS, self.sums[criterion])

    def to_bytes(self, task_version: TaskVersion) -> bytes:
        """Pack for a store."""
        packed = {key: sums.to_bytes() for key, sums in self.sums.items()}
        return msgspec.msgpack.encode((task_version.number, self.articles, packed))

    def __add__(self, other: AgreementSums) -> AgreementSums:
        return AgreementSums({name: sums + other.sums[name] for name, sums in self.sums.items()})

    def __sub__(self, other: AgreementSums) -> AgreementSums:
        return AgreementSums({name: sums - other.sums[name] for name, sums in self.sums.items()})

    @property
    def articles(self) -> int:
        """How many articles the sums count."""
        return next(iter(self.sums.values())).count

    def digest(self, *, learned_too: bool = False) -> str:
        """Return a hash that is equal for equal sums. Learned votes depend on when they came."""
        digest = hashlib.sha256(str(self.articles).encode())
        for key, sums in self.sums.items():
            if learned_too or not key.endswith(_ALL_LFS):
                digest.update(sums.pairs.astype("<i8").tobytes())
                digest.update(sums.tallies.astype("<i8").tobytes())
        return digest.hexdigest()[:32]


def _sums(states: States, rows: NDArray[np.bool_], columns: slice, tallied_since: int) -> Sums:
    tallied = states.header["task_version"] >= tallied_since
    sums = Sums.of(states.votes[rows & tallied, columns])
    if (untallied := rows & ~tallied).any():
        sums += Sums.of(states.votes[untallied, columns]).without_tallies()
    return sums


def _parts(task_version: TaskVersion) -> Iterator[tuple[str, str, slice]]:
    """Yield the key, criterion and columns of each set of sums."""
    for criterion, columns in task_version.columns.items():
        yield criterion, criterion, task_version.rule_columns[criterion]
        if columns != task_version.rule_columns[criterion]:
            yield criterion + _ALL_LFS, criterion, columns
