import pytest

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
