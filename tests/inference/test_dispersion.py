import numpy as np
import pytest
from scipy import fft, stats

from streamer.inference.dispersion import Variation, of_amounts, of_events, of_shares


def of_groups(groups):
    columns = ([len(g), g.sum(), len(g) * g.var()] for g in groups)
    return of_amounts(*np.array(list(columns)).T)


def test_the_ratio_of_equal_steps_is_pearsons_statistic_over_its_freedom():
    hits, trials = np.array([12.0, 30, 21, 9, 17]), np.full(5, 100.0)
    pearson = stats.chi2_contingency([hits, trials - hits]).statistic
    assert of_shares(trials, hits).ratio == pytest.approx(pearson / 4 * 499 / 500)
    assert of_events(np.ones(5), hits).ratio == pytest.approx(stats.chisquare(hits).statistic / 4)


def test_amounts_of_0_and_1_are_shares():
    rng = np.random.default_rng(0)
    groups = [(rng.random(n) < rng.random()).astype(float) for n in rng.integers(5, 90, 20)]
    shares = of_shares(*np.array([[len(g), g.sum()] for g in groups]).T)
    assert of_groups(groups)[:4] == pytest.approx(shares[:4])
    assert of_groups([7 - 3 * g for g in groups]) == pytest.approx(of_groups(groups))


def test_up_to_seven_steps_give_students_interval():
    events = np.array([310.0, 280, 402, 350, 290, 333, 260])
    inflation = of_events(np.ones(7), events).inflation(0.9)
    half = stats.norm.ppf(0.95) * np.sqrt(inflation * events.sum()) / 7
    assert half == pytest.approx(stats.t(6).ppf(0.95) * stats.sem(events))


def test_the_long_run_is_the_slowest_terms_of_the_cosine_transform():
    events = np.random.default_rng(1).poisson(50, 168).astype(float)
    found, terms = of_events(np.ones(168), events), fft.dct(events, norm="ortho")[1:13]
    assert found.long_run_ratio == pytest.approx(np.mean(terms**2) / events.mean())
    assert found.freedom == pytest.approx(12)


@pytest.mark.parametrize(
    "found",
    [
        of_shares(np.empty(0), np.empty(0)),
        of_shares(np.full(2, 1e6), np.array([0, 1e6])),
        of_shares(np.full(9, 50.0), np.zeros(9)),
        of_shares(np.full(9, 50.0), np.array([46.0, *[50] * 8])),
        of_events(np.ones(900), np.array([4.0, *[0] * 899])),
        of_amounts(np.full(9, 3.0), np.full(9, 6.0), np.zeros(9)),
        of_amounts(np.empty(0), np.empty(0), np.empty(0)),
    ],
)
def test_too_little_says_nothing(found):
    assert found == Variation(found.steps)
    assert (found.is_beyond_chance(), found.inflation(0.95)) == (False, 1)


@pytest.mark.parametrize("level", [1e-300, 0.5, 1 - 1e-16])
def test_extremes_stay_finite(level):
    found = of_shares(np.array([2.0**53, 1, 1]), np.array([2.0**52, 0, 1]))
    assert 1 <= found.inflation(level) < np.inf


def test_steady_steps_seldom_get_a_notice():
    rng, notices = np.random.default_rng(2), 0
    for steps, size, rate in [(3, 1000, 0.5), (30, 200, 0.05), (60, 2, 0.05), (500, 20, 0.001)]:
        for _ in range(250):
            n = np.ceil(size * rng.lognormal(0, 1, steps))
            notices += of_shares(n, rng.binomial(n.astype(int), rate) * 1.0).is_beyond_chance()
            notices += of_events(n, rng.poisson(n * rate) * 1.0).is_beyond_chance()
    for _ in range(200):
        notices += of_groups(rng.pareto(1.2, (20, 30))).is_beyond_chance()
    assert notices <= 6  # of 2,200


def test_a_slow_wobble_shows_even_with_one_trial_a_step():
    rates = np.repeat([0.2, 0.6, 0.3, 0.7], 200)
    found = of_shares(np.ones(800), np.random.default_rng(3).binomial(1, rates) * 1.0)
    assert found.ratio == pytest.approx(1)
    assert found.is_beyond_chance()
