"""Random choices that depend on an article's id alone, so that every process makes the same."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import xxhash
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_BITS = 16


class Draw(IntEnum):
    """A kind of random choice. Each reads its own bits of a hash, so they are independent."""

    HELD_OUT = 0
    FOLD = 1
    AUDIT = 2
    # The top bits, so that sorting by the hash puts a random sample first.
    SAMPLE = 3


def id_hashes(ids: Sequence[str]) -> Hashes:
    """Return a hash of each id. Stored models and held-out labels rely on it never changing."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, ids)), np.uint64, len(ids))


def uniform(hashes: Hashes, draw: Draw) -> NDArray[np.float64]:
    """Return a number from 0 up to 1 for each hash.

    >>> uniform(id_hashes(["1", "2"]), Draw.HELD_OUT).round(3).tolist()
    [0.943, 0.637]
    """
    return (hashes >> (_BITS * int(draw))).astype(np.uint16).astype(np.float64) / (1 << _BITS)


def folds(hashes: Hashes, count: int) -> NDArray[np.intp]:
    """Return which of `count` parts each article falls in."""
    return (uniform(hashes, Draw.FOLD) * count).astype(np.intp)
