import numpy as np
import pytest

import streamer
from streamer import BadRequest, Conflict
from tests.support.decisions import column, fill


def test_shares_follow_the_chance_of_being_best(beliefs):
    fill(beliefs, a=(10, 100), b=(15, 100), c=(20, 100))
    answer = beliefs.choose("m", draws=20_000, seed=1)
    assert column(answer, "key") == ["c", "b", "a"]
    assert column(answer, "share") == pytest.approx([0.81046, 0.17486, 0.01468], abs=0.01)
    assert column(answer, "chosen") == [answer.choices.count(key) for key in "cba"]
    assert answer.key == answer.choices[0]
    assert beliefs.choose("m", draws=1000, seed=1, lower_is_better=True).keys[0].key == "a"


def test_the_answer_names_the_seed_that_repeats_it(beliefs):
    fill(beliefs, b=(1, 2), a=(1, 2))
    first = beliefs.choose("m", draws=100)
    assert beliefs.choose("m", draws=100, seed=first.seed) == first
    assert beliefs.choose("m", ["a", "b"], draws=100, seed=first.seed).choices == first.choices
    assert beliefs.choose("m", draws=100).choices != first.choices


def test_an_unseen_key_takes_part_through_the_prior(beliefs):
    """A uniform rate beats a known 0.75 one time in four; a Beta(1, 1000) never does."""
    fill(beliefs, known=(750_000, 1_000_000))
    answer = beliefs.choose("m", ["new", "known"], draws=10_000, seed=0)
    assert column(answer, "share") == pytest.approx([0.75, 0.25], abs=0.02)
    doubtful = beliefs.choose("m", ["new", "known"], draws=100, seed=0, prior="1,1000")
    assert column(doubtful, "chosen") == [100, 0]


def test_a_category_in_a_window(beliefs):
    beliefs.define("m", kind="category", step="1h", keep="1d")
    fill(beliefs, time="2024-01-01T00:00:00Z", a={"x": 9000}, b={"y": 9000})
    fill(beliefs, time="2024-01-01T01:00:00Z", a={"y": 900}, b={"x": 900})
    assert beliefs.choose("m", category="x", seed=0).key == "a"
    assert beliefs.choose("m", category="x", seed=0, window="1h", at="2024-01-01T01:00Z").key == "b"


def test_bad_questions(beliefs):
    beliefs.define("m", kind="coin")
    with pytest.raises(Conflict, match="name the keys"):
        beliefs.choose("m")
    with pytest.raises(BadRequest, match="at most 50,000 draws"):
        beliefs.choose("m", list(range(200)), draws=100_000)
    with pytest.raises(BadRequest, match="seed"):
        beliefs.choose("m", ["a"], seed=-1)


@pytest.fixture
def embedded(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


def test_each_choice_has_its_true_probability(embedded):
    fill(embedded, a=(1, 1), b=(0, 1))
    answer = embedded.choose("m", draws=50, seed=1)
    truth = {"a": 5 / 6, "b": 1 / 6}
    assert answer.probabilities == pytest.approx([truth[key] for key in answer.choices])
    assert column(answer, "probability") == pytest.approx([5 / 6, 1 / 6])
    one = embedded.choose("m", lower_is_better=True)
    assert (one.keys[0].share, one.probability) == (1, pytest.approx(1 - truth[one.key]))


def test_several_keys_differ_and_come_as_often_as_their_probabilities(embedded):
    fill(embedded, a=(10, 100), b=(15, 100), c=(20, 100), d=(1, 10))
    answer = embedded.choose("m", pick=2, draws=20_000, seed=1)
    first, second = answer.choices[::2], answer.choices[1::2]
    assert len(second) == 20_000
    assert all(map(str.__ne__, first, second))
    assert column(answer, "share") == pytest.approx(column(answer, "probability"), abs=0.01)
    assert first == embedded.choose("m", draws=20_000, seed=1).choices


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": ["a", "b"], "pick": 3}, "cannot pick 3 different keys from 2"),
        ({"keys": list(range(1000)), "pick": 21}, "pick at most 20"),
        ({"keys": ["a", "b"], "pick": 2, "draws": 50_001}, "at most 50,000 draws of 2"),
        ({"quantile": 0.5}, "has no quantiles"),
    ],
)
def test_what_cannot_be_picked(embedded, options, message):
    fill(embedded, a=(1, 1))
    with pytest.raises(BadRequest, match=message):
        embedded.choose("m", **options)


def add_amounts(beliefs, **amounts):
    for key, values in amounts.items():
        beliefs.feed(model="m", key=key, amount=np.asarray(values))


def chances(beliefs, keys=(), **options):
    answer = beliefs.choose("m", keys, seed=0, **options)
    return {key.key: key.probability for key in answer.keys}


def test_amounts_go_by_the_mean_or_by_a_quantile(beliefs):
    add_amounts(beliefs, steady=[20, 21] * 1000, spiky=([10] * 19 + [100]) * 100)
    keys = ["steady", "spiky"]
    assert chances(beliefs, keys)["steady"] > 0.99
    assert chances(beliefs, keys, lower_is_better=True)["spiky"] > 0.99
    assert chances(beliefs, keys, lower_is_better=True, quantile=0.99)["steady"] > 0.99
    answer = beliefs.choose("m", [*keys, "new"], pick=2, draws=5_000, seed=3)
    assert column(answer, "share") == column(answer, "probability")
    assert sum(column(answer, "probability")) == pytest.approx(2)


@pytest.mark.parametrize("quantile", [None, 0.5, 0.99])
@pytest.mark.parametrize("lower", [False, True])
def test_a_key_with_few_amounts_is_explored_even_after_a_bad_start(embedded, quantile, lower):
    known = np.r_[np.random.default_rng(0).lognormal(4, 0.5, 3_000), 30_000]
    add_amounts(embedded, known=known, unlucky=[900 if lower else 0] * 2)
    for other, least in ("new", 0.45), ("unlucky", 0.1):
        found = chances(embedded, ["known", other], quantile=quantile, lower_is_better=lower)
        assert found[other] > least


def test_equal_amounts_share_the_traffic(embedded):
    embedded.define("m", kind="amount")
    even = pytest.approx(dict.fromkeys("abc", 1 / 3), abs=0.04)
    assert chances(embedded, list("abc")) == even
    add_amounts(embedded, a=[0] * 500, b=[0] * 500, c=[0] * 500)
    assert chances(embedded, list("abc")) == even
    assert chances(embedded, list("abc"), quantile=0.5) == even


@pytest.mark.parametrize("outcomes", [{"amount": [1, 2]}, {"success": [True, False]}])
def test_keys_typed_as_one_are_refused(embedded, outcomes):
    embedded.feed(model="m", key=["a", "b"], **outcomes)
    with pytest.raises(BadRequest, match="name each key apart"):
        embedded.choose("m", ["a,b"])
    embedded.feed(model="m", key=["a,b", "b"], **outcomes)
    assert embedded.choose("m", ["a,b"]).key == "a,b"
