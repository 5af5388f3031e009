import numpy as np
import pytest
from scipy import linalg, special, stats

from benchmarks.lasting import TUNED_ON, drifts, judged, replayed, shares
from streamer.inference import ranked_shifts as ranked
from streamer.inference.series import Series, normal_scores

CASES = {case.name: case for case in TUNED_ON}
WOBBLE = CASES["20% wobble"]


def test_normal_scores_are_scipys():
    rng = np.random.default_rng(0)
    values, among = rng.integers(6, size=(9, 20)) * 1.0, rng.random((9, 20)) < 0.7
    ranks = stats.rankdata(np.where(among, values, np.nan), axis=1, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / among.sum(axis=1)[:, None])
    assert normal_scores(values, among) == pytest.approx(np.nan_to_num(expected))


def test_the_bayes_factor_is_that_of_the_full_covariance_whatever_steps_are_empty():
    values = np.random.default_rng(1).normal(size=24) + (np.arange(24) >= 15) / 2
    y, ones = stats.norm.ppf((stats.rankdata(values) - 0.5) / 24), np.ones(24)

    def log_evidence(rho, shift):
        covariance = linalg.toeplitz(rho ** np.arange(24.0)) / (1 - rho**2)
        inverse = np.linalg.inv(covariance + 4 * np.outer(shift, shift))
        squares = y @ inverse @ y - (ones @ inverse @ y) ** 2 / inverse.sum()
        return (np.linalg.slogdet(inverse)[1] - np.log(inverse.sum()) - 23 * np.log(squares)) / 2

    splits = [np.arange(24) >= step for step in range(7, 18)]
    shifted = [log_evidence(rho, shift) for rho in ranked.CORRELATIONS for shift in splits]
    without = [log_evidence(rho, 0 * ones) for rho in ranked.CORRELATIONS]
    n, mean = np.zeros((2, 1, 50))
    n[0, 1:49:2], mean[0, 1:49:2] = 1, values
    [found] = ranked.ranked_shifts(Series(n, mean, 0 * n)).log_bayes_factor
    assert found == pytest.approx(
        special.logsumexp(shifted) - special.logsumexp(without) - np.log(11)
    )


@pytest.mark.parametrize("case", TUNED_ON, ids=CASES)
def test_steady_keys_are_seldom_flagged_and_a_large_shift_is_found(case):
    rng = np.random.default_rng(2)
    n, level = case.draw(rng, 100, 1)
    assert np.count_nonzero(drifts(shares(rng, n, level), case.step, 1)) <= 2
    level[:, -15:] *= 5 if case.events > 1 else 18
    assert np.mean(drifts(shares(rng, n, level), case.step, 1) == 1) >= 0.6


@pytest.mark.parametrize("length", [2, 10, 40])
def test_a_spike_is_never_drift_once_it_has_ended_even_as_it_leaves_the_window(length):
    rng = np.random.default_rng(3)
    n, level = WOBBLE.draw(rng, 10, 65)
    level[:, -67 - length : -67] *= 8
    looks = replayed(shares(rng, n, level), WOBBLE.step, 65)
    assert not any(found.drift.any() for found in looks)
    assert np.mean(looks[7].spike == 1) >= 0.9
    assert np.median(looks[7].start) == 50 - length and np.median(looks[7].end) == 50


def test_an_earlier_spike_does_not_hide_a_change():
    rng = np.random.default_rng(4)
    n, level = WOBBLE.draw(rng, 30, 1)
    level[:, -40:-30] *= 15
    level[:, -10:] *= 2.5
    assert np.mean(drifts(shares(rng, n, level), WOBBLE.step, 1) == 1) >= 0.9


def test_more_traffic_at_the_same_rare_rate_is_no_drift():
    rng, n = np.random.default_rng(5), np.full((100, 400), 3.0)
    n[:, -20:] = 3_000
    found = judged(shares(rng, n, np.ones_like(n)), 400, WOBBLE.step)
    assert (found.log_bayes_factor > 4).sum() > 20  # the ranks alone would be misled
    assert not found.drift.any()


@pytest.mark.parametrize("value", [0, 0.1, 1e12])
def test_a_constant_is_steady(value):
    n = np.random.default_rng(6).integers(4, size=(20, 400)) * 1.0
    found = judged(Series(n, value * n / n.clip(1), 0 * n), 400, 3600)
    assert not (found.drift.any() or found.spike.any())


def test_a_shift_that_goes_on_is_not_called_a_spike():
    rng = np.random.default_rng(7)
    n, level = WOBBLE.draw(rng, 200, 1)
    level[:, -15:] *= 2
    found = judged(shares(rng, n, level), n.shape[1], WOBBLE.step)
    assert np.mean(found.spike != 0) <= 0.03 and np.mean(found.drift == 1) >= 0.9


@pytest.mark.parametrize("name", ["Daily cycle, 1h", "Weekends, 1d"])
def test_an_old_change_has_no_echo_when_it_enters_the_rounds_of_a_cycle(name):
    rng, case = np.random.default_rng(8), CASES[name]
    n, level = case.draw(rng, 20, 1)
    level[:, -190:] *= 3
    series, size = shares(rng, n, level), n.shape[1]
    looks = [judged(series, end, case.step).drift for end in range(size - 125, size, 8)]
    assert np.count_nonzero(looks) <= 3
