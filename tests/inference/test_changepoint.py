import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from streamer.inference.changepoint import THRESHOLD, change_points


def one(steps, prior=1.0):
    steps = np.array(steps, float)
    return change_points(np.full((1, steps.shape[1]), prior), steps[None])


def coins(rates, streams, seed):
    successes = np.random.default_rng(seed).binomial(200, rates, (streams, len(rates)))
    counts = np.stack([successes, 200.0 - successes], axis=2)
    return change_points(np.ones((streams, 2)), counts)


def test_two_flips_by_hand():
    # Apart they have probability 1/2 × 1/2; together, 1/6.
    found = one([[1, 0], [0, 1]])
    assert found.probability[0] == pytest.approx(1.5 / 2.5)
    assert found.size[0] == pytest.approx(1 / 3)


def test_matches_a_sum_over_every_split():
    steps = np.random.default_rng(0).integers(1, 9, (12, 3)) * 0.5
    steps[7:, 0] += 4

    def evidence(part):
        a = 0.5 + part.sum(axis=0)
        log_b = special.gammaln(a).sum() - special.gammaln(a.sum())
        return np.exp(log_b - 3 * special.gammaln(0.5) + special.gammaln(1.5))

    factors = np.array([evidence(steps[:t]) * evidence(steps[t:]) for t in range(1, 12)])
    found = one(steps, prior=0.5)
    assert np.exp(found.log_bayes_factor[0]) == pytest.approx(factors.mean() / evidence(steps))
    assert found.step[0] == factors.argmax() + 1
    assert factors[found.earliest[0] - 1 : found.latest[0]].sum() >= 0.95 * factors.sum()
    np.testing.assert_allclose(found.before[0], steps[: found.step[0]].sum(axis=0))


def test_empty_steps_alter_nothing():
    dense, gappy = (
        one([[9, 1], [2, 8], [1, 9]]),
        one([[0, 0], [9, 1], [0, 0], [2, 8], [1, 9], [0, 0]]),
    )
    assert gappy.log_bayes_factor == pytest.approx(dense.log_bayes_factor)
    assert (dense.step[0], gappy.step[0]) == (1, 3)


@pytest.mark.parametrize("steps", [[[0, 0]], [[5, 1]], [[0, 0], [5, 1], [0, 0]]])
def test_one_step_says_nothing(steps):
    found = one(steps)
    assert (found.probability[0], found.step[0], found.size[0]) == (0.5, 0, 0)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-9, 12), st.integers(0, 12), st.integers(0, 4), st.sampled_from([2, 30, 1000]))
def test_identical_steps_never_drift(prior_power, count_power, failures, steps):
    found = one([[10.0**count_power, failures * 10.0**count_power]] * steps, 10.0**prior_power)
    assert np.isfinite(found.log_bayes_factor[0])
    assert found.probability[0] < 0.501


def test_steady_streams_are_seldom_flagged():
    assert (coins([0.05] * 100, 1000, seed=1).probability >= THRESHOLD).mean() <= 0.01


def test_a_doubling_is_found_and_dated_within_ten_steps():
    found = coins([0.05] * 100 + [0.1] * 10, 500, seed=2)
    assert (found.probability >= THRESHOLD).mean() >= 0.9
    assert ((found.earliest <= 100) & (found.latest >= 100)).mean() >= 0.93
