import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.inference.posterior import interval
from streamer.inference.quantiles import distribution, quantile
from tests.support.betas import arms, beta_below, floats

# Each side of each change of method, and 1000, at which SciPy 1.17 goes wrong.
SIZES = [1e-9, 0.5, 2.65, 99.0, 1000.0, 3e4, 1e5, 3e5, 1e9, 1e12, 2.0**53]


def assert_is_quantile(a, b, x, p):
    """Right to nine digits of its distance from 0 or 1, or as far as a float goes."""
    slack = max(1e-9 * min(x, 1 - x), 4 * np.spacing(x), 1e-307)
    assert beta_below(a, b, x - slack) <= p * (1 + 1e-12), (a, b, x)
    assert beta_below(a, b, x + slack) >= p * (1 - 1e-12), (a, b, x)


@pytest.mark.parametrize("a", SIZES)
def test_intervals_agree_with_mpmath(a):
    low, high = interval(np.full(len(SIZES), a), floats(*SIZES), 0.95)
    for b, start, end in zip(SIZES, low, high, strict=True):
        assert_is_quantile(a, b, start, 0.025)
        assert_is_quantile(a, b, end, 0.975)


@pytest.mark.parametrize(("a", "b"), [(1e5, 1e5), (1e5, 1e12), (100, 3e4), (3e4, 100), (0.5, 1e9)])
@pytest.mark.parametrize("tail", [1e-12, 0.4999])
def test_far_tails_and_middles_agree_with_mpmath(a, b, tail):
    assert_is_quantile(a, b, quantile(floats(a), floats(b), tail)[0], tail)


@pytest.mark.parametrize("a", [1 + 1e-9, 1.001, 2 + 1e-9])
def test_far_tails_of_tiny_priors(a):
    """SciPy's own answer to some of these is NaN."""
    a, b = floats(a), floats(1e-9)
    low = quantile(a, b, 2.0**-54)[0]
    assert_is_quantile(a[0], b[0], low, 2.0**-54)
    assert quantile(b, a, 2.0**-54, upper=True)[0] == pytest.approx(1 - low, abs=1e-12)


def test_reference_intervals():
    low, high = interval(floats(5, 14, 2, 1001), floats(7, 10, 5, 4001), 0.95)
    assert low == pytest.approx([0.16748809, 0.38541896, 0.04327187, 0.18914802], abs=1e-8)
    assert high == pytest.approx([0.69209528, 0.7680858, 0.64123458, 0.21131901], abs=1e-8)


def test_one_more_success_always_raises_the_interval():
    a = np.arange(1.0, 3000)
    for b in (1e4, 3e5, 1e7, 1e9, 1e13):
        assert (np.diff(interval(a, np.full(len(a), b), 0.95)) > 0).all()


def test_the_only_outcome_is_certain():
    assert np.array_equal(interval(floats(3, 1e9), floats(0, 0), 0.95), np.ones((2, 2)))


def test_distribution_agrees_with_mpmath():
    a, b = np.array(list(itertools.product([3.0, 1e5, 1e15], repeat=2))).T
    for p in (1e-6, 0.4):
        x = quantile(a, b, p)
        expected = [float(beta_below(*case)) for case in zip(a, b, x, strict=True)]
        assert distribution(a, b)(x) == pytest.approx(expected, rel=1e-6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(arms(), st.sampled_from([1e-6, 0.5, 0.95, 1 - 1e-12]))
def test_intervals_are_finite_ordered_and_mirrored(betas, level):
    low, high = interval(*betas, level)
    assert ((low >= 0) & (low <= high) & (high <= 1)).all()
    assert 1 - interval(*betas[::-1], level)[1] == pytest.approx(low, abs=1e-9)
