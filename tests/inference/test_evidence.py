import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamer.inference.evidence import log_evidence, log_likelihood

priors = st.floats(-9, 12).map(lambda power: 10.0**power)
counts = st.just(0.0) | st.integers(0, 50).map(float) | st.floats(-12, 15).map(lambda p: 10.0**p)


def exact(prior, seen):
    def log_beta(a):
        return sum(map(mpmath.loggamma, a)) - mpmath.loggamma(sum(a))

    with mpmath.workdps(60):
        a = [mpmath.mpf(x) for x in prior]
        return float(log_beta([x + n for x, n in zip(a, seen, strict=True)]) - log_beta(a))


@pytest.mark.parametrize(
    ("seen", "one_in"), [([4, 6], 2310), ([3, 1, 0], 60), ([0, 0], 1), ([7], 1)]
)
def test_closed_forms(seen, one_in):
    found = log_evidence(np.ones(len(seen)), np.array(seen, float))
    assert np.exp(found) == pytest.approx(1 / one_in, rel=1e-13)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(priors, counts), min_size=1, max_size=5))
@example([(1.0, 1e15), (1.0, 0.0)])
@example([(1e12, 1.0), (1e12, 0.0)])
@example([(1e12, 1e12), (1.0, 0.0), (1e-9, 0.0)])
def test_evidence_matches_mpmath_at_any_size(cells):
    prior, seen = np.array(cells).T
    assert log_evidence(prior, seen) == pytest.approx(exact(prior, seen), rel=1e-12, abs=1e-12)


def test_other_axes_broadcast():
    prior, seen = np.array([0.5, 2, 3]), np.arange(24.0).reshape(2, 4, 3)
    expected = [[exact(prior, row) for row in block] for block in seen]
    np.testing.assert_allclose(log_evidence(prior, seen), expected, rtol=1e-12)


@settings(derandomize=True, deadline=None)
@given(st.lists(counts, max_size=5))
@example([1e15, 1.0])
@example([1e15, 5e-324])
def test_likelihood_matches_mpmath(seen):
    with mpmath.workdps(60):
        expected = float(sum(n * mpmath.log(n / mpmath.fsum(seen)) for n in seen if n))
    assert log_likelihood(np.array(seen)) == pytest.approx(expected, rel=1e-12, abs=1e-300)
