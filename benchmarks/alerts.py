"""False alerts, the delay of true ones, and the time that rules take on 10,000 keys.

    python -m benchmarks.alerts [steady] [flights] [delay] [speed]

All of it goes through the product: events are fed to a store, and rules are asked or replayed.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import redis

import streamer
from benchmarks.decisions import milliseconds
from benchmarks.lasting import (
    HOUR,
    LOOKS,
    MILD,
    RATE,
    Case,
    Rng,
    daily,
    head,
    show,
    storms,
    weekends,
    wobble,
)
from producers.flights import data_file
from scripts.servers import Redis
from streamer.inference.cycles import DAY
from streamer.inference.posterior import Floats

STREAMS, HISTORY = 400, 500
KEYS = 10_000

STEADY = (
    Case("20% wobble", DAY, (wobble(0.2),), traffic=(wobble(0.2),)),
    Case("Storms", DAY, (MILD, storms), traffic=(storms,)),
    Case("Daily and weekly cycles", HOUR, (MILD, daily, weekends), traffic=(daily, weekends)),
    Case("One event a step, wobbling", HOUR, (wobble(0.2),), 1, (wobble(0.5),)),
    Case("One event in five steps, cycling", HOUR, (wobble(0.2),), 0.2, (daily,)),
)


@contextmanager
def embedded() -> Iterator[streamer.Beliefs]:
    with (
        tempfile.TemporaryDirectory() as folder,
        streamer.connect(store=f"{folder}/db", kafka="") as beliefs,
    ):
        yield beliefs


def feed(beliefs: streamer.Beliefs, model: str, hits: Any, n: Floats, step: int) -> float:
    """Keys × steps, of which the last is in progress. Gives a time in the last whole step."""
    key, column = n.nonzero()
    times = (int(time.time() // step) - n.shape[1] + 1 + column) * step
    columns = {
        "key": key,
        "time": times,
        "hits": hits[key, column],
        "n": n[key, column].astype(int),
    }
    beliefs.define(model, kind="coin", step=step)
    beliefs.feed(columns, model, key="key", time="time", successes="hits", trials="n")
    return float(times.max() - step)


def steady(rng: Rng) -> None:
    """The rate is 5%. In a storm, and at the peak of the cycles, it truly is over twice that."""
    head(
        f"Steady keys ever flagged in {LOOKS} looks",
        '`drift = "any"`',
        "`silent`, 10 steps",
        "`above` twice the rate",
        "The same, `for` 2 steps",
    )
    for case in STEADY:
        n, level = (each[:, -HISTORY:] for each in case.draw(rng, STREAMS, LOOKS))
        rules: list[dict[str, object]] = [
            {"drift": "any"},
            {"silent": 10 * case.step},
            {"above": 2 * RATE},
            {"above": 2 * RATE, "for": 2 * case.step},
        ]
        with embedded() as beliefs:
            last = feed(beliefs, "m", rng.binomial(n.astype(int), RATE * level), n, case.step)
            replay = partial(beliefs.backtest, start=last - (LOOKS - 1) * case.step, at=last)
            found = [replay(settings={"model": "m", **rule}) for rule in rules]
        show(case.name, *(f"{each.keys / STREAMS:.1%}" for each in found))


def flights(_: Rng) -> None:
    """From March on, when there are 60 days to judge."""
    frame = pd.read_csv(data_file(), usecols=["carrier", "arr_delay", "time_hour"]).dropna()
    days = frame.assign(day=frame.time_hour.str[:10]).query("'2013-03' < day < '2014'")
    flown = len(days[["carrier", "day"]].drop_duplicates())
    head("Flights", "Episodes", f"Of {flown:,} carrier-days, flagged")
    with embedded() as beliefs:
        beliefs.define("late", kind="coin", step="1d")
        beliefs.define("delay", kind="amount", step="1d")
        beliefs.feed(frame, "late", key="carrier", time="time_hour", success="arr_delay >= 15")
        beliefs.feed(frame, "delay", key="carrier", time="time_hour", amount="arr_delay")
        rules: dict[str, dict[str, object]] = {
            "Share late drifts": {"model": "late", "drift": "any"},
            "Mean delay drifts": {"model": "delay", "drift": "any"},
            "Silent for 2 days": {"model": "late", "silent": "2d"},
            "Over half are late in 3 days": {"model": "late", "above": 0.5, "window": "3d"},
        }
        for name, rule in rules.items():
            found = beliefs.backtest(
                settings=rule, start="2013-03-01", at="2013-12-31", limit=9_999
            )
            show(name, str(found.total), f"{sum(e.steps for e in found.episodes) / flown:.1%}")


def delay(rng: Rng) -> None:
    """On a simulated clock, so without the time that counting and sending take."""
    streams, before, most = 200, 360, 120
    start = int(time.time()) // HOUR * HOUR - HOUR
    head("0.5% to 30%; above 2% over 5m, by 1m", "Median seconds", "Slowest")
    for each in (10, 100, 1_000):
        rises = before + rng.integers(60, size=streams)
        found = np.full(streams, np.inf)
        with embedded() as beliefs:
            beliefs.define("m", kind="coin", step="1m")
            beliefs.define_rule("r", model="m", above=0.02, window="5m")
            for second in range(before + most):
                hits = rng.binomial(each, np.where(second >= rises, 0.3, 0.005))
                with patch("time.time", return_value=start + second):
                    columns = {"key": np.arange(streams), "hits": hits, "n": np.full(streams, each)}
                    columns["time"] = np.full(streams, start + second)
                    beliefs.feed(columns, "m", key="key", time="time", successes="hits", trials="n")
                    keys = [int(a.key) for a in beliefs.alerts().firing] if second >= before else []
                found[keys] = np.minimum(found, second + 1 - rises)[keys]
        show(f"{each:,} events a second", f"{np.median(found):g}", f"{found.max():g}")


def speed(rng: Rng) -> None:
    """Keys have events in every step, but 12 steps ago 1% went wrong, and 1% stopped."""
    steps, step = 130, HOUR
    level, n = np.ones((KEYS, steps)), np.full((KEYS, steps), 200.0)
    level[::100, -12:], n[1::100, -12:] = 4, 0
    rules: dict[str, dict[str, Any]] = {
        "A rate, over 5 steps": {"model": "coin", "above": 0.1, "window": "5h", "for_": "2h"},
        "The same, and every key fires": {"model": "coin", "above": 0.01, "window": "5h"},
        "A share of two categories": {
            "model": "die",
            "above": 0.6,
            "category": "0,1",
            "window": "5h",
        },
        "A mean": {"model": "amount", "above": 200, "window": "5h"},
        "A quantile": {"model": "amount", "above": 500, "quantile": 0.9, "window": "5h"},
        "Silent, for 10 steps": {"model": "coin", "silent": "10h"},
        "Drift, over 60 steps": {"model": "coin", "drift": "up"},
    }
    with Redis() as server, streamer.connect(store=server.url, kafka="") as beliefs:
        feed(beliefs, "coin", rng.binomial(n.astype(int), RATE * level), n, step)
        key, ago = np.indices((KEYS, 7)).reshape(2, -1).repeat(20, axis=1)
        columns = {"key": key, "time": int(time.time()) - ago * step}
        columns["ms"] = (rng.exponential(100, len(key)) * level[key, -1]).round()
        columns["face"] = (rng.integers(5, size=len(key)) // level[key, -1]).astype(int)
        beliefs.define_all(
            {"die": {"kind": "category", "step": step}, "amount": {"kind": "amount", "step": step}}
        )
        beliefs.feed(columns, "die", key="key", time="time", category="face")
        beliefs.feed(columns, "amount", key="key", time="time", amount="ms")
        head(f"{KEYS:,} keys in Redis", "Firing", "Seconds", "Of CPU, with Redis's")
        for name, rule in rules.items():
            beliefs.define_rule("r", **rule)
            answer = beliefs.alerts()
            assert not answer.stale, answer.problems
            start, seconds = cpu(server.url), milliseconds(beliefs.alerts, 3) / 1000
            used = (cpu(server.url) - start) / 4  # with the run that warms up
            show(name, f"{len(answer.firing):,}", f"{seconds:.2f}", f"{used:.2f}")


def cpu(url: str) -> float:
    with redis.Redis.from_url(url) as client:
        info: Any = client.info("cpu")
    return time.process_time() + float(info["used_cpu_sys"] + info["used_cpu_user"])


def main() -> None:
    parts = {part.__name__: part for part in (steady, flights, delay, speed)}
    for name in sys.argv[1:] or parts:
        parts[name](np.random.default_rng(0))


if __name__ == "__main__":
    main()
