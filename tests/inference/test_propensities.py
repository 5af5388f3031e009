from itertools import permutations

import numpy as np
import pytest

from streamer.inference.best import best_and_loss
from streamer.inference.propensities import propensities


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
@pytest.mark.parametrize("pick", [1, 2, 4, 5])
def test_betas_with_b_of_1_rank_as_plackett_and_luce_say(scale, pick):
    """Each next place goes to one of the rest in proportion to its a."""
    a, expected = np.array([1.0, 2, 2, 7, 40]), np.zeros(5)
    for order in map(list, permutations(range(5), pick)):
        expected[order] += np.prod(a[order] / (a.sum() - a[order].cumsum() + a[order]))
    assert propensities(scale * a, np.ones(5), pick) == pytest.approx(expected, rel=1e-9)


def test_many_keys_alike_and_apart():
    a = np.r_[np.ones(50_000), np.random.default_rng(0).uniform(1, 9, 2_000)]
    assert propensities(a, np.ones(len(a))) == pytest.approx(a / a.sum(), rel=1e-8)


def test_at_extremes_it_agrees_with_compare_from_both_ends():
    """All but one are picked unless they are the lowest."""
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = 10 ** rng.uniform(-9, 15, (2, 4))
        assert propensities(a, b) == pytest.approx(best_and_loss(a, b)[0], abs=1e-8)
        assert propensities(a, b, 3) == pytest.approx(1 - best_and_loss(b, a)[0], abs=1e-8)
