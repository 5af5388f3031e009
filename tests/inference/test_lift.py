import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special

from streamer.inference.lift import lift_intervals
from tests.support.betas import arms, floats


def ratio_below(a, b, ratio):
    """P(second / first ≤ ratio), by adaptive quadrature over the first's quantiles."""

    def integrand(u):
        return special.betainc(a[1], b[1], min(ratio * special.betaincinv(a[0], b[0], u), 1))

    corner = special.betainc(a[0], b[0], min(1 / ratio, 1))
    points = [0.001, 0.02, 0.03, 0.97, 0.98, 0.999, corner]
    return integrate.quad(integrand, 0, 1, points=points, epsabs=1e-7, limit=200)[0]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((2, 1), (1, 2)),
        ((0.5, 0.5), (0.5, 0.5)),
        ((11, 16), (91, 86)),
        ((10.5, 900.5), (0.5, 100.5)),
        ((1, 1e6), (5, 1e7)),
        ((1e6, 3), (1e7, 20)),
        ((499, 600), (5000, 5000)),
        ((500, 50_000), (500, 40_000)),
        ((8503, 8280), (36199, 37211)),
        ((1e6, 1e6), (500, 700)),
    ],
)
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_each_tail_holds_what_it_should(a, b, level):
    [(low, high)] = lift_intervals(floats(*a), floats(*b), level)
    assert ratio_below(a, b, 1 + low) == pytest.approx((1 - level) / 2, abs=1e-5)
    assert ratio_below(a, b, 1 + high) == pytest.approx((1 + level) / 2, abs=1e-5)


def test_every_key_is_set_against_the_first():
    """The ratio of a uniform rate to a Beta(2, 1) is under r with probability 2r/3, up to r = 1."""
    lifts = lift_intervals(floats(2, 1, 2, 1), floats(1, 1, 1, 1), 0.9)
    assert lifts[0][0] == lifts[2][0] == pytest.approx(0.075 - 1)
    assert lifts[1] == pytest.approx((0.1**0.5 - 1, 10**0.5 - 1))


def test_a_baseline_that_may_be_nothing_gives_no_interval():
    assert lift_intervals(floats(1e-9, 5), floats(10, 5), 0.95) == [None]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(arms(most=3), st.sampled_from([1e-6, 0.95, 1 - 1e-16]))
def test_any_beliefs_give_finite_ordered_intervals(betas, level):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        lifts = lift_intervals(*betas, level)
    assert len(lifts) == len(betas[0]) - 1
    assert all(-1 <= lift[0] <= lift[1] < np.inf for lift in lifts if lift)
