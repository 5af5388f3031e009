import msgspec
import pytest

from streamer.core.expressions import read
from streamer.core.mappings import FieldMapping, Source
from streamer.errors import BadRequest


@pytest.mark.parametrize(
    ("spelled", "parts"),
    [
        ("late", ("late", None, ())),
        ("logged in", ("logged in", None, ())),
        ("a.b>=15", ("a.b", ">=", ("15",))),
        ("time in air < -1.5", ("time in air", "<", ("-1.5",))),
        ("note == logged in today", ("note", "==", ("logged in today",))),
        ("method IN GET, POST", ("method", "in", ("GET", "POST"))),
        ("method in ['GET', \"a,b\"]", ("method", "in", ("GET", "a,b"))),
        ("sign in '<', '>'", ("sign", "in", ("<", ">"))),
        ('"a<b" != ""', ("a<b", "!=", ("",))),
        ("x == __import__('os')", ("x", "==", ("__import__('os')",))),
    ],
)
def test_conditions_are_parsed(spelled, parts):
    assert msgspec.structs.astuple(read(spelled).expression)[:3] == parts


@pytest.mark.parametrize(
    "spelled",
    ["", "a = 1", "a === 1", "a => 1", "a <> 1", "a >", "> 1"],
)
def test_what_is_not_one_condition_is_refused(spelled):
    with pytest.raises(BadRequest):
        read(spelled)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "exactly one"),
        ({"success": "a", "category": "b"}, "exactly one"),
        ({"successes": "a"}, "go together"),
        ({"success": "a", "key": (" ",)}, "empty"),
        ({"success": "a", "where": ("b = 1",)}, "not a condition"),
        ({"success": "a > 1,000"}, "cannot compare"),
        ({"success": "a", "where": ("b <= 50%",)}, "cannot compare"),
        ({"success": "a >= ''"}, "cannot compare"),
        ({"success": "a < 0001-01-01T00:00+01:00"}, "cannot compare"),
        ({"success": "a", "timezone": "Europe/Pari"}, 'did you mean "Europe/Paris"'),
        ({"success": "a", "timezone": "../x"}, "no time zone"),
        ({"success": "a", "date_order": "dym"}, "dmy, mdy or ymd"),
        ({"success": "a", "time_format": "DD/MM/YYYY"}, "strptime"),
        ({"success": "a", "decimal": ";"}, "decimal mark"),
        ({"success": "a", "topic": "a b"}, "cannot name a topic"),
    ],
)
def test_a_senseless_mapping_is_refused(fields, cause):
    with pytest.raises(BadRequest, match=cause):
        Source(**{"topic": "t", **fields}).check()


def test_it_is_stored_as_given():
    source = Source(topic="t", key=("a",), success="b >= 1")
    assert msgspec.json.encode(source) == b'{"key":["a"],"success":"b >= 1","topic":"t"}'
    assert (source.kind, FieldMapping(category="c").kind) == ("coin", "category")
