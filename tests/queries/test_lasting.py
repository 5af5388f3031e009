"""`drift` with `lasting`, through real stores."""

import shlex
import time

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app
from streamer.errors import BadRequest
from streamer.queries.drift import DriftQuestion
from streamer.queries.lasting import LastingDrift
from streamer.queries.yes_or_no import view_of_steps
from streamer.store.changes import Mark

HOUR, DAY = 3600, 86_400
USUAL = [10, 13, 8, 11, 9, 14, 7, 12, 10, 9, 12] * 20
STORIES = {
    "steady": USUAL[:80],
    "rose": USUAL[:70] + [n + 30 for n in USUAL[:10]],
    "fell": [n + 60 for n in USUAL[:65]] + USUAL[:15],
    "spiked": USUAL[:60] + [150] * 8 + USUAL[:12],
    "new": [None] * 75 + [200] * 5,
}
AT = {"lasting": True, "at": 79 * DAY}


def day(n):
    return pd.Timestamp(n * DAY, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ")


def feed(beliefs, stories, step=DAY, start=0, model="m", **options):
    beliefs.define(model, kind="coin", step=step, keep=1_000 * step, **options)
    for key, story in stories.items():
        for i, n in enumerate(story):
            if n is not None:
                beliefs.observe(model, key, successes=n, trials=200, time=start + i * step)
    beliefs.flush()


@pytest.fixture(scope="module")
def coins(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("lasting") / "streamer.db") as client:
        feed(client, STORIES)
        yield client


def run(beliefs, line):
    where = ["--store", str(beliefs.settings.store), "--namespace", beliefs.settings.namespace]
    return CliRunner().invoke(app, [*where, *shlex.split(line)], catch_exceptions=False)


def test_gives_directions_and_lists_a_spike_apart(beliefs):
    feed(beliefs, STORIES)
    answer = beliefs.drift("m", **AT)
    assert {k.key: (k.direction, k.change.time) for k in answer.keys} == {
        "rose": ("up", day(70)),
        "fell": ("down", day(65)),
    }
    assert (answer.changed, answer.total, answer.span.start) == (2, 5, day(20))
    [spike] = answer.spikes
    assert (spike.key, spike.direction, spike.start, spike.end) == (
        "spiked",
        "up",
        day(60),
        day(68),
    )
    assert spike.during == pytest.approx(0.75)
    assert spike.usual == pytest.approx(np.mean(USUAL[20:60] + USUAL[:12]) / 200)
    assert answer.warnings[0].startswith("1 of 5 keys could not be judged")
    for found in answer.keys:
        assert beliefs.drift("m", found.key, **AT).keys == [found]


def test_one_key_has_a_finding(coins):
    findings = [coins.drift("m", key, **AT).keys[0].finding for key in [*STORIES, "unseen"]]
    assert findings == ["steady", "drift", "drift", "spike", "too_few_steps", "too_few_steps"]
    change = coins.drift("m", "rose", **AT).keys[0].change
    assert change.after.counts["success"] == sum(STORIES["rose"][70:])
    assert (change.before.observations, change.after.observations) == (50 * 200, 10 * 200)
    small = coins.drift("m", "rose", min_change=0.2, **AT)
    assert (small.drift, small.keys[0].finding) == (False, "small")
    assert [found.key for found in coins.drift("m", min_change=0.2, **AT).keys] == ["fell"]
    assert coins.drift("m", "rose", category="failure", **AT).keys[0].direction == "down"
    assert coins.drift("m", lasting=True, at=900 * DAY).total == 0


def test_a_window_sets_the_steps_that_are_judged(coins):
    answer = coins.drift("m", among=["rose", "steady"], window="30d", **AT)
    assert (answer.span.steps, answer.total, answer.changed) == (30, 2, 1)
    for wrong in ({"window": "14d"}, {"window": "1001d"}, {"half_life": "1d"}, {"quantile": 0.5}):
        with pytest.raises(BadRequest, match=next(iter(wrong)).replace("_", ".")):
            coins.drift("m", **wrong, **AT)


def test_the_step_in_progress_is_left_out(beliefs):
    step = 30 * DAY
    start = (time.time() // step - 30) * step
    feed(beliefs, {"k": USUAL[:24] + [90] * 7}, step, start)
    assert not beliefs.drift("m", lasting=True).drift
    feed(beliefs, {"k": USUAL[:23] + [90] * 8}, step, start, model="sooner")
    assert beliefs.drift("sooner", lasting=True).keys[0].change.after.observations == 7 * 200


def test_a_weekend_is_drift_only_until_there_was_one_before(beliefs):
    hours = [USUAL[i % 11] + 40 * (i % 168 >= 120) for i in range(300)]
    feed(beliefs, {"k": hours, **{f"flat{i}": USUAL[:132] for i in range(4)}}, HOUR)
    first = beliefs.drift("m", lasting=True, at=131 * HOUR)
    assert first.changed == 1 and "may be a weekly cycle" in first.warnings[0]
    assert beliefs.drift("m", "k", lasting=True, at=299 * HOUR).keys[0].finding == "steady"


def test_categories_one_several_or_any(beliefs):
    beliefs.define("m", kind="category", step="1d", keep="100d")
    for i in range(60):
        counts = {"200": 900, "404": USUAL[i + 3], "500": USUAL[i], "503": 1 + 40 * (i >= 50)}
        beliefs.observe("m", "k", counts=counts, time=(i + 20) * DAY)
    for category, outcome, direction in [
        (None, "503", "up"),
        ("200", "200", "down"),
        (["500", "503"], "500,503", "up"),
    ]:
        [found] = beliefs.drift("m", category=category, **AT).keys
        assert (found.change.outcome, found.direction) == (outcome, direction)
        assert found.change.time == day(70) and outcome in found.change.after.predictive
    assert not beliefs.drift("m", category="404", **AT).drift
    with pytest.raises(BadRequest, match="501"):
        beliefs.drift("m", category="501", **AT)


def test_segments(beliefs):
    stories = {"a/x": STORIES["rose"], "a/y": STORIES["steady"], "b/y": STORIES["steady"]}
    feed(beliefs, stories, dimensions=["route", "zone"])
    assert [found.key for found in beliefs.drift("m", group_by="route", **AT).keys] == ["a"]
    assert not beliefs.drift("m", only="zone=y", **AT).drift


def test_a_tail_drifts_while_the_median_stays(beliefs):
    beliefs.define("m", kind="amount", step="1d", keep="100d")
    frame = pd.DataFrame({"t": np.arange(50, 80).repeat(100) * DAY, "x": np.tile(range(100), 30)})
    frame["x"] += np.array(USUAL[:30]).repeat(100)
    frame.loc[(frame.t >= 70 * DAY) & (frame.index % 100 >= 85), "x"] += 500
    for t, x in frame.to_numpy().tolist():
        beliefs.observe("m", "k", amount=x, time=t)
    after = frame.x[frame.t >= 70 * DAY]
    [mean], [tail] = (beliefs.drift("m", quantile=q, **AT).keys for q in (None, 0.9))
    assert mean.direction == tail.direction == "up" and tail.change.time == day(70)
    assert mean.change.after.value == pytest.approx(after.mean())
    assert tail.change.after.value == pytest.approx(after.quantile(0.9), rel=0.02)
    assert tail.change.size == tail.change.after.value - tail.change.before.value
    assert beliefs.drift("m", "k", quantile=0.5, **AT).keys[0].finding == "steady"
    assert beliefs.drift("m", quantile=0.5, lasting=True, at=900 * DAY).total == 0
    assert "drifted up" in run(beliefs, f"drift m k --lasting --quantile 0.9 --at {day(79)}").stdout


def test_a_replay_finds_what_asking_at_each_step_does(coins):
    watch = LastingDrift(view_of_steps(coins.store, DriftQuestion(model="m", at=79 * DAY), None))
    watch.hold()
    for step in range(60, 80, 2):
        found = watch.at(step, spikes=False)
        replayed = {key for key, way in zip(found.keys, found.verdicts.drift, strict=True) if way}
        assert replayed == {k.key for k in coins.drift("m", lasting=True, at=step * DAY).keys}


@pytest.mark.parametrize(
    ("key", "status", "text"),
    [
        ("", 1, "spikes that have ended"),
        ("fell", 1, "drifted down at"),
        ("spiked", 0, "only a spike that has ended"),
        ("steady", 0, "no lasting drift"),
        ("new", 0, "too few steps"),
    ],
)
def test_the_command(coins, key, status, text):
    result = run(coins, f"drift m {key} --lasting --fail-on-drift --at {day(79)}")
    assert result.exit_code == status and text in result.stdout


@pytest.mark.parametrize("flag", ["", "--lasting"])
def test_no_all_clear_while_counting_is_behind(redis_server, namespace, flag):
    with streamer.connect(store=redis_server.url, namespace=namespace) as beliefs:
        feed(beliefs, {"k": USUAL[:20]})
        line, store = f"drift m {flag} --at {day(19)}", beliefs.store
        assert run(beliefs, f"{line} --fail-on-drift").exit_code == 0
        store.note_counted(store.catalog().stamp, [(None, Mark(123.5, {}))])
        result = run(beliefs, f"{line} --fail-on-drift")
        assert result.exit_code == 1 and "is counted only up to" in result.stderr
        assert run(beliefs, line).exit_code == 0
