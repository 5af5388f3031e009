import numpy as np
import pytest
from scipy import special, stats

from streamer.inference.draws import beta_log_odds, dirichlet


@pytest.mark.parametrize("a", [[1e-4] * 4, [1e-9, 1e-9], [1e-9, 9e15], [1e12, 1e12, 0.5], [3.0]])
def test_draws_are_distributions(a):
    draws = dirichlet(np.array(a), 2000, np.random.default_rng(1))
    assert (draws >= 0).all()
    np.testing.assert_allclose(draws.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_allclose(draws.mean(axis=0), np.array(a) / sum(a), atol=0.04)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (5, 7), (0.1, 30), (1e11, 1e13)])
def test_draws_follow_the_beta_distribution(a, b):
    rng = np.random.default_rng(2)
    marginal = dirichlet(np.array([a, b / 2, b / 2]), 2000, rng)[:, 0]
    direct = special.expit(beta_log_odds(np.array([a]), np.array([b]), 2000, rng)[:, 0])
    assert stats.kstest(marginal, stats.beta(a, b).cdf).pvalue > 0.001
    assert stats.kstest(direct, stats.beta(a, b).cdf).pvalue > 0.001


def test_equal_arms_with_tiny_priors_do_not_tie():
    tiny = np.full(4, 1e-9)
    best = beta_log_odds(tiny, tiny, 4000, np.random.default_rng(3)).argmax(axis=1)
    np.testing.assert_allclose(np.bincount(best) / 4000, 0.25, atol=0.03)
