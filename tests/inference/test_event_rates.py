import numpy as np
import pytest
from scipy import stats

from benchmarks.rates import CASES, judge_rate
from streamer.inference.dispersion import Variation
from streamer.inference.event_rates import next_step, rate_interval


@pytest.mark.parametrize(("events", "steps"), [(0, 3), (1, 0.01), (7, 900), (2269, 7), (1e9, 2)])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_steady_steps_give_the_gamma_and_the_negative_binomial(events, steps, level):
    low, high = stats.gamma(events + 0.5, scale=1 / steps).interval(level)
    assert rate_interval(events, steps, 1, level) == pytest.approx((low if events else 0, high))
    predictive = stats.nbinom(events + 0.5, steps / (steps + 1))
    found = next_step(events, steps, Variation(0), level)
    assert found.mean == pytest.approx(predictive.mean())
    assert found[1:] == predictive.interval(level)


@pytest.mark.parametrize("level", [1e-300, 1 - 1e-16])
@pytest.mark.parametrize(("events", "steps"), [(0, 1e11), (1e-300, 1), (2.0**53, 1e-5)])
def test_extremes_stay_finite_and_in_order(events, steps, level):
    for variation in Variation(0), Variation(3, 1e15, 1e15, 2):
        low, high = rate_interval(events, steps, variation.inflation(level), level)
        assert 0 <= low <= high < np.inf
        _, low, high = next_step(events, steps, variation, level)
        assert 0 <= low <= high


@pytest.mark.parametrize(("case", "plain"), [("Steady", 0.95), ("20% wobble", 0.41)])
def test_coverage(case, plain):
    rng, (wobble, steps, mean) = np.random.default_rng(0), CASES[case]
    runs = (rng.poisson(mean * wobble(rng, steps + 1)) * 1.0 for _ in range(500))
    found = np.mean([judge_rate(run[:-1], mean, run[-1]) for run in runs], axis=0)
    assert found[0] == pytest.approx(plain, abs=0.06)
    assert found[[1, 3]] == pytest.approx(0.955, abs=0.03)
