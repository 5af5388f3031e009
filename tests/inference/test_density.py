import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from streamer.inference.density import above, density, grid, highest_density

priors = st.sampled_from([0.5, 1.0]) | st.floats(-9, 12).map(lambda power: 10.0**power)
counts = st.integers(0, 3).map(float) | st.floats(-3, 15.6).map(lambda power: 10.0**power)
seeded = settings(derandomize=True, deadline=None)


def hdi(a, b, level):
    return highest_density(np.array([a], float), np.array([b], float), level)[0]


def exact_density(a, b, x):
    with mpmath.workdps(60):
        a, b, x = map(mpmath.mpf, (a, b, x))
        return float(x ** (a - 1) * (1 - x) ** (b - 1) / mpmath.beta(a, b))


@seeded
@given(priors, priors, counts, counts, st.sampled_from([2, 3, 200, 10_000]))
@example(1e-9, 1e-9, 9e15, 0.0, 10_000)
@example(1e-9, 1e-9, 0.0, 9e15, 10_000)
@example(1.0, 1.0, 4e15, 4e15, 10_000)
def test_every_curve_on_the_grid_is_finite_and_right(p, q, successes, failures, points):
    a, b = p + successes, q + failures
    x = grid(a, b, points, (p, q))
    assert len(x) == points
    assert (np.diff(x) > 0).all()
    assert 0 <= x[0] < x[-1] <= 1
    for shape in [(p, q), (successes + 1, failures + 1), (a, b)]:
        curve = density(*shape, x)
        assert np.isfinite(curve).all()
        for i in (0, points // 2, -1):
            assert curve[i] == pytest.approx(exact_density(*shape, x[i]), rel=1e-5, abs=1e-300)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (5, 7), (1, 1e9), (1e9, 1), (2e8, 8e8), (1000, 1e9)])
def test_the_grid_holds_the_mass_and_resolves_the_peak(a, b):
    x = grid(a, b, 200, (1, 1))
    curve = density(a, b, x)
    assert np.trapezoid(curve, x) == pytest.approx(1, abs=1e-3)
    assert (curve > curve.max() / 10).sum() > 25


def test_jeffreys_prior_draws_as_a_u():
    curve = density(0.5, 0.5, grid(0.5, 0.5, 201, (0.5, 0.5)))
    assert curve[100] == pytest.approx(2 / np.pi)
    assert curve[0] == pytest.approx(curve[-1])
    assert 5 < curve[0] / curve[100] < 20


def test_a_far_tail_keeps_its_digits():
    assert above(1, 1000, 0.5) == pytest.approx(0.5**1000, rel=1e-10, abs=0)
    assert above(1e11, 1e13, 0.00990107) == pytest.approx(0.005, abs=0.002)


@pytest.mark.parametrize(
    ("a", "b"), [(5, 7), (2, 50), (1.2, 1.1), (900, 3), (2e8, 8e8), (999, 1e9)]
)
def test_the_highest_density_interval_is_the_shortest(a, b):
    beta = stats.beta(a, b)
    shortest = optimize.minimize_scalar(
        lambda p: beta.ppf(p + 0.9) - beta.ppf(p), bounds=(0, 0.1), options={"xatol": 1e-10}
    )
    low, high = hdi(a, b, 0.9)
    assert high - low == pytest.approx(shortest.fun, rel=1e-7)
    assert beta.cdf(high) - beta.cdf(low) == pytest.approx(0.9)
    assert beta.pdf(low) == pytest.approx(beta.pdf(high), rel=1e-6)


def test_the_highest_density_interval_at_the_edges():
    assert hdi(1, 4, 0.95) == pytest.approx((0, 1 - 0.05**0.25))
    assert hdi(4, 1, 0.95) == pytest.approx((0.05**0.25, 1))
    assert hdi(1, 0.5, 0.5) == pytest.approx((0.75, 1))
    assert hdi(1, 1, 0.95) is None
    assert hdi(3, 0, 0.95) == (1, 1)


@settings(seeded, max_examples=50)
@given(priors, priors, counts, counts, st.sampled_from([1e-6, 0.5, 0.95, 1 - 1e-12]))
def test_the_highest_density_interval_is_always_in_order(p, q, successes, failures, level):
    a, b = p + successes, q + failures
    if max(a, b) > 1:
        low, high = hdi(a, b, level)
        assert 0 <= low <= high <= 1
