"""Fisher's exact test on millions of tables at once, and its correction for multiple tests."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln
from scipy.stats import false_discovery_control

from labelmodel.votes import Floats

FALSE_DISCOVERY_RATE = 0.01
_NEGLIGIBLE = 1e-13

_Counts = NDArray[np.int64]


def log_tails(
    both: ArrayLike, first: ArrayLike, second: ArrayLike, total: ArrayLike
) -> tuple[Floats, Floats]:
    """Return the logs of the chances that two random sets share at least `both`, and fewer.

    The sets have the sizes `first` and `second`, out of `total`. The first chance is Fisher's
    one-sided p. scipy's `hypergeom.logsf` gives the same, one table at a time.

    >>> np.exp(log_tails([3], 4, 4, 8)).round(4).tolist()
    [[0.2429], [0.7571]]
    """
    k, a, b, n = (one.astype(np.int64) for one in np.broadcast_arrays(both, first, second, total))
    # Only the tail away from the mode is summed, since its terms fall. The other is the rest.
    is_upper = k * (n + 2) > (a + 1) * (b + 1)
    # Sharing fewer with a set is sharing more with its complement.
    k, b = np.where(is_upper, k, a - k + 1), np.where(is_upper, b, n - b)
    far = np.full(k.shape, -np.inf)
    possible = k <= np.minimum(a, b)
    far[possible] = _log_falling_tail(k[possible], a[possible], b[possible], n[possible])
    near = np.log1p(-np.exp(far))
    return np.where(is_upper, far, near), np.where(is_upper, near, far)


def enrichment(
    inside: ArrayLike, outside: ArrayLike, all_inside: int, all_outside: int
) -> tuple[Floats, Floats]:
    """Test each term for being commoner inside a set. Returns the log of p, and the adjusted p.

    The adjustment is Benjamini and Hochberg's, over the terms that are given.
    """
    log_p, _ = log_tails(inside, np.add(inside, outside), all_inside, all_inside + all_outside)
    return log_p, adjusted(np.exp(log_p))


def adjusted(p: ArrayLike) -> Floats:
    """Return Benjamini and Hochberg's adjusted p-values."""
    return np.array(false_discovery_control(np.clip(p, 0, 1)), np.float64, ndmin=1)


def _log_falling_tail(k: _Counts, a: _Counts, b: _Counts, n: _Counts) -> Floats:
    factorial = gammaln(np.arange(n.max(initial=0) + 1) + 1.0)
    log_first = factorial[a] + factorial[b] + factorial[n - a] + factorial[n - b] - factorial[n]
    log_first -= factorial[k] + factorial[a - k] + factorial[b - k] + factorial[n - a - b + k]
    sums, rows = np.ones(len(k)), np.arange(len(k))
    term, cells = np.ones(len(k)), np.array([a - k, b - k, k + 1, n - a - b + k + 1], float)
    step = np.array([[-1], [-1], [1], [1]])
    while len(rows):
        term *= cells[0] * cells[1] / (cells[2] * cells[3])
        sums[rows] += term
        cells += step
        if not (going := term > _NEGLIGIBLE).all():
            rows, term, cells = rows[going], term[going], cells[:, going]
    result: Floats = np.minimum(log_first + np.log(sums), 0)
    return result
