import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from scipy import integrate, special, stats

from streamer.inference.best import best_and_loss
from tests.support.betas import arms, floats


def uniform_prior(*results):
    successes, trials = np.array(results, dtype=float).T
    return successes + 1, trials - successes + 1


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(1, 1), (0, 1)], [5 / 6, 1 / 6]),
        ([(2, 2), (0, 2)], [0.95, 0.05]),
        ([(10, 100), (15, 100), (20, 100)], [0.01468189, 0.17485843, 0.81045967]),
        ([(0, 1), (461, 1172)], [0.36801334, 0.63198666]),
        ([(8502, 44700), (8279, 45489)], [0.99922266, 0.00077734]),
        ([(20034, 44700), (20119, 45489)], [0.96279397, 0.03720603]),
    ],
)
def test_reference_values(results, expected):
    assert best_and_loss(*uniform_prior(*results))[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e3, 1e9, 1e14])
@pytest.mark.parametrize("keys", [2, 100])
def test_power_laws_have_a_closed_form(scale, keys):
    """The highest of several Beta(a, 1) is Beta(Σa, 1), and each is it in proportion to its a."""
    a = scale * np.random.default_rng(0).uniform(1, 10, keys)
    p_best, loss = best_and_loss(a, np.ones(keys))
    assert p_best == pytest.approx(a / a.sum(), abs=1e-9)
    assert loss == pytest.approx(1 / (a + 1) - 1 / (a.sum() + 1), rel=1e-8, abs=1e-13)


@pytest.mark.parametrize(
    "case", [(3, 1e9, 5, 2e9), (40, 1e-9, 7, 1e-9), (2, 0.5, 1e9, 1e8), (300, 1e15, 280.5, 1e15)]
)
@mpmath.workdps(40)
def test_two_keys_agree_with_the_exact_sum(case):
    a1, b1, a0, b0 = map(mpmath.mpf, case)
    exact = sum(
        mpmath.beta(a0 + i, b0 + b1) / ((b1 + i) * mpmath.beta(1 + i, b1) * mpmath.beta(a0, b0))
        for i in range(case[0])
    )
    p_best, _ = best_and_loss(floats(a1, a0), floats(b1, b0))
    assert p_best[0] == pytest.approx(float(exact), abs=1e-9)


@pytest.mark.parametrize("keys", [3, 100])
@pytest.mark.parametrize("most", [10, 10**4, 10**9])
def test_close_races_agree_with_scipy(keys, most):
    rng = np.random.default_rng(keys)
    trials = rng.integers(most // 10, most, keys)
    a, b = uniform_prior(*zip(rng.binomial(trials, 0.2), trials, strict=True))
    x = np.linspace(stats.beta.ppf(1e-13, a, b).max(), stats.beta.isf(1e-13, a, b).max(), 1501)
    below = special.betainc(a, b, x[:, None])
    density = stats.beta.pdf(x[:, None], a, b) * below.prod(axis=1, keepdims=True) / below
    highest = x[-1] - integrate.simpson(below.prod(axis=1), x=x)

    p_best, loss = best_and_loss(a, b)
    assert p_best == pytest.approx(integrate.simpson(density, x=x, axis=0), abs=1e-8)
    assert loss == pytest.approx(highest - a / (a + b), abs=1e-9)


def test_a_hopeless_key_loses_the_gap_between_the_rates():
    p_best, loss = best_and_loss(floats(1e8, 3e8), floats(9e8, 7e8))
    assert p_best.tolist() == [0, 1]
    assert loss == pytest.approx([0.2, 0], abs=1e-12)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(arms())
def test_any_beliefs_give_a_coherent_answer(betas):
    a, b = betas
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        p_best, loss = best_and_loss(a, b)
    assert (p_best >= 0).all()
    assert (loss >= 0).all() and (loss <= 1 - p_best + 1e-8).all()
    assert np.ptp(loss + a / (a + b)) < 1e-9  # each is E[max]
    # x·Beta(a, b) is its mean times Beta(a + 1, b), so E[max] also follows from the chances.
    raised = [best_and_loss(a + more, b)[0] @ more for more in np.eye(len(a))]
    assert a / (a + b) @ raised == pytest.approx(loss[0] + a[0] / (a[0] + b[0]), abs=1e-7)
    # Of two keys, the chance of being highest is the other's chance of being lowest.
    highest, lowest = best_and_loss(a[:2], b[:2])[0], best_and_loss(b[:2], a[:2])[0]
    assert highest == pytest.approx(lowest[::-1], abs=1e-7)
