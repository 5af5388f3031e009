import json
import time

import msgspec
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import streamer
from producers.flights import data_file
from streamer import BadRequest, Conflict
from streamer.cli.main import app

HOUR, DAY = 3_600, 86_400


def fill(beliefs, key, counts, first=0):
    for hour, n in enumerate(counts, first):
        if n:
            beliefs.observe("m", key, successes=n // 4, trials=n, time=hour * HOUR)


@pytest.fixture
def coin(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="30d")
    return beliefs


def test_the_reference_week_of_flights(tmp_path):
    flights = pd.read_csv(data_file(), usecols=["origin", "time_hour"])
    flights = flights[flights.time_hour.between("2013-06-20", "2013-07-05")]
    with streamer.connect(store=tmp_path / "s.db") as beliefs:
        for step, at in ("1d", "2013-06-30"), ("1h", "2013-06-30T23:00Z"):
            beliefs.define(f"by{step}", kind="category", step=step, keep="400d")
            beliefs.feed(flights, f"by{step}", key="origin", category="origin", time="time_hour")
            answer = beliefs.rate(f"by{step}", "JFK", per="1d", window="7d", at=at)
            assert (answer.events, round(answer.rate, 2)) == (2269, 324.14)
            assert (answer.span.end, answer.warnings) == ("2013-07-01T00:00:00Z", [])


def test_empty_steps_count_as_zero_from_the_models_first_event(coin):
    fill(coin, "other", [1], first=100)
    fill(coin, "k", [1, 0, 2], first=102)
    answer = coin.rate("m", "k", per="1d", at=105 * HOUR)
    assert (answer.events, answer.seconds, answer.span.steps, answer.rate) == (3, 6 * HOUR, 6, 12)
    assert answer.interval == pytest.approx(stats.gamma(3.5, scale=4).interval(0.95))
    assert answer.next.interval == stats.nbinom(3.5, 6 / 7).interval(0.95)
    assert coin.rate("m", "k", window="1000h", at=105 * HOUR).rate == 0.5
    assert coin.rate("m", "k", window="2h", at=102 * HOUR).rate == 0.5  # it starts in a quiet step
    unseen = coin.rate("m", "unseen", at=105 * HOUR)
    assert (unseen.rate, unseen.interval[0]) == (0, 0)


def test_with_no_time_there_is_no_rate(coin):
    empty = coin.rate("m")
    fill(coin, "default", [5], first=100)
    for answer in empty, coin.rate("m", at=99 * HOUR), coin.rate("m", window="1h", at="2999-01-01"):
        assert (answer.rate, answer.interval, answer.next) == (None, None, None)
        assert "was not counting" in answer.warnings[0]
    assert coin.busiest_rates("m", at=99 * HOUR).keys == []


@pytest.mark.parametrize("options", [{}, {"window": "5h"}, {"half_life": "2h"}, {"at": 600 * HOUR}])
def test_the_step_in_progress_is_no_drop(coin, monkeypatch, options):
    fill(coin, "k", [1000] * 10 + [100])
    coin.flush()
    monkeypatch.setattr(time, "time", lambda: 10.1 * HOUR)
    answer = coin.rate("m", "k", **options)
    assert (answer.rate, answer.inflation) == (pytest.approx(1000), 1)
    assert (answer.dispersion, answer.warnings) == (None, [])
    monkeypatch.setattr(time, "time", lambda: 10 * HOUR)
    assert coin.rate("m", "k", window="1h").seconds == pytest.approx(1)


def test_old_data_ends_where_it_ends_unless_the_question_is_about_now(coin):
    fill(coin, "k", [40, 44, 36])
    answer = coin.rate("m", "k")
    assert (answer.rate, answer.span.end) == (40, "1970-01-01T03:00:00Z")
    assert "no events since 1970-01-01T03:00:00Z" in answer.warnings[0]
    assert coin.rate("m", "k", window="7d").rate == coin.rate("m", "k", half_life="1s").rate == 0
    diluted = coin.rate("m", "k", at="now")
    assert diluted.rate == pytest.approx(120 * HOUR / time.time())
    assert "from 1970-01-01T03:00:00Z on have no events" in diluted.warnings[0]


def test_a_key_that_began_late_is_pointed_out(coin):
    fill(coin, "old", [50] * 12)
    fill(coin, "new", [50] * 3, first=9)
    old, new = coin.busiest_rates("m", at=11 * HOUR).keys
    assert (old.warnings, new.rate) == ([], 12.5)
    assert "the 9 steps before 1970-01-01T09:00:00Z" in new.warnings[0]
    assert new == coin.rate("m", "new", at=11 * HOUR)


def test_a_table_has_the_warnings_of_its_keys(coin):
    fill(coin, "old", [50] * 30)
    for n in range(5):
        fill(coin, f"new{n}", [50] * (8 - n), first=22 + n)
    *first, last = coin.busiest_rates("m", at=29 * HOUR).warnings
    assert [warning[:20] for warning in first] == [
        f'"new{n}": the 2{2 + n} steps' for n in range(3)
    ]
    assert last.startswith("and 2 more")


def test_a_silence_far_longer_than_the_usual_pause_is_pointed_out(coin):
    fill(coin, "stopped", [50] * 56)
    fill(coin, "by day", ([50] * 8 + [0] * 4) * 5)
    assert "the 4 steps from" in coin.rate("m", "stopped", at=59 * HOUR).warnings[0]
    assert coin.rate("m", "by day", at=59 * HOUR).warnings == []


def test_a_burst_in_the_step_in_progress_is_not_taken_for_steady_traffic(coin, monkeypatch):
    fill(coin, "burst", [10] * 12 + [3000])
    fill(coin, "new", [300], first=12)
    coin.flush()
    monkeypatch.setattr(time, "time", lambda: 12.5 * HOUR)
    burst, new = coin.rate("m", "burst"), coin.rate("m", "new")
    assert burst.dispersion.steps == new.dispersion.steps == 13
    assert burst.interval[0] < 20
    assert "the 12 steps before" in new.warnings[0]


@pytest.mark.parametrize(
    ("counts", "options", "is_warned"),
    [
        ([600], {}, True),
        ([50, 600, 600, 600], {}, True),
        ([50, 600, 600, 600], {"window": "3h"}, False),
        ([550, 600, 600, 600], {}, False),
        ([50, *[600] * 40], {}, True),
        ([1, *[25] * 40], {}, False),
    ],
)
def test_a_first_step_that_may_be_partly_counted_is_pointed_out(coin, counts, options, is_warned):
    fill(coin, "k", counts, first=5)
    warnings = coin.rate("m", "k", at=(4 + len(counts)) * HOUR, **options).warnings
    assert any("if counting began later" in warning for warning in warnings) == is_warned


def test_a_half_life_weights_the_events_and_the_time(coin):
    fill(coin, "k", [8, 0, 4])
    answer = coin.rate("m", "k", half_life="1h", at=2 * HOUR)
    assert (answer.events, answer.seconds) == (6, pytest.approx(1.75 * HOUR))


def test_a_wobble_widens_both_intervals(coin):
    fill(coin, "k", counts := [1000, 1300, 700, 1200, 900, 800, 1100])
    answer, student = coin.rate("m", "k", at=6 * HOUR), stats.t(6, 1000, stats.sem(counts))
    assert answer.dispersion.ratio == pytest.approx(stats.tvar(counts) / 1000)
    assert answer.interval == pytest.approx(student.interval(0.95), rel=0.03)
    spread = stats.t(6, 1000, stats.tstd(counts) * (8 / 7) ** 0.5).interval(0.95)
    assert answer.next.interval == pytest.approx(spread, abs=90)


def test_every_kind_and_one_category(coin):
    fill(coin, "default", [40])
    coin.define("die", kind="category", step="1h", keep="1d")
    coin.observe("die", counts={"200": 7, "500": 2}, time=0)
    coin.define("size", kind="amount", step="1h", keep="1d")
    for amount in 1.5, -3, 0:
        coin.observe("size", amount=amount, time=0)
    asked = [("m", None), ("m", "failure"), ("die", None), ("die", 500), ("size", None)]
    for (model, category), events in zip(asked, [40, 30, 9, 2, 3], strict=True):
        answer = coin.rate(model, category=category, at=0)
        assert (answer.events, answer.rate) == (events, events)
        assert coin.busiest_rates(model, category=category, at=0).keys == [answer]
    for model, options, words in [
        ("size", {"category": "x"}, "no categories"),
        ("die", {"category": "404"}, "no outcome"),
        ("die", {"per": "day"}, "not a duration"),
        ("die", {"prior": 2}, "takes none"),
    ]:
        with pytest.raises(BadRequest, match=words):
            coin.busiest_rates(model, at=-DAY / 4, **options)
    coin.define("timeless", kind="coin")
    with pytest.raises(Conflict, match="keeps no history"):
        coin.rate("timeless")


def test_the_command_chooses_keys_as_query_does(coin, store_url, namespace):
    def run(*words):
        settings = ["--at", str(2 * HOUR), "--store", store_url, "--namespace", namespace]
        result = CliRunner().invoke(app, ["rate", "m", *words, *settings])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "0 events" in run()
    fill(coin, "[bold]\x1b[2J", [30, 900, 30])
    fill(coin, "b", [3, 3, 3])
    coin.flush()
    assert "the 1 busiest of 2 keys" in (table := run("--limit", "1"))
    assert "[bold]" in table
    assert "\x1b" not in table
    fill(coin, "default", [30, 900, 30])
    coin.flush()
    assert "more than chance allows" in run()
    same = coin.rate("m", per="1m", at=2 * HOUR)
    assert json.loads(run("--per", "1m", "--json")) == json.loads(msgspec.json.encode(same))
