import pytest
from pytest import approx
from scipy import stats

from streamer import BadRequest


def test_ten_flips(beliefs):
    for flip in (0, 0, 1, 1, 0, 0, 1, 0, 0, 1):
        beliefs.observe("m", success=flip)
    b = beliefs.belief("m")
    assert (b.alpha, b.beta, b.observations) == (5, 7, 10)
    assert b.mle["success"] == b.map["success"] == 0.4
    assert b.predictive["success"] == 5 / 12
    assert b.interval["success"] == approx((0.16748809, 0.69209528), abs=1e-8)


def test_a_prior_tempers_four_successes(beliefs):
    beliefs.define("m", kind="coin", prior=[10, 10])
    beliefs.observe("m", "b", successes=4, trials=4)
    b = beliefs.belief("m", "b")
    assert (b.predictive["success"], b.map["success"], b.mle["success"]) == (14 / 24, 13 / 22, 1)
    assert b.interval["success"] == approx((0.38541896, 0.7680858), abs=1e-8)
    assert b.interval["failure"] == approx((1 - 0.7680858, 1 - 0.38541896), abs=1e-8)
    narrow = beliefs.belief("m", "b", level=0.5, prior="uniform")
    assert narrow.interval["success"] == approx(stats.beta(5, 1).interval(0.5))


def test_declared_categories_that_were_never_seen_take_part(beliefs):
    beliefs.define("m", categories=["a", "b", "c"])
    beliefs.observe("m", counts={"a": 3, "b": 1})
    b = beliefs.belief("m")
    assert b.predictive == {"a": 4 / 7, "b": 2 / 7, "c": 1 / 7}
    assert b.map == {"a": 3 / 4, "b": 1 / 4, "c": 0}
    assert b.alpha is None


def test_an_open_model_has_the_categories_of_all_its_keys(beliefs):
    beliefs.observe("m", "other", counts={"404": 1, "500": 1})
    beliefs.observe("m", "k", counts={"200": 3})
    assert beliefs.belief("m", "k").predictive["500"] == 1 / 6


@pytest.mark.parametrize(
    ("prior", "trials", "mode"),
    [(0.5, 3, 0), (0.5, 0, None), (1, 0, None), ([1, 0.5], 0, 1), ([3, 2], 0, 2 / 3)],
)
def test_the_map_at_the_edges(beliefs, prior, trials, mode):
    beliefs.define("m", kind="coin", prior=prior)
    beliefs.observe("m", successes=0, trials=trials)
    b = beliefs.belief("m")
    assert (b.map and b.map["success"]) == mode
    assert (b.mle is None) == (trials == 0)


def test_an_open_model_with_no_category_or_one(beliefs):
    beliefs.define("m", kind="category")
    empty = beliefs.belief("m")
    assert (empty.predictive, empty.map, empty.mle) == ({}, None, None)
    beliefs.observe("m", category="only")
    assert beliefs.belief("m").interval == {"only": (1, 1)}


@pytest.mark.parametrize("declared", [False, True])
def test_past_a_thousand_categories_the_likeliest_are_listed(beliefs, declared):
    counts = {f"w{i:04}": 1 + i // 700 for i in range(1500)}
    if declared:
        beliefs.define("m", categories=[*counts, "elsewhere"])
    beliefs.observe("m", "k", counts=counts)
    beliefs.observe("m", "other", category="elsewhere")
    b = beliefs.belief("m", "k")
    assert list(b.predictive) == sorted(counts, key=lambda w: (-counts[w], w))[:1000]
    assert b.predictive["w1499"] == 4 / (2400 + 1501)
    assert (b.rest.categories, b.rest.counts) == (501, 500)
    assert sum(b.predictive.values()) + b.rest.predictive == approx(1)
    assert b.interval["w1499"] == approx(stats.beta(4, 3897).interval(0.95))
    assert beliefs.belief("m", "other").predictive["elsewhere"] == 2 / 1502


def test_the_busiest_keys_come_first(beliefs):
    for key, trials in {"a": 1, "b": 5, "c": 5, "d": 3}.items():
        beliefs.observe("m", key, successes=1, trials=trials)
    answer = beliefs.busiest("m", limit=3)
    assert ([b.key for b in answer.keys], answer.total) == (["b", "c", "d"], 4)


@pytest.mark.parametrize("options", [{"level": 1}, {"level": float("nan")}, {"levle": 0.9}])
def test_a_bad_option_is_refused(beliefs, options):
    beliefs.observe("m", success=True)
    with pytest.raises(BadRequest, match="level"):
        beliefs.belief("m", **options)
