"""`Beliefs.feed`: whole or nothing, from files and from Python's own data."""

from collections import namedtuple
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import streamer
from producers.flights import data_file
from streamer import BadObservation, BadRequest, Observation
from tests.support.feeding import counts, steps

DAY = 86_400


def test_the_flights_give_the_reference_figures(beliefs):
    beliefs.define("late", kind="coin", step="1d", keep="400d")
    fed = beliefs.feed(
        data_file(), "late", key="carrier", success="arr_delay >= 15", time="time_hour"
    )
    assert (fed.counted, fed.skipped) == (327_346, {'"arr_delay" is missing': 9_430})
    late = counts(beliefs, "late")
    assert sum(row["success"] for row in late.values()) == 80_100
    assert late["UA"] == {"success": 13_004, "failure": 57_782 - 13_004}
    assert late["OO"] == {"success": 7, "failure": 22}
    week = beliefs.belief("late", "UA", window="7d", at="2013-06-30T12:00Z")
    assert (week.counts["success"], week.observations) == (545, 1_147)

    beliefs.feed(data_file(), "destination", key="origin", category="dest")
    jfk = beliefs.belief("destination", "JFK")
    assert (jfk.counts["LAX"], jfk.observations, len(jfk.counts)) == (11_262, 111_279, 105)
    assert jfk.predictive["LAX"] == pytest.approx(0.10111865, abs=1e-8)


@pytest.mark.parametrize("repeats", [1, 40_000], ids=["row by row", "merged"])
def test_what_a_definition_refuses_is_named_by_line_field_and_value(
    store_url, namespace, file, repeats
):
    good = "1,2013-01-01\n" * repeats
    path = file(f"face,day\n{good}7,2013-01-01\n{good}7,2013-01-01\n2,2999-01-01\n")
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        beliefs.define("m", categories=["1", "2"])
        with pytest.raises(
            BadObservation, match=f'line {repeats + 2}: "face" is "7", which is not'
        ):
            beliefs.feed(path, "m", category="face", time="day")
        with pytest.raises(BadObservation, match=f'line {2 * repeats + 4}: "day" is "2999-01-01"'):
            beliefs.feed(path, "m", category="face", time="day", where="face != 7")
        assert counts(beliefs) == {}
        fed = beliefs.feed(path, "m", category="face", time="day", skip_bad=True)
        assert (fed.counted, fed.bad) == (2 * repeats, 3)
        assert counts(beliefs) == {"default": {"1": 2 * repeats}}


def test_rows_with_ids_count_once_however_often_they_are_fed(beliefs, file):
    path = file("id,ok\n" + "1,no\n" * 20 + "1,yes\n2,no\n,no\n")
    for _ in range(2):
        fed = beliefs.feed(path, "m", success="ok", id="id")
        assert fed.skipped == {'"id" is missing': 1}
        assert counts(beliefs) == {"default": {"success": 1, "failure": 1}}


def test_a_dry_run_shows_the_counts_and_writes_nothing(beliefs, file):
    path = file("ad,clicks,shown,days\na,1,10,2\nb,0,5,1\na,2,3,1\nb,9,1,1\n")
    mapping = {"key": "ad", "successes": "clicks", "trials": "shown", "count": "days"}
    fed = beliefs.feed(path, "m", **mapping, dry_run=True, skip_bad=True)
    assert fed.would_count == {"m": {"a": {"success": 4, "failure": 19}, "b": {"failure": 5}}}
    assert (fed.counted, fed.bad, beliefs.models()) == (3, 1, [])


def test_any_iterable_of_observations(beliefs):
    flips = ({"model": "m", "success": i % 3 == 0} for i in range(12_000))
    assert beliefs.feed(flips).counted == 12_000
    beliefs.feed([Observation("m", "b", successes=1, trials=2)])
    with pytest.raises(BadObservation, match="item 6001: "):
        beliefs.feed([{"model": "m", "success": True}] * 6_000 + [Observation("m", success=[])])
    assert counts(beliefs) == {
        "default": {"success": 4_000, "failure": 8_000},
        "b": {"success": 1, "failure": 1},
    }


