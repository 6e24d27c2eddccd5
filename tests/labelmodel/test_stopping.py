import numpy as np
import pytest

from benchmarks.stopping import stops_too_soon
from labelmodel.stopping import stopping_test


def test_an_empty_a_fully_read_and_a_nearly_read_pool():
    assert stopping_test([], 0) == (0, True, 0, 0, 0, 0)
    assert stopping_test([], 100) == (1, False, 0, 0, 100, 100)
    assert stopping_test([0, 1, 1], 3) == (0, True, 2, 3, 0, 0)
    assert stopping_test([1] * 40, 42).may_stop
    assert not stopping_test([1] * 40, 43).may_stop
    assert not stopping_test([0] * 90, 100).may_stop
    with pytest.raises(ValueError, match="smaller"):
        stopping_test([1, 0], 1)


@pytest.mark.parametrize(("relevant", "target"), [(10, 0.95), (45, 0.95), (60, 0.8)])
def test_the_confidence_holds_in_a_random_order(relevant, target):
    random = np.random.default_rng(0)
    orders = (random.permutation(np.arange(600) < relevant) for _ in range(60))
    assert 0 < sum(stops_too_soon(order, target, 0.8) for order in orders) <= 0.2 * 60 + 2
