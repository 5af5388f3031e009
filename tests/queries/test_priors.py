"""Priors that follow the counts, and the warning that the plain one has decided an answer."""

import math

import numpy as np
import pytest
from pytest import approx

from streamer import BadRequest, Observation
from streamer.inference.prior_effects import is_swamped, misplaced
from streamer.queries.belief import plain_beliefs
from tests.support.decisions import column, fill

ASKED = {
    "belief": {"key": "steady"},
    "busiest": {},
    "history": {"key": "steady"},
    "table": {},
    "classify": {"given": ["ok"]},
    "score": {},
    "top": {"category": "ok"},
    "compare": {"category": "ok"},
    "choose": {"category": "ok"},
    "drift": {"key": "steady"},
}


def crowd(beliefs, width=500):
    """One key with 99 of 100, and another that brings many new categories."""
    beliefs.define("m", kind="category", step="1d")
    fill(beliefs, steady={"ok": 99, "slow": 1}, noisy={f"c{n}": 1 for n in range(width)})


def of_prior(answer):
    return [warning for warning in answer.warnings if "--prior fitted" in warning]


@pytest.mark.parametrize("width", [500, 1_500])
def test_new_categories_under_another_key_are_warned_of_and_mended(beliefs, width):
    crowd(beliefs, width)
    assert beliefs.belief("m", "steady").predictive["ok"] == approx(100 / (102 + width))
    for name, fields in ASKED.items():
        [warning] = of_prior(beliefs.ask(name, model="m", **fields))
        assert f"as {width + 2:,} observations" in warning and "99 of 100" in warning, name
        for prior in (1, "fitted", "total:1"):
            assert not of_prior(beliefs.ask(name, model="m", prior=prior, **fields)), name
    assert of_prior(beliefs.score("m", [{"key": "steady", "category": "ok"}]))
    assert beliefs.belief("m", "steady", prior="fitted").predictive["ok"] > 0.9
    expected = (99 + 2 / (width + 3)) / 102
    assert beliefs.belief("m", "steady", prior="total:2").predictive["ok"] == approx(expected)
    assert beliefs.top("m", category="ok", prior="total:2").keys[0].predictive == approx(expected)


def test_keys_that_are_looked_up_together_keep_their_own_warnings(beliefs):
    crowd(beliefs)
    beliefs.flush()
    found = plain_beliefs(
        beliefs.store, beliefs.store.read("m", "steady"), ["steady", "noisy"], 0.95
    )
    assert [len(belief.warnings) for belief in found] == [1, 0]


def test_a_total_weight_keeps_a_share_for_unseen_outcomes(beliefs):
    fill(beliefs, k={"a": 6, "b": 1, "c": 1})
    belief = beliefs.belief("m", "k", prior="total:2")
    assert belief.predictive == approx({"a": 0.65, "b": 0.15, "c": 0.15, "(unseen)": 0.05})
    joined = beliefs.belief("m", "k", prior="total:2", category="b,c")
    assert joined.predictive == approx({"a": 0.65, "b,c": 0.3, "(unseen)": 0.05})
    events = [{"key": "k", "category": name} for name in "axy"]
    score = beliefs.score("m", events, prior="total:2")
    assert (score.observations, score.log_loss) == (3, approx(-math.log(0.65 * 0.05**2) / 3))
    fill(beliefs, k={"(unseen)": 1})
    assert beliefs.belief("m", "k", prior="total:2").counts["((unseen))"] == 0
    fill(beliefs, "coin", k=(1, 2))
    assert beliefs.belief("coin", "k", prior="Total: 3").prior == {"success": 1.5, "failure": 1.5}


