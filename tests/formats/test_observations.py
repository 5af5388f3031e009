import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.core.models import Catalog
from streamer.core.observations import Observation, check_times, decode, decode_singles, event_time
from streamer.counting.tally import Tally
from streamer.errors import BadObservation

NOW = 1_800_000_000


def read(value):
    """The cells that a record adds, and the reasons for what it refuses."""
    items = decode(value if isinstance(value, bytes) else json.dumps(value).encode())
    tally = Tally(Catalog(), NOW)
    refused = [item for item in items if isinstance(item, BadObservation)]
    refused += [e for _, e in tally.add([item for item in items if isinstance(item, Observation)])]
    added = tally.increments(lambda _, ids: [None] * len(ids))
    return {c: n for each in added for c, n in each.lifetime.items()}, [e.reason for e in refused]


@pytest.mark.parametrize(
    ("fields", "cells"),
    [
        *[({"success": yes}, {("default", "success"): 1}) for yes in (True, 1, "true", "1")],
        *[({"success": no}, {("default", "failure"): 1}) for no in (False, 0, "false", "0")],
        (
            {"key": 7, "successes": 40, "trials": 100.0},
            {("7", "success"): 40, ("7", "failure"): 60},
        ),
        ({"key": " É\0", "category": 500, "other": [{}]}, {(" É\0", "500"): 1}),
        ({"key": "", "counts": {"200": 95, "500": 5, "404": 0}}, {("", "200"): 95, ("", "500"): 5}),
        ({"key": "é" * 512, "counts": {"a": 10**12}}, {("é" * 512, "a"): 10**12}),
        ({"successes": 0, "trials": 0}, {}),
    ],
)
def test_each_form_counts(fields, cells):
    assert read({"model": "m", **fields}) == (cells, [])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        *[({"success": no}, "invalid") for no in ("yes", "", 2, -1, 0.5, [], None)],
        ({"success": True, "category": "a"}, "invalid"),
        ({"success": True, "trials": 1}, "invalid"),
        ({"counts": {"a": 1}, "trials": 1}, "invalid"),
        ({"successes": 1}, "invalid"),
        ({"successes": 2, "trials": 1}, "invalid"),
        ({"successes": -1, "trials": 1}, "invalid"),
        ({"successes": 0.5, "trials": 1}, "invalid"),
        ({"successes": True, "trials": 1}, "invalid"),
        ({"category": True}, "invalid"),
        ({"category": 1.5}, "invalid"),
        ({"counts": {"a": -1}}, "invalid"),
        ({"success": True, "key": None}, "invalid"),
        ({"success": True, "model": "{x}"}, "invalid"),
        ({"success": True, "model": "m\n"}, "invalid"),
        ({"success": True, "model": "m" * 129}, "invalid"),
        ({"success": True, "time": "yesterday"}, "invalid"),
        ({"success": True, "time": "2013-01-01T00:00:00"}, "invalid"),
        ({"success": True, "time": 1e300}, "invalid"),
        ({"success": True, "time": NOW + 86_401}, "future"),
        ({"counts": {"a": 10**12 + 1}}, "limit"),
        ({"success": True, "key": "é" * 513}, "limit"),
        ({"success": True, "id": "x" * 1025}, "limit"),
        ({"counts": {"x" * 1025: 1}}, "limit"),
    ],
)
def test_a_bad_item_is_refused_and_its_neighbours_count(fields, reason):
    good = {"model": "other", "success": True}
    assert read([good, {"model": "m", **fields}, good]) == ({("default", "success"): 2}, [reason])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "not_json"),
        (b'{"model":"m","success":true}{"model":"m","success":true}', "not_json"),
        (b'[{"model":"m","success":true},', "not_json"),
        (b'{"model":"m","success":true,"ignored":"\xff"}', "not_utf8"),
        (b'{"model":"m","success":true,"x":' + b"[" * 100_000, "too_deep"),
        (b"[" * 100_000, "too_deep"),
        (b"42", "invalid"),
    ],
    ids=range(7),
)
def test_an_unreadable_record_is_one_refusal(value, reason):
    assert read(value) == ({}, [reason])
    assert decode_singles([value]) is None


def test_times_are_rfc_3339_seconds_or_milliseconds():
    spelled = ["2013-01-01T05:00:00-05:00", 1357034400, 1357034400000]
    value = json.dumps([{"model": "m", "success": 1, "time": time} for time in spelled]).encode()
    expected = datetime(2013, 1, 1, 10, tzinfo=UTC).timestamp()
    assert [event_time(o.time, NOW) for o in decode(value)] == [expected] * 3


def test_a_time_in_seconds_cannot_hide_between_others():
    with pytest.raises(BadObservation, match="ahead"):
        check_times({1e9, 9e10, 1.5e12}, NOW)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
near_misses = st.dictionaries(st.sampled_from(Observation.__struct_fields__[1:]), anything)


@given(st.lists(near_misses, max_size=4))
def test_every_item_is_counted_or_refused(items):
    value = json.dumps([{"model": "m", **item} for item in items]).encode()
    decoded = decode(value)
    tally = Tally(Catalog(), NOW)
    good = [item for item in decoded if isinstance(item, Observation)]
    assert len(tally.add(good)) + tally.accepted == len(good)
    assert len(decoded) == len(items) or b"Infinity" in value


@given(st.binary(max_size=6), st.integers(0, 60), st.integers(0, 3))
def test_damaged_bytes_read_the_same_by_both_decoders(junk, place, cut):
    whole = b'{"model":"m","key":"k","counts":{"a":1},"time":1,"x":"y"}'
    value = whole[:place] + junk + whole[place + cut :]
    items = decode(value)
    is_good = len(items) == 1 and isinstance(items[0], Observation)
    assert decode_singles([value]) == (items if is_good else None)
