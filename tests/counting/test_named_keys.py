"""A key may be an object of its dimensions."""

import pytest

from streamer import BadObservation, BadRequest
from tests.support.feeding import counts


def test_the_first_names_the_dimensions_and_any_order_is_the_same_key(beliefs):
    keys = [{"method": "GET", "path": "/a"}, {"path": "/a", "method": "GET"}, "GET//a"]
    beliefs.feed([{"model": "m", "key": key, "success": True} for key in keys])
    beliefs.observe("m", {"path": 7, "method": "A/B"}, success=False)
    assert beliefs.model("m").dimensions == ["method", "path"]
    assert counts(beliefs) == {"GET//a": {"success": 3}, "A\\/B/7": {"failure": 1}}


@pytest.mark.parametrize(
    ("model", "key", "message"),
    [
        ("m", {"a": "x"}, 'has "a", "b", and this one has "a"'),
        ("m", {"a": "x", "b": "y", "c": "z"}, "and this one has"),
        ("m", {"a": "x" * 600, "b": "y" * 600}, "the limit is 1,024"),
        ("m", {"a": None, "b": "y"}, '"key" must be'),
        ("m", {}, "names 1 to 32"),
        ("plain", {"a": "x"}, "has no dimensions"),
    ],
)
def test_one_that_does_not_fit(beliefs, model, key, message):
    beliefs.define_all({"m": {"kind": "coin", "dimensions": ["a", "b"]}, "plain": {"kind": "coin"}})
    with pytest.raises(BadObservation, match=message):
        beliefs.feed([{"model": model, "key": key, "success": True}])
    with pytest.raises(BadObservation, match=message):
        beliefs.observe(model, key, success=True)


def test_those_of_a_mapping_follow_it(beliefs):
    source = {"topic": "t", "success": "ok", "key": ["a", "b"]}
    assert beliefs.define("m", source=source).dimensions == ["a", "b"]
    longer = source | {"key": ["a", "b", "c"]}
    assert beliefs.define("m", source=longer, dimensions=["a", "b"]).dimensions == ["a", "b", "c"]
    with pytest.raises(BadRequest, match="one dimension for each"):
        beliefs.define("m", dimensions=["x", "y"])
