import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.watching import first_calls, standings
from streamer.inference.sample_ratio import check_split
from streamer.inference.sequential import SCALES, SHARES, growth_needed, p_value, threshold
from streamer.inference.two_rates import TwoRates
from tests.support.betas import counts, floats


def winner(*results):
    successes, trials = np.array(results, dtype=float).T
    found = standings(successes, trials - successes)
    return found.leader if found.is_won else None


def p_of(*table):
    contrast = TwoRates(*table)
    return p_value(contrast.deviance, contrast.information)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(8502, 44700), (8279, 45489)], 0),  # Cookie Cats, day 7
        ([(20034, 44700), (20119, 45489)], None),  # and day 1
        ([(2, 2), (0, 2)], None),
        ([(0, 10), (10, 10)], 1),
        ([(0, 0), (0, 0)], None),
        ([(900, 1000), (0, 0)], None),
        ([(1, 1), (10, 10_000)], None),
        ([(10, 1000), (300, 1000), (100, 1000)], 1),
        ([(10, 1000), (300, 1000), (295, 1000)], None),
        ([(4e15, 8e15), (4e15 + 1000, 8e15)], None),
    ],
)
def test_who_wins(results, expected):
    assert winner(*results) == expected


def test_it_is_close_to_the_exact_conditional_mixture():
    """Given both margins of the table, the first cell follows Fisher's noncentral distribution."""
    log_odds = np.linspace(-0.8, 0.8, 81)
    likelihood = [stats.nchypergeom_fisher.pmf(330, 2000, 1000, 600, np.exp(d)) for d in log_odds]
    prior = stats.norm.pdf(log_odds[:, None], scale=SCALES) @ SHARES
    exact = np.trapezoid(likelihood * prior, log_odds) / stats.hypergeom.pmf(330, 2000, 1000, 600)
    ours = p_of(floats(330), floats(670), floats(270), floats(730))
    assert 1 / ours[0] == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    ("rate", "traffic"),
    [(0.2, [100, 100]), (0.001, [100, 100]), (0.5, [1, 1]), (0.01, [5, 500]), (0.05, [200] * 4)],
)
def test_equal_arms_seldom_get_a_winner_in_a_thousand_looks(rate, traffic):
    looks, _ = first_calls([rate] * len(traffic), traffic, runs=400)
    assert np.isfinite(looks).mean() <= 0.05


def test_a_real_lift_is_found():
    _, winners = first_calls([0.1, 0.11], [100, 100], runs=100)
    assert (winners == 1).mean() >= 0.95


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(counts, min_size=4, max_size=4))
def test_the_evidence_is_finite_and_favours_no_side(table):
    s1, f1, s2, f2 = np.array(table)[:, None]
    evidence = p_of(s1, f1, s2, f2)
    assert 0 <= evidence <= 1
    assert evidence == pytest.approx(p_of(s2, f2, s1, f1), rel=1e-6, abs=1e-6)
    assert evidence == pytest.approx(p_of(f1, s1, f2, s2), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-4, 1e-16])
def test_the_threshold_is_where_the_p_value_reaches_alpha(alpha):
    information = np.geomspace(1e-3, 1e16, 40)
    assert p_value(threshold(information, alpha), information) == pytest.approx(alpha, 1e-7, 0)
    assert threshold(floats(0), alpha) == np.inf


def test_the_growth_needed_is_just_enough():
    table = np.array([[500.0], [9500], [540], [9460]])
    contrast = TwoRates(*table)
    [growth] = growth_needed(contrast.deviance, contrast.information, 0.05)
    assert p_of(*table * growth) <= 0.05 < p_of(*table * growth * 0.97)


def test_the_split_check_is_pearsons():
    trials, shares = floats(480, 260, 260), special.softmax(floats(1, 0, 0))
    chi2, p, warn = check_split(trials, shares)
    assert (chi2, p) == pytest.approx(tuple(stats.chisquare(trials, 1000 * shares)))
    assert warn


@pytest.mark.parametrize("trials", [(0, 0), (0, 1), (990, 10)])
def test_no_warning_without_cause(trials):
    assert not check_split(floats(*trials), floats(0.99, 0.01))[2]
