"""Linear models on a view's features: TF-IDF weighting, and cross-fitted ridge regression."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lfs.learned.views import FEATURE_COUNT, FIRST_PAIR, Counts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array = NDArray[Any]

_MIN_ARTICLES = 2
_MAX_FEATURES = 1 << 17
# The weight of a pair of words against one word: there are far more pairs, and each says less.
_PAIR_WEIGHT = 0.7
# Rows are divided by a length between their own and the typical one. By its own length alone,
# a bare title would be scored as boldly as a whole abstract.
_OWN_LENGTH_SHARE = 0.5
# The length of an embedding in a vector, where the length of a text's words is about 1.
_EMBEDDING_LENGTH = 0.35
_MAX_STEPS = 50
_TOLERANCE = 0.02


class Vectors(NamedTuple):
    """A weighted row for each article, and whether the article has the view at all."""

    rows: csr_array
    present: NDArray[np.bool_]

    def take(self, rows: Array) -> Vectors:
        """Return the vectors of these rows."""
        return Vectors(self.rows[rows], self.present[rows])


class Space(msgspec.Struct, frozen=True, dict=True):
    """The `features` that a collection uses. One last column, of no weight, takes all others.

    Embeddings follow in further columns, as directions from their `centre`.
    """

    features: Array
    rarity: Array
    typical_length: float = 0.0
    centre: Array | None = None

    @classmethod
    def of(cls, counts: Counts) -> Space:
        """Choose and weigh features by how many articles have them."""
        articles = int(np.count_nonzero(np.diff(counts.starts)))
        spread = np.zeros(FEATURE_COUNT, np.int32)
        np.add.at(spread, counts.features, np.int32(1))
        features = np.flatnonzero(spread >= _MIN_ARTICLES)
        features = np.sort(features[np.argsort(-spread[features], kind="stable")[:_MAX_FEATURES]])
        rarity = 1 + np.log((1 + articles) / (1 + spread[features]))
        rarity[features >= FIRST_PAIR] *= _PAIR_WEIGHT
        space = cls(features.astype(np.int32), np.append(rarity, 0).astype(np.float32))
        total = float(np.concatenate([space._weighted(one)[2] for one in counts.chunks()]).sum())
        centre = None if counts.embeddings is None else counts.embeddings.mean(axis=0)
        return cls(space.features, space.rarity, total / articles if total else 1.0, centre)

    @cached_property
    def column_of(self) -> NDArray[np.int32]:
        """The column of every possible feature."""
        columns = np.full(FEATURE_COUNT, len(self.features), np.int32)
        columns[self.features] = np.arange(len(self.features))
        return columns

    def vectors(self, counts: Counts) -> Vectors:
        """Return the TF-IDF vectors of these feature counts."""
        # scipy is slow to load, and only a collection that has learned something needs it.
        from scipy.sparse import csr_array, hstack  # noqa: PLC0415

        columns, values = np.empty_like(counts.features), np.empty_like(counts.counts)
        sizes, end = np.diff(counts.starts), 0
        for chunk in counts.chunks():
            cells = slice(end, end := end + len(chunk.features))
            columns[cells], weighted, lengths = self._weighted(chunk)
            lengths += (1 - _OWN_LENGTH_SHARE) * (self.typical_length - lengths)
            np.divide(weighted, lengths.repeat(np.diff(chunk.starts)), out=values[cells])
        shape = len(sizes), len(self.rarity)
        rows = csr_array((values, columns, counts.starts.astype(np.int32)), shape)
        rows.eliminate_zeros()
        if counts.embeddings is not None and self.centre is not None:
            directions = (counts.embeddings - self.centre) * (sizes > 0)[:, None]
            norms = np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-6)
            rows = hstack((rows, csr_array(_EMBEDDING_LENGTH * directions / norms)), "csr")
        return Vectors(rows, sizes > 0)

    def _weighted(self, counts: Counts) -> tuple[Array, Array, Array]:
        columns, values = self.column_of.take(counts.features), np.log(counts.counts)
        values += 1
        values *= self.rarity.take(columns)
        filled = np.diff(counts.starts) > 0
        squares = np.zeros(len(filled), np.float32)
        squares[filled] = np.add.reduceat(values * values, counts.starts[:-1][filled])
        return columns, values, np.sqrt(squares)


def fit_ridge(rows: csr_array, targets: Array, importance: Array) -> Array:
    """Fit a ridge regression for each column of `importance`, and return a column of weights each.

    `importance` is each row's weight against the penalty; at 0 a row plays no part. Conjugate
    gradients on the dual problems solve all of them in the same few passes over the rows.
    """
    transposed, root = rows.T, np.sqrt(importance).astype(np.float32)
    residual = (root * targets[:, None]).astype(np.float32)
    solution, direction = np.zeros_like(residual), residual.copy()
    size = np.vecdot(residual.T, residual.T)
    # The intercept takes up most of the targets, so progress is measured against the rest.
    mean = (root * residual).sum(axis=0) / np.maximum((root * root).sum(axis=0), 1e-30)
    enough = _TOLERANCE**2 * np.maximum(((residual - root * mean) ** 2).sum(axis=0), 1e-4 * size)
    for _ in range(_MAX_STEPS):
        # A finished column stands still, so that no column depends on another's rows.
        if not (going := size > enough).any():
            break
        scaled = root * direction
        product = direction + root * (rows @ (transposed @ scaled) + scaled.sum(axis=0))
        step = going * size / np.where(going, np.vecdot(direction.T, product.T), 1)
        solution += step * direction
        residual -= step * product
        size, before = np.vecdot(residual.T, residual.T), size
        direction = residual + going * size / np.where(going, before, 1) * direction
    weights: Array = transposed @ (root * solution)
    return weights
