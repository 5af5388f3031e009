import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from streamer.inference.forecast import log_probability_of_counts, successes_in


def test_matches_scipy():
    np.testing.assert_allclose(successes_in(40, 2.5, 9), stats.betabinom(40, 2.5, 9).pmf(range(41)))
    a, counts = np.array([0.5, 3, 8]), np.array([2.0, 0, 5])
    expected = stats.dirichlet_multinomial.logpmf(counts, a, 7)
    assert log_probability_of_counts(a, counts) == pytest.approx(expected)


def test_a_certain_rate_gives_the_binomial():
    np.testing.assert_allclose(successes_in(20, 2e15, 6e15), stats.binom(20, 0.25).pmf(range(21)))


@settings(derandomize=True, deadline=None)
@given(st.floats(-9, 15), st.floats(-9, 15), st.sampled_from([1, 7, 1000]))
def test_sums_to_one_with_the_predictive_as_its_mean(a_power, b_power, n):
    a, b = 10.0**a_power, 10.0**b_power
    found = successes_in(n, a, b)
    assert found.sum() == pytest.approx(1, rel=1e-9)
    assert found @ np.arange(n + 1) == pytest.approx(n * a / (a + b), rel=1e-9, abs=0)