@pytest.mark.parametrize("mirrored", [False, True])
def test_no_successes_in_five_above_a_thousand_in_a_million(beliefs, mirrored):
    results = {"few": (0, 5), "many": (1_000, 1_000_000)}
    fill(beliefs, **{key: (n - s if mirrored else s, n) for key, (s, n) in results.items()})
    order = {"by": "upper", "order": "asc"} if mirrored else {}
    top = beliefs.top("m", limit=1, **order)
    assert column(top, "key") == ["few"]
    assert f'"few" ({5 * mirrored} of 5) a {"lower" if mirrored else "higher"}' in top.warnings[0]
    assert of_prior(beliefs.compare("m")) == top.warnings
    assert beliefs.choose("m", lower_is_better=mirrored).warnings == top.warnings
    assert beliefs.choose("m", lower_is_better=not mirrored).warnings == []
    assert beliefs.choose("m", ["many", "untried"], lower_is_better=mirrored).warnings == []
    assert column(beliefs.top("m", prior="fitted", **order), "key") == ["many", "few"]
    others = [{"by": "count"}, {"by": "upper"}, order | {"offset": 1}, order | {"prior": 1}]
    assert [beliefs.top("m", **options).warnings for options in others] == [[]] * 4
    beliefs.define("m", prior=[1, 1.5])
    assert beliefs.top("m", **order).warnings == []


def test_fitted_is_what_fit_prior_gives(beliefs):
    rng = np.random.default_rng(0)
    beliefs.define("m", kind="category", dimensions=["key", "half"])
    rows = (rng.multinomial(40, rng.dirichlet([1, 3, 9])).tolist() for _ in range(60))
    named = (dict(zip("abc", row, strict=True)) for row in rows)
    beliefs.write([[Observation("m", f"{i}/{i % 2}", counts=row) for i, row in enumerate(named)]])
    for name, fields in [
        ("table", {}),
        ("score", {"only": "half=1"}),
        ("top", {"category": "a"}),
        ("choose", {"category": "a,b", "seed": 1}),
    ]:
        shared = {field: fields[field] for field in fields.keys() - {"seed"}}
        prior = beliefs.fit_prior("m", **shared).prior
        found = beliefs.ask(name, model="m", prior="fitted", **fields)
        assert found == beliefs.ask(name, model="m", prior=prior, **fields)


@pytest.mark.parametrize(
    ("results", "prior", "why"),
    [
        ({}, [1, 1], "no observations"),
        ({"a": (1, 4)}, [0.5, 1.5], "at least two keys"),
        ({"a": (10, 100), "b": (30, 300)}, [0.5, 4.5], "differ too little"),
        ({"a": (0, 4), "b": (0, 5)}, [0.5, 9], "the same outcome"),
    ],
)
def test_where_nothing_fits_the_answer_says_what_it_used(beliefs, results, prior, why):
    beliefs.define("m", kind="coin")
    fill(beliefs, **results)
    belief = beliefs.belief("m", "a", prior="fitted")
    assert list(belief.prior.values()) == approx(prior)
    assert why in belief.warnings[0]


def test_among_alike_keys_a_word_that_one_lacks_does_not_rule_it_out(beliefs):
    common = {"the": 300, "a": 200}
    fill(beliefs, ham=common | {"x": 1, "y": 1}, spam=common | {"z": 1, "w": 1})
    answer = beliefs.classify("m", ["x"], prior="fitted")
    assert "differ too little" in answer.warnings[0]
    assert column(answer, "probability") == approx([1.5 / 2, 0.5 / 2])


@pytest.mark.parametrize("prior", ["total:", "total:0", "total:nan", "total:1,2", "fited"])
def test_a_slip_is_refused(beliefs, prior):
    fill(beliefs, k=(1, 2))
    with pytest.raises(BadRequest, match="prior"):
        beliefs.belief("m", prior=prior)


def test_a_definition_takes_neither(beliefs):
    for prior in ("fitted", "total:2"):
        with pytest.raises(BadRequest, match="a prior for questions"):
            beliefs.define("m", kind="coin", prior=prior)


def test_rates_that_the_uniform_prior_describes_are_seldom_warned_of():
    rng = np.random.default_rng(0)
    for width in (3, 6, 20, 100, 1_000):
        for n in (5, 10, 30, 300):
            counts = rng.multinomial(n, rng.dirichlet(np.ones(width), 500))
            assert is_swamped(counts.max(axis=1), n, 1, width).mean() <= 0.02
    warned = 0
    for _ in range(200):
        trials = rng.integers(1, 10 ** rng.integers(1, 5, 100))
        hits = rng.binomial(trials, rng.uniform(size=100))
        predictive = (hits + 1) / (trials + 2)
        first = np.argsort(-predictive)[:20].tolist()
        warned += bool(misplaced(hits, trials, predictive, first, 0, list(map(str, range(100)))))
    assert warned <= 4
