import json
import time

import numpy as np
import pytest
from scipy import stats

import streamer
from streamer.core.rule_checks import FEWEST_STEPS
from streamer.core.times import format_time
from streamer.queries.alerts import silence
from streamer.store.changes import Mark

WELL, BAD = (5, 1_000), (300, 1_000)


def watch(beliefs, kind="coin", **rule):
    beliefs.define("m", kind=kind, step="1m")
    beliefs.define_rule("r", model="m", **rule)


def firing(beliefs, **options):
    answer = beliefs.alerts(**options)
    assert not answer.stale, answer.problems
    return [alert.key for alert in answer.firing]


def minutes_ago(clock, n):
    return format_time((clock.now // 60 - n) * 60)


def test_it_fires_for_trouble_and_not_for_tiny_quiet_or_recovered_keys(beliefs, minutes, clock):
    watch(beliefs, above=0.02, window="5m")
    minutes(
        beliefs,
        "m",
        well=[WELL] * 30,
        broken=[WELL] * 27 + [BAD] * 3,
        new=[(150, 150)],
        recovered=[BAD] * 24 + [WELL] * 6,
        quiet=[BAD] + [None] * 29,
        tiny=[(1, 1)],
        unsure=[(3, 100)],
    )
    answer = beliefs.alerts()
    assert [(a.rule, a.key) for a in answer.firing] == [("r", "new"), ("r", "broken")]
    assert [near.key for near in answer.near] == ["tiny", "unsure"]
    alert = answer.firing[1]
    assert (alert.observations, alert.value, alert.threshold) == (6_000, 915 / 6_000, 0.02)
    assert alert.interval == pytest.approx(stats.binomtest(915, 6_000).proportion_ci(0.98))
    assert alert.since == minutes_ago(clock, 2)
    assert alert.message == "the rate is 15.2%, surely above 2% (6,000 observations in 5m)"


@pytest.mark.parametrize("side", ["above", "below"])
def test_it_is_the_exact_binomial_test_whatever_the_prior(embedded, minutes, side):
    watch(embedded, probability=0.95, **{side: 0.3})
    embedded.define("m", prior=[1e6, 1] if side == "above" else [1, 1e6])
    cases = {f"{k}of{n}": (k, n) for n in (1, 2, 3, 10, 40) for k in range(n + 1)}
    minutes(embedded, "m", **{key: [case] for key, case in cases.items()})
    way = "greater" if side == "above" else "less"
    sure = {key for key, c in cases.items() if stats.binomtest(*c, 0.3, way).pvalue <= 0.05}
    assert set(firing(embedded)) == sure != set()


def test_the_step_in_progress_counts_and_a_new_one_empties_no_window(embedded, minutes, clock):
    watch(embedded, above=0.02, window="1m")
    minutes(embedded, "m", a=[(30, 6_000)] * 5 + [(10, 2_000)])
    assert firing(embedded) == []
    minutes(embedded, "m", a=[(180, 600)])  # six seconds at 30%
    assert firing(embedded) == ["a"]
    minutes(embedded, "m", a=[(600, 2_000)])
    clock.now += 40
    assert firing(embedded) == ["a"]


def test_for_waits_at_least_that_long(embedded, minutes):
    watch(embedded, above=0.02, for_="2m")
    keys = {f"for{n}": [WELL] * (9 - n) + [BAD] * n for n in (1, 3, 4)}
    minutes(embedded, "m", **keys, interrupted=[BAD] * 6 + [WELL] + [BAD] * 2)
    assert firing(embedded) == ["for4"]  # it held at three steps' ends, and holds now
    assert [near.key for near in embedded.alerts().near] == ["for1", "for3", "interrupted"]


def test_min_observations_and_a_coin_s_failure(embedded, minutes):
    watch(embedded, above=0.1, category="failure", min_observations=20)
    embedded.define("m", labels=["passed", "failed"])
    assert embedded.define_rule("r", category="failed").category == ["failure"]
    minutes(embedded, "m", few=[(0, 19)], many=[(0, 20)], well=[(50, 50)])
    [alert] = embedded.alerts().firing
    assert (alert.key, alert.message[:29]) == ("many", "the share of failed is 100%, ")


def test_categories_that_an_open_model_has_not_seen_have_no_share(beliefs, minutes):
    watch(beliefs, "category", above=0.02, category="500,503")
    beliefs.define_rule("none", model="m", below=0.5, category=201)
    minutes(beliefs, "m", a=[{"200": 100}], b=[{"200": 100}])
    assert [(a.rule, a.key) for a in beliefs.alerts().firing] == [("none", "a"), ("none", "b")]
    assert 'r: "m" has never had the category "500" or "503"' in beliefs.alerts().warnings
    minutes(beliefs, "m", a=[{"500": 5, "503": 5}], b=[{"500": 5, "404": 5}])
    assert firing(beliefs, rule="r") == ["a"]


def test_a_segment(beliefs, minutes):
    beliefs.define("m", kind="coin", step="1m", dimensions=["route", "zone"])
    beliefs.define_rule("r", model="m", above=0.02, only="zone=eu", group_by="route")
    beliefs.define_rule("sum", model="m", above=0.02, group_by="")
    keys = {"a/eu": [BAD], "a/us": [WELL], "b/eu": [WELL], "b/us": [BAD]}
    minutes(beliefs, "m", **keys)
    found = [(a.rule, a.key, a.observations) for a in beliefs.alerts().firing]
    assert found == [("r", "a", 1_000), ("sum", "default", 4_000)]


def test_amounts(beliefs, minutes):
    rng = np.random.default_rng(0)
    watch(beliefs, "amount", above=500, quantile=0.9, window="3m")
    beliefs.define_rule("mean", model="m", above=500, window="3m")
    beliefs.define_rule("low", model="m", below=500, quantile=0.5, window="3m")
    beliefs.define_rule("low_mean", model="m", below=200, window="3m")
    scales = {"quick": 100, "tail": 350, "slow": 1_500}
    keys = {key: rng.exponential(scale, (4, 50)).round() for key, scale in scales.items()}
    minutes(beliefs, "m", **keys, exactly=[[500] * 50], one=[[9_000]])
    found = {(a.rule, a.key): a for a in beliefs.alerts().firing}
    assert found.keys() == {
        *[("r", "slow"), ("r", "tail"), ("mean", "slow")],
        *[("low", "quick"), ("low", "tail"), ("low_mean", "quick")],
    }
    assert found["mean", "slow"].value == pytest.approx(keys["slow"].mean())
    assert found["r", "tail"].value == pytest.approx(np.quantile(keys["tail"], 0.9), rel=0.05)


def test_a_few_equal_amounts_are_not_a_sure_mean(embedded, minutes):
    watch(embedded, "amount", above=500)
    minutes(embedded, "m", few=[[30_000] * 3], many=[[30_000] * 7])
    assert firing(embedded) == ["many"]


@pytest.mark.parametrize("kind", ["coin", "category", "amount"])
def test_silence(beliefs, minutes, clock, kind):
    watch(beliefs, kind, silent="5m")
    busy, lone, storm = (
        {"coin": (0, n), "category": {"x": n}, "amount": [1] * n}[kind] for n in (5, 1, 2_000)
    )
    minutes(
        beliefs,
        "m",
        alive=[busy] * 140,
        stopped=[busy] * 134 + [None] * 6,
        paused=[busy] * 135 + [None] * 5,
        after_a_storm=[busy] * 129 + [storm] + [None] * 10,
        stopped_again=[busy] * 90 + [None] * 10 + [busy] * 30 + [None] * 10,
        back=[busy] * 100 + [None] * 39 + [busy],
        long_dead=[busy] * 70 + [None] * 70,
        sporadic=([lone] + [None] * 9) * 11 + [None] * 30,
        one_burst=[storm] + [None] * 50,
    )
    assert firing(beliefs) == ["after_a_storm", "stopped", "stopped_again"]
    alert = beliefs.alerts().firing[1]
    assert alert.message == "no events for 5m, after 300 in the 1h before"
    assert alert.since == minutes_ago(clock, 5)


def test_all_traffic_stopping_is_a_silence(embedded, minutes, clock):
    watch(embedded, silent="1m")
    minutes(embedded, "m", a=[WELL] * 10)
    clock.now += 60
    assert firing(embedded) == []
    clock.now += 60
    assert firing(embedded) == ["a"] and not embedded.alerts().warnings
    clock.now += 7_200
    assert embedded.alerts().warnings == ['r: "m" has no events in its window to judge']


def test_later_events_do_not_hide_that_the_window_is_empty(embedded, minutes, clock):
    watch(embedded, above=0.02, window="5m")
    minutes(embedded, "m", a=[BAD] + [None] * 30 + [BAD])
    empty = ['r: "m" has no events in its window to judge']
    assert embedded.alerts(at=clock.now - 600).warnings == empty
    assert embedded.alerts(at=clock.now - 1_800).warnings == []
    clock.now -= 120  # as if the events came from a clock that is ahead
    assert embedded.alerts().warnings == empty


def test_steady_sporadic_keys_are_seldom_silent(embedded, minutes):
    rng = np.random.default_rng(0)
    watch(embedded, silent="10m")
    counts = rng.poisson(np.geomspace(0.02, 2, 100)[:, None], (100, 160))
    keys = {f"k{i}": [(0, n) if n else None for n in row] for i, row in enumerate(counts)}
    minutes(embedded, "m", **keys)
    assert embedded.backtest("r").keys <= 3


def shifted(rng, before, after, steps=10):
    return [(rng.binomial(1_000, p), 1_000) for p in [before] * 70 + [after] * steps]


def test_drift_has_a_direction_and_a_size(beliefs, minutes, clock):
    rng = np.random.default_rng(0)
    watch(beliefs, drift="up")
    beliefs.define_rule("any", model="m", drift="any", min_change=0.08, for_="1m")
    beliefs.define_rule("patient", model="m", drift="any", for_="9m")
    beliefs.define_rule("failures", model="m", drift="up", category="failure")
    minutes(
        beliefs,
        "m",
        up=shifted(rng, 0.05, 0.1),
        down=shifted(rng, 0.2, 0.1),
        steady=shifted(rng, 0.1, 0.1),
        spike=shifted(rng, 0.05, 0.4) + shifted(rng, 0.05, 0.05)[:10],
    )
    found = beliefs.alerts().firing
    assert [(a.rule, a.key) for a in found] == [("any", "down"), ("failures", "down"), ("r", "up")]
    assert found[1].value == pytest.approx(0.9, abs=0.01)
    assert found[2].threshold == pytest.approx(0.05, abs=0.01)
    assert found[2].since == minutes_ago(clock, 9)
    assert "spike" not in {near.key for near in beliefs.alerts().near}


@pytest.mark.parametrize(("days", "doubt"), [(0, "daily"), (1, "weekly"), (7, None)])
def test_drift_says_which_cycle_it_could_not_rule_out(embedded, minutes, days, doubt):
    rng = np.random.default_rng(0)
    embedded.define("m", kind="coin", step="2m", keep="8d")
    embedded.define_rule("r", model="m", drift="up")
    earlier_day = shifted(rng, 0.05, 0.05, steps=24) + [None] * (1_440 - 94)
    minutes(embedded, "m", a=earlier_day * days + shifted(rng, 0.05, 0.2, steps=24))
    [alert] = embedded.alerts().firing
    assert alert.message.endswith(f"rule out a {doubt} cycle" if doubt else "stayed there")


def test_drift_of_categories(embedded, minutes):
    watch(embedded, "category", drift="up", category=["500", "503"])
    embedded.define_rule("any", model="m", drift="any")
    rows = shifted(np.random.default_rng(0), 0.05, 0.2)
    minutes(embedded, "m", a=[{"200": n - int(k), "500": int(k)} for k, n in rows])
    messages = [alert.message.partition(" has")[0] for alert in embedded.alerts().firing]
    assert messages == ["the share of 500", "the share of 500 or 503"]


def test_the_shortest_window_that_is_allowed_can_drift(embedded, minutes):
    rng = np.random.default_rng(0)
    watch(embedded, drift="up", window=FEWEST_STEPS["drift"] * 60)
    minutes(embedded, "m", **{f"k{i}": shifted(rng, 0.05, 0.5, steps=12) for i in range(20)})
    assert len(firing(embedded)) >= 15


def test_a_broken_rule_says_why_and_hides_no_other(embedded, minutes, monkeypatch):
    embedded.define("m", kind="coin", step="1m", dimensions=["zone"])
    embedded.define_rule("a_slip", model="m", above=0.02, only="zone=ue")
    embedded.define_rule("fault", model="m", silent="5m")
    embedded.define_rule("sound", model="m", above=0.02)
    minutes(embedded, "m", eu=[BAD])
    monkeypatch.delattr(silence.Silence, "verdicts")
    answer = embedded.alerts()
    assert answer.stale and [alert.rule for alert in answer.firing] == ["sound"]
    assert [(p.rule, p.reason) for p in answer.problems] == [
        ("a_slip", "failed"),
        ("fault", "failed"),
    ]
    assert 'no key of "m" has zone = "ue"' in answer.problems[0].message


def test_times_that_cannot_be_judged(embedded, minutes, clock):
    watch(embedded, above=0.02)
    minutes(embedded, "m", a=[BAD])
    assert "goes back only to" in embedded.alerts(at="2001-01-01").problems[0].message
    with pytest.raises(streamer.BadRequest, match="future"):
        embedded.alerts(at=clock.now + 3_600)


@pytest.mark.parametrize(
    ("behind", "has_worker", "is_stale"),
    [
        (1, True, False),
        (11, True, False),
        (1, False, True),
        (1_200, True, True),
        (None, True, True),
        (11, "killed", True),
    ],
    ids=["current", "a little behind", "stopped", "behind", "never caught up", "killed"],
)
def test_when_counting_is_behind_it_cannot_tell(
    redis_server, namespace, behind, has_worker, is_stale
):
    with streamer.connect(store=redis_server.url, namespace=namespace) as beliefs:
        watch(beliefs, silent="5m")
        beliefs.define_rule("errors", model="m", above=0.02, window="1h")
        store, last = beliefs.store, time.time() - (behind or 1_200)
        for ago in range(60):
            beliefs.observe("m", "a", successes=300, trials=1_000, time=last - 60 * ago)
        beliefs.flush()
        counted_to = store.now() - behind if behind else 0
        store.note_counted(store.catalog().stamp, [(None, Mark(counted_to))])
        last_heard = time.time() - 11 * (has_worker == "killed")
        report = {"name": "w", "time": last_heard, "rate": 0, "observations": 0, "partitions": []}
        store.report("worker", json.dumps(report) if has_worker else None)

        answer = beliefs.alerts()
        assert [alert.rule for alert in answer.firing] == ["errors"]  # and the key is not silent
        assert answer.stale == is_stale
        assert [p.reason for p in answer.problems] == ["behind", "behind"] * is_stale
        assert sum("is counted only up to" in each for each in answer.warnings) == (
            behind == 11 and not is_stale
        )
        assert beliefs.alerts(at=last - 600).stale == (behind is None)
