"""Two arms against each other, held to SciPy and to the textbook's formulas."""

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks import amount_verdicts, verdicts
from streamer.inference.sequential import p_value, threshold
from streamer.inference.strata import overlap
from streamer.inference.two_means import MeanArms
from streamer.inference.two_rates import RateArms, TwoRates

pytestmark = pytest.mark.filterwarnings("error")


def means(*groups):
    columns = [[[f(group)] for group in groups] for f in (len, np.sum, np.var)]
    return MeanArms(*np.array(columns, float)).against(0)


def test_strata_give_the_mantel_haenszel_score():
    rng = np.random.default_rng(0)
    n = rng.integers(1, 500, (2, 30)) * 1.0
    s = rng.binomial(n.astype(int), 0.2) * 1.0
    contrast = RateArms(s, n - s).against(0)
    score = (s[1] - n[1] * s.sum(axis=0) / n.sum(axis=0)).sum()
    assert (overlap(*contrast.sizes) * contrast.difference)[1] == pytest.approx(score)
    assert overlap(*contrast.sizes)[1] == pytest.approx((n.prod(axis=0) / n.sum(axis=0)).sum())


@pytest.mark.parametrize(
    "table", [(50, 950, 80, 920), (9, 1, 500, 500), (30, 0, 25, 5), (4e6, 6e6, 4.1e6, 6e6)]
)
def test_the_ends_of_a_lift_are_where_scipys_likelihood_reaches_the_threshold(table):
    s1, f1, s2, f2 = table
    contrast = TwoRates(*np.array(table, float)[:, None])
    g = stats.chi2_contingency([[s1, f1], [s2, f2]], False, "log-likelihood").statistic
    assert contrast.deviance == pytest.approx(g)

    def cost(p1, p2):
        return -2 * (stats.binom.logpmf(s1, s1 + f1, p1) + stats.binom.logpmf(s2, s2 + f2, p2))

    for [end] in contrast.lift_interval(0.05):
        best = optimize.minimize_scalar(
            lambda p, ratio=1 + end: cost(p, p * ratio),
            bounds=(0, min(1, 1 / (1 + end))),
            options={"xatol": 1e-12},
        )
        found = best.fun - cost(s1 / (s1 + f1), s2 / (s2 + f2))
        assert found == pytest.approx(threshold(contrast.information, 0.05)[0], rel=1e-3)


def test_a_lift_over_no_successes_has_one_bound():
    low, high = TwoRates(*np.array([[0.0], [1000], [80], [920]])).lift_interval(0.05)
    assert 0 < low[0] < high[0] == np.inf


@pytest.mark.parametrize(("sd", "is_pooled"), [(0.5, True), (3, False)])
def test_means_take_the_smaller_of_students_and_welchs_scores(sd, is_pooled):
    rng = np.random.default_rng(1)
    a, b = rng.normal(10, 1, 20_000), rng.normal(10.1, sd, 2_000)
    t = stats.ttest_ind(a, b, equal_var=is_pooled).statistic
    assert means(a, b).deviance[1] == pytest.approx(t**2, rel=0.01)


@pytest.mark.parametrize("base", [10, -10])
def test_the_ends_of_a_means_lift_are_margins_that_are_just_rejected(base):
    rng = np.random.default_rng(2)
    contrast = means(rng.normal(base, 5, 900), rng.normal(base + 1, 8, 300))
    for ends in contrast.lift_interval(0.01):
        deviance = contrast.deviance_at(ends[1])
        assert p_value(deviance, contrast.information)[1] == pytest.approx(0.01)


@pytest.mark.parametrize("name", ["Share 10% then 50%", "Thompson sampling, rate 5%"])
def test_moving_shares_fool_the_pooled_test_and_not_this_one(name):
    traffic = next(each for title, each in verdicts.EQUAL.items() if title.startswith(name))
    pooled, by_step = verdicts.winners(traffic._replace(steps=4), runs=60)
    assert (pooled >= 0).mean() > 0.7
    assert (by_step >= 0).mean() <= 0.05


def test_a_heavy_tail_in_a_small_arm_seldom_wins():
    traffic = amount_verdicts.Traffic(amount_verdicts.SHAPES["80% zeros, Pareto 1.5"], (0.05, 0.05))
    winners, held = amount_verdicts.of_means(traffic, runs=60)
    assert (winners >= 0).mean() <= 0.05
    assert held >= 0.95
