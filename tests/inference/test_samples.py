"""Means, quantiles and tails from histograms, against NumPy and SciPy on the amounts themselves."""

import numpy as np
import pytest
from scipy import stats

from streamer.core.amounts import Scale
from streamer.inference.buckets import units_of
from streamer.inference.histograms import Histograms
from streamer.inference.order_statistics import (
    _rank,
    counted_above,
    quantile_values,
    quantiles_of,
)
from streamer.inference.samples import Samples
from streamer.inference.statistic import draw, estimate

pytestmark = pytest.mark.filterwarnings("error")


def histograms(*groups, digits=2):
    scale = Scale(-6, digits)
    labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    units = units_of(np.concatenate(groups).astype(float), scale)
    return Histograms.of_units(scale, units, labels, len(groups))


def samples(*groups, digits=2):
    return Samples.of(histograms(*groups, digits=digits))


def test_moments_come_from_the_exact_sums():
    found = samples([1e9 + 1, 1e9 + 2, 1e9 + 3], [0.1] * 10, [], [-4])
    assert found.mean.tolist() == [1e9 + 2, 0.1, 0, -4]
    assert found.variance.tolist() == [1, 0, 0, 0]
    assert found.sums.tolist() == [3e9 + 6, 1, 0, -4]


@pytest.mark.parametrize("q", [0.001, 0.25, 0.5, 0.9, 0.99, 0.999])
def test_quantiles_are_exact_where_a_bucket_holds_one_value(q):
    rng = np.random.default_rng(0)
    groups = [rng.integers(-999, 1_000, n) for n in (1, 2, 3, 10, 100, 1_000)]
    expected = [np.quantile(group, q, method="inverted_cdf") for group in groups]
    assert quantile_values(samples(*groups, digits=3), q).tolist() == expected


@pytest.mark.parametrize("q", [0.1, 0.5, 0.99])
def test_a_quantiles_interval_is_scipys_or_reaches_to_the_edges_of_its_buckets(q):
    amounts = np.random.default_rng(1).integers(-999, 1_000, 2_000)
    low, high = stats.quantile_test(amounts, p=q).confidence_interval(0.95)
    fine, coarse = (quantiles_of(samples(amounts, digits=d), q, 0.95) for d in (3, 2))
    assert (fine.low[0], fine.high[0]) == (low, high)
    assert low - 10 < coarse.low[0] <= low and high <= coarse.high[0] < high + 10


@pytest.mark.parametrize("tail", [0.25, 0.025, 0.0005, 1e-6])
@pytest.mark.parametrize("q", [0.001, 0.01, 0.5, 0.9, 0.999])
def test_ranks_are_the_binomials(q, tail):
    n = np.unique(np.geomspace(3, 1e9, 60).round())
    assert _rank(n, q, tail).tolist() == stats.binom.ppf(tail * (1 + 1e-12), n, q).tolist()


def test_weighted_moments_are_numpys():
    rng = np.random.default_rng(2)
    groups, weights = [rng.normal(m, 1, 50).round(3) for m in (1, 5, 9)], np.array([0.25, 0.5, 1])
    found = Samples.weighted(histograms(*groups), weights * 1e-200, np.zeros(3, int), 2)
    amounts, w = np.concatenate(groups), weights.repeat(50)
    assert found.mean == pytest.approx([np.average(amounts, weights=w), 0])
    assert found.variance == pytest.approx([float(np.cov(amounts, aweights=w)), 0])
    assert found.effective == pytest.approx([w.sum() ** 2 / (w @ w), 0])
    assert found.observations * 1e200 == pytest.approx([w.sum(), 0])
    median = np.quantile(amounts, 0.5, weights=w, method="inverted_cdf")
    assert quantile_values(found, 0.5)[0] == pytest.approx(median, abs=0.1)


@pytest.mark.parametrize("quantile", [None, 0.99])
def test_an_old_outlier_stops_widening_the_interval(quantile):
    both = histograms([1e6], np.arange(100))
    old = Samples.weighted(both, np.array([2.0**-40, 1]), np.zeros(2, int), 1)
    assert np.ravel(estimate(old, quantile, 0.95)) == pytest.approx(
        np.ravel(estimate(samples(np.arange(100)), quantile, 0.95)), rel=0.02
    )
    assert draw(old, quantile, 100, np.random.default_rng(0)).max() < 200


def test_a_means_interval_is_that_of_a_bootstrap_with_a_phantom():
    rng = np.random.default_rng(3)
    amounts = rng.lognormal(0, 1.5, 200).round(6)
    phantom = amounts.mean() + 2 * (amounts.max() - amounts.mean())
    means = rng.dirichlet(np.ones(201), 20_000) @ np.append(amounts, phantom)
    high = estimate(samples(amounts), None, 0.95).high[0]
    assert high == pytest.approx(np.quantile(means, 0.975), rel=0.02)


@pytest.mark.parametrize("quantile", [None, 0.5, 0.9])
def test_intervals_cover_on_a_heavy_tail(quantile):
    groups = np.random.default_rng(4).lognormal(0, 2, (300, 300))
    truth = np.exp(2 if quantile is None else 2 * stats.norm.ppf(quantile))
    found = estimate(samples(*groups), quantile, 0.95)
    assert np.mean((found.low <= truth) & (truth <= found.high)) >= 0.92


@pytest.mark.parametrize("quantile", [None, 0.5, 0.9])
def test_draws_agree_with_the_interval(quantile):
    rng = np.random.default_rng(5)
    some = samples(rng.lognormal(0, 1, 500), rng.normal(-3, 1, 500), digits=3)
    found, draws = estimate(some, quantile, 0.95), draw(some, quantile, 10_000, rng)
    inside = ((found.low <= draws) & (draws <= found.high)).mean(axis=0)
    assert inside == pytest.approx(0.96, abs=0.02)


@pytest.mark.parametrize("quantile", [None, 0.5, 0.99])
def test_tiny_samples_have_finite_draws_and_room_once_they_share_phantoms(quantile):
    some, rng = samples([], [0], [0, 0, 0], [5, 9], []), np.random.default_rng(6)
    assert np.isfinite(draw(some, quantile, 100, rng)).all()
    assert (draw(some.sharing_phantoms(), quantile, 100, rng).std(axis=0) > 0).all()
    assert np.isfinite(estimate(some, quantile, 0.95).low).tolist() == [0, 0, 1, 1, 0]
    assert draw(samples([]), quantile, 1, rng).tolist() == [[0]]


def test_counts_above_are_sure_unless_a_bucket_is_cut():
    some = samples(np.arange(-300, 300))
    for x, expected in {
        14: [285] * 3,
        14.5: [285] * 3,
        194: [105, 100, 110],
        1e300: [0] * 3,
    }.items():
        assert np.ravel(counted_above(some, x)).tolist() == expected


def test_taking_some():
    groups = [1, 2, 300], [], [7, 7]
    taken, expected = samples(*groups).take(np.array([2, 1, 0, 2])), samples(*groups[::-1], [7, 7])
    assert all(np.array_equal(getattr(taken, f), column) for f, column in vars(expected).items())
