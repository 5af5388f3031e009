import numpy as np
import pytest

from streamer.inference.thompson import choose
from tests.support.betas import floats


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_each_key_is_chosen_as_often_as_it_is_best(scale):
    """A Beta(a, 1) is the highest in proportion to its a."""
    chosen = choose(scale * floats(1, 2, 7), np.ones(3), 50_001, np.random.default_rng(0))
    assert chosen.shape == (50_001, 1)
    assert np.bincount(chosen[:, 0]) / len(chosen) == pytest.approx([0.1, 0.2, 0.7], abs=0.01)
