"""What a mapping makes of each value. Files, pipes and topics share it."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.core.keys import join_key
from streamer.core.mappings import FieldMapping
from streamer.core.observations import Observation
from streamer.errors import BadObservation, BadRequest
from streamer.formats.json_documents import from_bytes
from streamer.formats.json_fields import JsonFields
from streamer.mapping.plan import Plan

SKIPPED, BAD = "skipped", "bad"


def mapped(record, **mapping):
    """The observations of a record, and then its errors."""
    plan = Plan("m", FieldMapping(**mapping))
    value = record if isinstance(record, bytes) else json.dumps(record).encode()
    (chunk,) = map(plan.chunk, JsonFields(plan.fields).blocks(from_bytes([value], [1])))
    return chunk.observations() + [fault.error for fault in chunk.faults]


def fate(attribute, value, **mapping):
    """What becomes of a record whose field `x` has this value."""
    result = mapped({"x": value, "yes": True}, **mapping)
    if not result:
        return SKIPPED
    return BAD if isinstance(result[0], BadObservation) else getattr(result[0], attribute)


@pytest.mark.parametrize(
    ("condition", "fates"),
    [
        ("x", {True: [True, 1, 1.0, "1", "1.0", "TRUE", " Yes ", "Heads"]}),
        ("x", {False: [False, 0, "0", "False", "NO", "tails"]}),
        ("x", {BAD: [2, -1, 0.5, "y", "passed", "1,000", [], {}], SKIPPED: [None, "", "NA"]}),
        ("x >= 15", {True: [15, "15", "100", "1.5e1", "15,5", "1,234.5", "1 234", "inf"]}),
        ("x >= 15", {False: [9, "9", "-20", "−20", "14.999"], SKIPPED: ["NA", "nan", "", None]}),
        ("x >= 15", {BAD: ["abc", "1,234", "(20)", "20-", "1_000", "0x20", "#DIV/0!", "20%"]}),
        ("x > 0", {True: ["1,234"]}),
        ("x == 500", {True: [500, 500.0, "500", "5e2"], False: [404, "timeout"], SKIPPED: ["NA"]}),
        ("x == 9007199254740993", {True: [2**53 + 1], False: [2**53, "9007199254740992"]}),
        ("x != ok", {True: ["failed", "NA", "OK", 3], False: ["ok"], SKIPPED: ["", None]}),
        ("x == NA", {True: ["NA"], False: ["US"]}),
        ("x == true", {True: [True, "TRUE", "yes"], False: [False, "no"], SKIPPED: [None]}),
        ("x != null", {True: ["boom", 0], False: [None, ""]}),
        ("x in GET,404", {True: ["GET", 404, "404.0"], False: ["PUT", 40]}),
        ("x == é", {True: ["é", "e\u0301"], False: ["e"]}),
        ("x < m", {True: ["a"], False: ["z"], SKIPPED: [""]}),
        ("x < 2013-06-24", {True: ["23 June 2013", 0], False: ["6/24/2013"], BAD: ["soon"]}),
    ],
)
def test_conditions(condition, fates):
    for expected, values in fates.items():
        assert [fate("success", v, success=condition) for v in values] == [expected] * len(values)


@pytest.mark.parametrize("condition", ["x > 1,5", "x > 50%", "x > $5", "x > 1/2/2024"])
def test_an_order_is_never_judged_on_the_text_of_a_number(condition):
    with pytest.raises(BadRequest, match="cannot compare"):
        mapped({}, success=condition)


@pytest.mark.parametrize(
    ("value", "decimal", "expected"),
    [
        *((v, None, 1200) for v in (1200, 1200.0, "1200.0", "1.2e3", "1 200", "1,200.00")),
        *((v, None, BAD) for v in ("1,20", "1.200", "1.000", -1, 0.5, 1e13, "inf", "many")),
        ("1,200", None, 1200),
        ("20,127", None, 20127),
        ("1,000", None, BAD),
        ("20,127", ",", BAD),
        ("1,200", ".", 1200),
        ("1.200", ",", 1200),
        ("2,000", ",", 2),
        ("1.5", ",", BAD),
        ("N/A", None, SKIPPED),
    ],
)
def test_counts(value, decimal, expected):
    assert fate("trials", value, success="yes", count="x", decimal=decimal) == expected


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("options", "expected", "spellings"),
    [
        (
            {},
            utc(2013, 6, 24),
            "2013-06-24|2013/6/24|24.06.2013|6/24/2013|24 June 2013|Jun 24th, 2013|24-Jun-13"
            "|20130624|Monday, June 24, 2013|2013年6月24日|6/24/2013 12:00 AM",
        ),
        (
            {},
            utc(2013, 6, 24, 12, 30),
            "2013-06-24T12:30Z|2013-06-24 12:30:00|2013-06-24T18:00:00+05:30|1372077000"
            "|1372077000000|2013-06-24 12:30:00 UTC|2013-06-24 08:30:00-04|201306241230"
            "|6/24/2013 12:30:00 PM|Mon, 24 Jun 2013 12:30:00 GMT|24/Jun/2013:14:30:00 +0200",
        ),
        ({}, utc(2024, 3, 3), "03/03/2024"),
        ({"date_order": "dmy"}, utc(2024, 2, 1), "01/02/2024|1.2.24|2024-02-01|Feb 1 2024"),
        ({"date_order": "mdy"}, utc(2024, 1, 2), "01/02/2024"),
        ({"date_order": "mdy"}, BAD, "24/06/2013"),
        ({"timezone": "America/New_York"}, utc(2013, 6, 24, 4), "2013-06-24|2013-06-24T04:00Z"),
        ({"timezone": "America/New_York"}, utc(2013, 1, 24, 5), "24 Jan 2013"),
        ({"time_format": "excel"}, utc(2013, 6, 24, 12), "41449.5|41449,5"),
        ({"time_format": "unix"}, 41449, "41449"),
        ({"time_format": "%Y day %j"}, utc(2013, 2, 1), "2013 day 32"),
        ({"time_format": "%Y %Y"}, BAD, "2013 2013"),
        (
            {},
            BAD,
            "01/02/2024|24/06/13|41449|2013-02-30|12:30|June 2013|2013-06-24 12:30 CST"
            "|9999-12-31|1e300|inf|13/13/2013|6/24/2013 13:00 PM",
        ),
        ({}, SKIPPED, "|NA|NaT"),
    ],
)
def test_times(options, expected, spellings):
    fates = {s: fate("time", s, success="yes", time="x", **options) for s in spellings.split("|")}
    assert fates == dict.fromkeys(fates, expected)


def test_na_is_text_in_a_key_unless_it_is_declared_missing():
    assert fate("key", "NA", key=("x",), success="yes") == "NA"
    assert fate("key", "NA", key=("x",), success="yes", missing=("NA",)) == SKIPPED
    assert fate("success", -999, success="x < 0", missing=("-999",)) == SKIPPED


def test_values_that_python_takes_for_equal_keep_their_own_spelling():
    values = [1, True, 1.0, 0, False, 500.0, 500, " a "] * 2
    result = mapped([{"x": value} for value in values], category="x")
    assert [o.category for o in result] == ["1", "true", "1", "0", "false", "500", "500", " a "] * 2


@given(st.lists(st.tuples(*[st.text("a/\\", max_size=3)] * 3), unique=True, min_size=20))
def test_different_tuples_never_give_one_key(tuples):
    assert len(set(map(join_key, tuples))) == len(tuples)


@pytest.mark.parametrize(
    "record",
    [{"a": {"0": "x"}}, {"a.0": "x"}, {"a": ["x"]}, {" A ": {"0": "x"}}, [{"a": {"0": "x"}}, {}]],
)
def test_a_path_finds_its_value(record):
    assert mapped(record, category="a.0") == [Observation("m", category="x")]


def test_every_role_at_once():
    record = {"a": "x/y", "b": "/z", "s": 2, "t": "5", "n": 3, "at": 60, "id": 7, "on": "yes"}
    mapping = {"successes": "s", "trials": "t", "count": "n", "time": "at", "id": "id"}
    assert mapped(record, key=("a", "b"), where=("on",), **mapping) == [
        Observation("m", r"x\/y//z", successes=6, trials=15, time=60, id="7")
    ]
    assert mapped({**record, "on": "no", "s": "junk"}, where=("on",), **mapping) == []
    assert '"s" is "9", which is more than the 5' in str(mapped({**record, "s": 9}, **mapping)[0])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "not_json"),
        (b'{"x": 1', "not_json"),
        (b'{"x": "a", "y": "\xff"}', "not_utf8"),
        (b'{"y":' + b"[" * 100_000, "too_deep"),
        (b"3", "invalid"),
        (b'{"x": [1]}', "invalid"),
        (b'{"x": "' + b"a" * 1025 + b'"}', "limit"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_returned_with_its_reason(value, reason):
    (error,) = mapped(value, category="x")
    assert error.reason == reason


ANY_VALUE = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(10**400), 10**400),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(),
    st.text("0123456789-/.,: TZe+", max_size=25),
)


@given(ANY_VALUE)
def test_no_value_raises(value):
    for mapping in (
        {"success": "x"},
        {"success": "x > 1.5"},
        {"success": "x in 1,true,a"},
        {"category": "x", "id": "x"},
        {"success": "yes", "count": "x", "decimal": ","},
        {"success": "yes", "time": "x"},
        {"success": "yes", "time": "x", "time_format": "excel", "timezone": "Asia/Tokyo"},
    ):
        assert fate("model", value, **mapping) in ("m", BAD, SKIPPED)
