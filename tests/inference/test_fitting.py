import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

from streamer.inference.evidence import log_evidence, log_likelihood
from streamer.inference.fitting import fit_prior
from tests.support.betas import counts


def fit(table):
    table = np.array(table, dtype=float)
    keys, outcomes = np.nonzero(table)
    return fit_prior(keys, outcomes, table[keys, outcomes])


@pytest.mark.parametrize("truth", [(3, 40), (0.05, 0.02), (400, 300), (0.3, 1, 2, 9)])
def test_it_finds_the_peak_that_a_general_optimiser_does(truth):
    rng = np.random.default_rng(1)
    table = rng.multinomial(rng.integers(1, 500, 150), rng.dirichlet(truth, 150))

    def cost(logs):
        return -stats.dirichlet_multinomial.logpmf(table, np.exp(logs), table.sum(axis=1)).sum()

    expected = optimize.minimize(cost, np.log(truth), jac="3-point")
    found = fit(table)
    assert found.prior == pytest.approx(np.exp(expected.x), rel=1e-4)
    pooled = table.sum(axis=0) / table.sum()
    shared = stats.multinomial.logpmf(table, table.sum(axis=1), pooled).sum()
    assert found.gain == pytest.approx(-expected.fun - shared)


def test_huge_counts_give_the_beta_fit_of_the_rates():
    rates = np.random.default_rng(2).beta(2, 5, 50)
    expected = stats.beta.fit(rates, floc=0, fscale=1)[:2]
    assert fit(np.stack([rates, 1 - rates], axis=1) * 1e14).prior == pytest.approx(expected, 1e-5)


def test_the_higher_of_two_peaks_is_found():
    """Two busy keys nearly agree, which makes a peak at a strong prior; the quiet ones do not."""
    for quiet, strong in ((2, True), (30, False)):
        table = np.array([[501_000, 499_000], [499_000, 501_000]] + [[4, 0], [0, 4]] * quiet)
        strengths = np.logspace(-2, 8, 2001)
        a = strengths[:, None]
        curve = (special.betaln(a + table[:, 0], a + table[:, 1]) - special.betaln(a, a)).sum(
            axis=1
        )
        assert fit(table).prior == pytest.approx([strengths[curve.argmax()]] * 2, rel=0.05)
        assert (strengths[curve.argmax()] > 1000) == strong


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ([[0, 0]], "one_key"),
        ([[3, 4], [1e-30, 0]], "one_key"),
        ([[3, 0], [5, 0]], "one_outcome"),
        ([[1, 0], [0, 1], [1, 0]], "one_observation"),
        ([[3, 0], [0, 5], [1, 0]], "too_far"),
        ([[50, 50], [51, 49], [49, 51]], "too_close"),
        ([[1, 1], [1, 1], [1, 0]], "too_close"),
        ([[2e14, 6e14], [1e14, 3e14]], "too_close"),
    ],
)
def test_it_says_why_there_is_no_fit(table, reason):
    assert fit(table) == reason


def test_an_outcome_that_no_key_has_had_gets_nothing():
    assert fit([[9, 0, 1], [1, 0, 9]]).prior == pytest.approx(
        np.insert(fit([[9, 1], [1, 9]]).prior, 1, 0)
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(counts, counts), min_size=2, max_size=5))
def test_any_fit_beats_its_neighbours_and_a_shared_rate(rows):
    table = np.array(rows)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        found = fit(table)
    if isinstance(found, str):
        return
    peak = log_evidence(found.prior, table).sum()
    slack = 1e-9 + 1e-13 * abs(peak)
    assert peak > log_likelihood(table.sum(axis=0)) - slack
    for nudge in ([1.05, 1], [1, 1.05], [1.05, 1.05]):
        for prior in (found.prior * nudge, found.prior / nudge):
            assert log_evidence(prior, table).sum() <= peak + slack