def test_an_iterable_that_fails_counts_nothing(beliefs):
    def flips():
        yield from [{"model": "m", "success": True}] * 6_000
        raise ConnectionError

    with pytest.raises(ConnectionError):
        beliefs.feed(flips())
    assert beliefs.models() == []


FRAME = pd.DataFrame(
    {
        "Who": ["a", "a", "b", "b"],
        "delay": [20, 3, 15, np.nan],
        "at": pd.to_datetime(["1970-01-02", "1970-01-03", "1970-01-03", "1970-01-03"]),
    },
    index=[9.5, 7, 5, 3],
)
Flight = namedtuple("Flight", "who delay at")
TABLES = {
    "frame": FRAME,
    "nullable": FRAME.astype({"delay": "Int64", "Who": "category", "at": "datetime64[ns]"}),
    "zoned": FRAME.assign(at=FRAME["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "arrays": {name: column.to_numpy() for name, column in FRAME.items()},
    "structured": FRAME.to_records(index=False),
    "masked": {**FRAME, "delay": np.ma.masked_equal([20, 3, 15, -1], -1)},
    "dicts": FRAME.to_dict("records"),
    "objects": [
        Flight("a", Decimal(20), date(1970, 1, 2)),
        Flight(np.str_("a"), np.int8(3), np.datetime64("1970-01-03", "ns")),
        Flight("b", np.float32(15), datetime(1970, 1, 3, tzinfo=UTC)),
        Flight("b", pd.NA, pd.NaT),
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_frames_arrays_and_records(beliefs, name):
    beliefs.define("m", kind="coin", step="1d")
    fed = beliefs.feed(TABLES[name], "m", key="who", success="delay >= 15", time="at")
    assert (fed.counted, fed.skipped) == (3, {'"delay" is missing': 1})
    assert steps(beliefs) == {
        DAY: {"a": {"success": 1}},
        2 * DAY: {"a": {"failure": 1}, "b": {"success": 1}},
    }


def test_columns_given_directly(beliefs):
    rng = np.random.default_rng(0)
    keys, flips = rng.integers(0, 3, 120_000), rng.random(120_000) < 0.3
    beliefs.feed(model="m", key=keys, success=flips)
    beliefs.feed(model="m", key="b", successes=[1, 2], trials=np.array([5.0, 5.0]))
    expected = {
        str(k): {"success": flips[keys == k].sum(), "failure": (~flips[keys == k]).sum()}
        for k in range(3)
    }
    assert counts(beliefs) == {**expected, "b": {"success": 3, "failure": 7}}


def test_a_float32_compares_as_it_prints(beliefs):
    beliefs.feed({"p": np.array([0.1], dtype="float32")}, "m", success="p <= 0.1")
    assert counts(beliefs) == {"default": {"success": 1}}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, {"key": [1], "success": [1, 0]}, "differ in length"),
        (None, {"success": np.ones((2, 2))}, "one dimension"),
        (None, {"success": "late"}, "must be a column"),
        (None, {}, "something to feed"),
        (FRAME, {"success": "dely > 1"}, 'did you mean "delay"'),
        (FRAME, {"sucess": "delay > 1"}, 'did you mean "success"'),
        (FRAME, {"success": FRAME.delay > 1}, "success"),
        ([{"delay": 1}], {"success": "dely > 1"}, 'did you mean "delay"'),
        (3, {"success": "x"}, "cannot feed"),
    ],
)
def test_mistaken_arguments(beliefs, data, options, cause):
    with pytest.raises(BadRequest, match=cause):
        beliefs.feed(data, "m", **options)


def test_a_bad_value_in_a_column_is_named(beliefs):
    with pytest.raises(BadObservation, match='item 60001: "success" is "2"'):
        beliefs.feed(model="m", success=np.append(np.ones(60_000), 2))
    assert beliefs.models() == []
