import math

import msgspec
import numpy as np
import pytest
from scipy import stats

from streamer import BadRequest, Conflict

DEEPER = {
    "hdi",
    "above",
    "next",
    "next_counts",
    "log_likelihood",
    "log_evidence",
    "density",
    "draws",
}
EVERYTHING = {"hdi": True, "above": 0.5, "next": 2, "evidence": True, "density": 11, "draws": 3}


def test_fields_are_absent_unless_asked_for(beliefs):
    beliefs.define("m", kind="coin")
    assert not DEEPER & msgspec.to_builtins(beliefs.belief("m")).keys()
    asked = beliefs.belief("m", next_counts="success=1", **EVERYTHING)
    assert msgspec.to_builtins(asked).keys() >= DEEPER
    assert (asked.hdi["success"], asked.log_evidence, asked.log_likelihood) == (None, 0, 0)


def test_ten_flips(beliefs):
    beliefs.observe("m", successes=4, trials=10)
    found, beta = beliefs.belief("m", hdi=True, above=0.5, evidence=True), stats.beta(5, 7)
    assert found.log_likelihood == pytest.approx(-6.7301167)
    assert math.exp(found.log_evidence) == pytest.approx(1 / 2310)
    assert found.above.probability == pytest.approx(beta.sf(0.5))
    low, high = found.hdi["success"]
    assert (beta.pdf(low), beta.cdf(high) - beta.cdf(low)) == pytest.approx((beta.pdf(high), 0.95))
    assert found.hdi["failure"] == pytest.approx((1 - high, 1 - low))
    assert beliefs.belief("m", above=0, category="failure").above.probability == 1


def test_the_next_two_and_the_curves(beliefs):
    beliefs.observe("m", successes=4, trials=4)
    found = beliefs.belief("m", prior="10,10", next=2, density=11)
    assert found.next.probabilities == pytest.approx([11 / 60, 28 / 60, 21 / 60])
    curves, x = found.density, np.linspace(0, 1, 11)
    expected = [x, stats.beta.pdf(x, 10, 10), 5 * x**4, stats.beta.pdf(x, 14, 10)]
    np.testing.assert_allclose(
        [curves.x, curves.prior, curves.likelihood, curves.posterior], expected
    )


def test_three_categories(beliefs):
    beliefs.define("m", categories=["a", "b", "c"])
    beliefs.observe("m", counts={"a": 3, "b": 1})
    found = beliefs.belief(
        "m", evidence=True, next_counts={"a": 1, "b": 1}, above=0.2, category="c"
    )
    assert math.exp(found.log_evidence) == pytest.approx(1 / 60)
    assert found.next_counts.probability == pytest.approx(2 / 7)
    assert found.above.probability == pytest.approx(0.8**6)


def test_draws_are_seeded_and_sum_to_one_under_a_tiny_prior(beliefs):
    beliefs.define("m", categories=list("abcd"), prior=1e-4)
    draws = [beliefs.belief("m", draws=50, seed=seed).draws for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    np.testing.assert_allclose(np.sum(list(draws[0].values()), axis=0), 1)


def test_a_vocabulary_too_large_to_list(beliefs):
    beliefs.observe("m", "all", counts={f"w{n}": 1 for n in range(1500)})
    beliefs.observe("m", "few", counts={"w1": 3})
    found = beliefs.belief("m", "few", category="w7", next_counts="w1=1,w8=1,w9=1", **EVERYTHING)
    assert found.next.probabilities == pytest.approx(stats.betabinom(2, 1, 1502).pmf(range(3)))
    assert found.next_counts.probability == pytest.approx(6 * 4 / (1503 * 1504 * 1505))
    assert math.exp(found.log_evidence) == pytest.approx(6 / (1500 * 1501 * 1502))
    assert found.hdi.keys() == found.draws.keys() == found.predictive.keys()
    with pytest.raises(BadRequest, match="at most 999 draws"):
        beliefs.belief("m", "all", draws=1000)


def test_an_open_model_with_no_outcome_or_one(beliefs):
    beliefs.define("m", kind="category")
    empty = beliefs.belief("m", hdi=True, draws=2, evidence=True)
    assert (empty.hdi, empty.draws, empty.log_evidence) == ({}, {}, 0)
    beliefs.observe("m", category="a")
    only = beliefs.belief("m", hdi=True, draws=2, next_counts="a=5")
    assert (only.hdi, only.draws, only.next_counts.probability) == ({"a": (1, 1)}, {"a": [1, 1]}, 1)
    with pytest.raises(Conflict, match="only outcome"):
        beliefs.belief("m", density=5, category="a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"above": 0.5}, "--category"),
        ({"above": 5, "category": "a"}, "above"),
        ({"above": math.nan, "category": "a"}, "above"),
        ({"category": "z"}, 'no outcome "z"'),
        ({"next_counts": "z=1"}, 'no outcome "z"'),
        ({"next_counts": "a=0.5"}, "whole number"),
        ({"next_counts": "a=0"}, "between 1 and"),
        ({"next_counts": "a=1e9"}, "between 1 and"),
        ({"density": 10**6, "category": "a"}, "density"),
    ],
)
def test_bad_options_are_refused(beliefs, options, message):
    beliefs.observe("m", counts={"a": 1, "b": 1})
    with pytest.raises(BadRequest, match=message):
        beliefs.belief("m", **options)
