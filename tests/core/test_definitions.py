import pytest

import streamer
from streamer.errors import BadRequest, Conflict


@pytest.mark.parametrize(
    ("definition", "prior"),
    [
        ({"kind": "coin"}, {"success": 1, "failure": 1}),
        ({"kind": "coin", "prior": "10,20"}, {"success": 10, "failure": 20}),
        ({"kind": "coin", "prior": (10, 20)}, {"success": 10, "failure": 20}),
        ({"kind": "coin", "prior": {"failure": 2, "success": 3}}, {"success": 3, "failure": 2}),
        ({"kind": "coin", "prior": "Jeffreys"}, {"success": 0.5, "failure": 0.5}),
        ({"kind": "coin", "prior": "laplace"}, {"success": 1, "failure": 1}),
        ({"mean": 0.25, "strength": 100}, {"success": 25, "failure": 75}),
        ({"categories": [1, 2], "prior": 0.5}, {"1": 0.5, "2": 0.5}),
        ({"categories": ["b", "a"], "prior": [2, 3]}, {"b": 2, "a": 3}),
    ],
)
def test_each_way_to_give_a_prior(beliefs, definition, prior):
    beliefs.define("m", **definition)
    assert beliefs.belief("m").prior == prior


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ({}, "which kind"),
        ({"kind": "die"}, "die"),
        ({"kind": "coin", "priors": 1}, 'did you mean "prior"'),
        ({"kind": "coin", "prior": 0}, "1e-9"),
        ({"kind": "coin", "prior": "nan"}, "1e-9"),
        ({"kind": "coin", "prior": "1,2,3"}, "3 numbers for 2"),
        ({"kind": "coin", "prior": "jefreys"}, 'did you mean "jeffreys"'),
        ({"kind": "coin", "prior": {"success": 1}}, '"failure"'),
        ({"kind": "coin", "categories": ["a"]}, "no categories"),
        ({"kind": "category", "prior": [1, 2]}, "open model"),
        ({"categories": [1, "1"]}, "twice"),
        ({"mean": 0.5}, "strength"),
        ({"mean": 1, "strength": 3}, "between 0 and 1"),
        ({"kind": "coin", "keep": "1d"}, "needs a step"),
        ({"kind": "coin", "step": "1M"}, "not a duration"),
        ({"kind": "coin", "step": "1m", "keep": "7d"}, "10,080 steps"),
        ({"source": {"topic": "t"}}, "what the outcome is"),
        ({"source": {"topic": "t", "success": "x > 1,000"}}, "cannot compare"),
        ({"categories": [f"{i:01000}" for i in range(51_000)]}, "48 MiB"),
    ],
)
def test_a_bad_definition_names_its_fault_and_defines_nothing(tmp_path, definition, cause):
    with streamer.connect(store=tmp_path / "db") as beliefs:
        with pytest.raises(BadRequest, match=cause):
            beliefs.define_all({"good": {"kind": "coin"}, "m": definition})
        assert beliefs.models() == []


def test_what_is_left_out_stays_and_counts_survive_a_new_prior(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="90m", remember="1w")
    beliefs.observe("m", success=True)
    info = beliefs.define("m", prior=5)
    assert (info.step, info.keep, info.remember) == ("1h", "2h", "7d")
    assert beliefs.belief("m").posterior == {"success": 6, "failure": 5}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "coin"}, "stays a category"),
        ({"categories": ["a", "c"]}, 'counts for "b"'),
        ({"step": "2h"}, "steps of 1h"),
        ({"step": None}, "steps of 1h"),
    ],
)
def test_a_change_that_would_strand_counts_is_refused(beliefs, change, cause):
    before = beliefs.define("m", kind="category", step="1h")
    beliefs.observe("m", counts={"a": 1, "b": 1})
    with pytest.raises(Conflict, match=cause):
        beliefs.define("m", **change)
    after = beliefs.model("m")
    assert (after.kind, after.categories, after.step) == (before.kind, None, before.step)


def test_changes_that_strand_nothing_are_allowed(beliefs):
    beliefs.define("m", kind="coin", prior="2,3", step="1h")
    beliefs.define("m", kind="category", step="1d")
    beliefs.observe("m", category="a")
    beliefs.define("m", categories=["b", "a"])
    assert beliefs.belief("m").counts == {"b": 0, "a": 1}
    beliefs.define("m", categories=None)
    beliefs.observe("m", category="z")
    assert beliefs.belief("m").counts == {"a": 1, "z": 1}


def test_an_open_model_gives_unnamed_categories_the_smallest_prior(beliefs):
    beliefs.define("m", kind="category", prior="a=5,b=2")
    beliefs.observe("m", counts={"a": 1, "new": 1})
    assert beliefs.belief("m").prior == {"a": 5, "new": 2}
