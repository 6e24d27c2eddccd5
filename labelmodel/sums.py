"""Running sums over vote rows: exact, reversible and mergeable, because they are integers."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import Codes, Floats, indicators

Integers = NDArray[np.int64]

SUMS_FORMAT = 1
_HEADER = struct.Struct("<HIq")
# Keeps temporary arrays small, and a chunk's products well within a float's 53 exact bits.
_CHUNK_ROWS = 4096
_ROW_TALLIES = 3
_LF_TALLIES = 4


@dataclass(frozen=True, eq=False)
class Sums:
    """All that a label model knows about the rows that it has seen. A row costs O(m²).

    `pairs` holds the products of every two `indicators` columns. `tallies` holds what depends
    on a whole row and so cannot be read from pairs: see its properties.

    >>> from labelmodel.votes import encode
    >>> first, second = Sums.of(encode([[1, 0.5]])), Sums.of(encode([[0, 1]]))
    >>> first + second - first == second
    True
    """

    count: int
    pairs: Integers
    tallies: Integers

    @classmethod
    def empty(cls, lf_count: int) -> Sums:
        """Return the sums of no rows."""
        tallies = np.zeros(_ROW_TALLIES + _LF_TALLIES * lf_count, np.int64)
        return cls(0, np.zeros((3 * lf_count, 3 * lf_count), np.int64), tallies)

    @classmethod
    def of(cls, codes: Codes) -> Sums:
        """Return the sums of these rows."""
        if len(codes) <= _CHUNK_ROWS:
            columns = indicators(codes)
            return cls(len(codes), columns.T.dot(columns).astype(np.int64), _tallies(columns))
        chunks = (codes[start : start + _CHUNK_ROWS] for start in range(0, len(codes), _CHUNK_ROWS))
        return sum(map(cls.of, chunks), cls.empty(codes.shape[1]))

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.count + other.count, self.pairs + other.pairs, self.tallies + other.tallies
        )

    def __sub__(self, other: Sums) -> Sums:
        return Sums(
            self.count - other.count, self.pairs - other.pairs, self.tallies - other.tallies
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sums)
            and self.count == other.count
            and np.array_equal(self.pairs, other.pairs)
            and np.array_equal(self.tallies, other.tallies)
        )

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    @property
    def lf_count(self) -> int:
        """The number of LFs."""
        return len(self.pairs) // 3

    @property
    def looked(self) -> Integers:
        """For each LF, the number of rows in which its vote is not missing."""
        return self.pairs.diagonal()[2 * self.lf_count :]

    @property
    def vote_totals(self) -> Integers:
        """A `for` row and an `against` row: each LF's total, in grid steps."""
        m = self.lf_count
        return self.pairs[: 2 * m, 2 * m :].reshape(2, m, m).diagonal(axis1=1, axis2=2)

    @property
    def signed_pairs(self) -> Integers:
        """The products of every two LFs' signed votes, in squared grid steps."""
        m = self.lf_count
        signed_rows = self.pairs[:m] - self.pairs[m : 2 * m]
        return signed_rows[:, :m] - signed_rows[:, m : 2 * m]

    @property
    def majorities(self) -> tuple[int, int, int]:
        """Three counts: the rows tallied, those with a majority for, and those with one against."""
        tallied, ayes, noes = self.tallies[:_ROW_TALLIES].tolist()
        return tallied, ayes, noes

    @property
    def fully_tallied(self) -> bool:
        """Whether the tallies cover every row. They start again when an LF is lost."""
        return self.majorities[0] == self.count

    @property
    def lf_tallies(self) -> Integers:
        """Four rows, a column for each LF: votes cast, overlaps, conflicts and triple products.

        The last is the LF's signed vote times every pair of other LFs' signed votes. Pairs fix
        how well LFs separate the classes but not the classes' sizes, which takes triples.
        """
        return self.tallies[_ROW_TALLIES:].reshape(_LF_TALLIES, -1)

    def without_tallies(self) -> Sums:
        """Return these sums with the tallies at zero."""
        return Sums(self.count, self.pairs, np.zeros_like(self.tallies))

    def select(self, lfs: Sequence[int | None]) -> Sums:
        """Return the sums for other LFs, given each one's old index, or None if it is new.

        The kept LFs keep their pairs. The tallies mix all LFs, so they start again if one is lost.
        """
        result = Sums.empty(len(lfs))
        kept = np.array([(new, old) for new, old in enumerate(lfs) if old is not None], np.int64)
        new, old = kept.reshape(-1, 2).T
        if sorted(old) == list(range(self.lf_count)):
            result.tallies[:_ROW_TALLIES] = self.majorities
            result.lf_tallies[:, new] = self.lf_tallies[:, old]
        blocks = np.arange(3)[:, None]
        new, old = (new + blocks * len(lfs)).ravel(), (old + blocks * self.lf_count).ravel()
        result.pairs[np.ix_(new, new)] = self.pairs[np.ix_(old, old)]
        return Sums(self.count, result.pairs, result.tallies)

    def to_bytes(self) -> bytes:
        """Return a compact form: a header, then the deflated upper triangle and tallies."""
        values = np.concatenate((self.pairs[_upper_triangle(self.lf_count)], self.tallies))
        header = _HEADER.pack(SUMS_FORMAT, self.lf_count, self.count)
        return header + zlib.compress(values.astype("<i8").tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Sums:
        """Read what `to_bytes` wrote, or raise `ValueError`."""
        try:
            version, lf_count, count = _HEADER.unpack_from(data)
            if version != SUMS_FORMAT:
                raise ValueError(f"these sums have format {version}, not {SUMS_FORMAT}")
            values = np.frombuffer(zlib.decompress(data[_HEADER.size :]), "<i8")
        except (struct.error, zlib.error) as error:
            raise ValueError(f"the stored sums are damaged: {error}") from None
        size = 3 * lf_count * (3 * lf_count + 1) // 2
        if len(values) != size + _ROW_TALLIES + _LF_TALLIES * lf_count:
            raise ValueError("the stored sums are damaged: their size is wrong")
        pairs, upper = cls.empty(lf_count).pairs, _upper_triangle(lf_count)
        pairs[upper] = pairs.T[upper] = values[:size]
        return cls(count, pairs, values[size:].astype(np.int64))


def _upper_triangle(lf_count: int) -> NDArray[np.bool_]:
    return np.tri(3 * lf_count, dtype=bool).T


def _tallies(columns: Floats) -> Integers:
    """Tally rows, given their `indicators`."""
    lf_count = columns.shape[1] // 3
    ayes, noes = columns[:, :lf_count], columns[:, lf_count : 2 * lf_count]
    signed, size = ayes - noes, ayes + noes
    cast, squares = np.sign(size), signed * signed
    ones = np.ones(lf_count)
    total, total_size, cast_count, total_squares = (
        one @ ones for one in (signed, size, cast, squares)
    )
    others = total[:, None] - signed
    twice_the_pairs = others * others + squares - total_squares[:, None]
    triples = np.vecdot(signed.T.astype(np.int64), twice_the_pairs.T.astype(np.int64)) // 2
    # Votes conflict exactly when some of them cancel.
    kinds = np.array((cast_count, cast_count - 1.0, total_size - np.abs(total), total, -total)) > 0
    majorities = np.array((len(columns), np.count_nonzero(kinds[3]), np.count_nonzero(kinds[4])))
    counts = kinds[:3].dot(cast).ravel()
    return np.concatenate((majorities, counts, triples), dtype=np.int64, casting="unsafe")
