"""How often `drift --lasting` flags a steady key, and how soon it finds a shift, beside `drift`.

    python -m benchmarks.lasting [steady] [shifts] [spikes] [amounts] [flights] [speed]

Each part takes a minute or two. Both tests see the same seeded streams, and are asked after
every step about the last 60.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from scipy import signal

import streamer
from producers.flights import data_file
from scripts.servers import Redis
from streamer.inference.changepoint import THRESHOLD, change_points
from streamer.inference.cycles import DAY, WEEK
from streamer.inference.lasting import STEPS, Verdicts, lasting
from streamer.inference.posterior import Floats
from streamer.inference.series import Flags, Series
from streamer.inference.sparse import Indices
from streamer.queries.amounts.view import AmountView
from streamer.queries.drift import DriftQuestion
from streamer.queries.lasting import LastingDrift

STREAMS, LOOKS, RATE = 400, 100, 0.05
HOUR, FIVE_MINUTES = 3_600, 300

Rng: TypeAlias = np.random.Generator
Factors: TypeAlias = Callable[[Rng, Floats], Floats]
"""From the time of each stream's steps, their level over the usual one."""


def wobble(size: float, rho: float = 0) -> Factors:
    def factors(rng: Rng, times: Floats) -> Floats:
        noise = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=times.shape))
        result: Floats = np.exp(size * noise)
        return result

    return factors


def storms(rng: Rng, times: Floats) -> Floats:
    return np.where(rng.random(times.shape) < 0.05, 4.0, 1.0)


def long_storms(rng: Rng, times: Floats) -> Floats:
    begun = signal.lfilter(np.ones(3), 1, rng.random(times.shape) < 0.02)
    return np.where(begun > 0, 4.0, 1.0)


def heavy_tails(rng: Rng, times: Floats) -> Floats:
    factors: Floats = np.exp(0.2 * rng.standard_t(2, times.shape).clip(-14, 14))
    return factors


def daily(rng: Rng, times: Floats) -> Floats:
    return 1 + 0.5 * np.sin(2 * np.pi * times / DAY)


def weekends(rng: Rng, times: Floats) -> Floats:
    return np.where(times % WEEK >= 5 * DAY, 1.6, 1.0)


def nightly_job(rng: Rng, times: Floats) -> Floats:
    return np.where(times % DAY < 2 * HOUR, 3.0, 1.0)


class Case(NamedTuple):
    name: str
    step: int
    factors: tuple[Factors, ...] = ()
    events: float = 1_000
    traffic: tuple[Factors, ...] = ()

    def draw(self, rng: Rng, streams: int, looks: int) -> tuple[Floats, Floats]:
        """Each step's number of events and its level, with weeks of history before the looks."""
        steps = max(5 * STEPS, (28 if self.step >= HOUR else 8) * DAY // self.step) + looks
        times = (rng.integers(WEEK // self.step, size=(streams, 1)) + np.arange(steps)) * 1.0
        busy, level = np.ones((2, *times.shape))
        for product, factors in ((busy, self.traffic), (level, self.factors)):
            for factor in factors:
                product *= factor(rng, times * self.step)
        return rng.poisson(self.events * busy).astype(np.float64), level


MILD = wobble(0.1)
TUNED_ON = (
    Case("Chance alone", DAY),
    Case("20% wobble", DAY, (wobble(0.2),)),
    Case("Storms", DAY, (MILD, storms)),
    Case("AR(0.6)", DAY, (wobble(0.2, 0.6),)),
    Case("Daily cycle, 1h", HOUR, (MILD, daily)),
    Case("Daily cycle, 5m", FIVE_MINUTES, (MILD, daily)),
    Case("Weekends, 1d", DAY, (MILD, weekends)),
    Case("Both cycles, 1h", HOUR, (MILD, daily, weekends)),
    Case("Both cycles, 5m", FIVE_MINUTES, (MILD, daily, weekends)),
    Case("Heavy tails, storms of 3 steps", HOUR, (heavy_tails, long_storms)),
    Case("One event a step", HOUR, (wobble(0.2),), events=1),
)
HELD_OUT = (
    Case(
        "Storms, AR(0.4), bursty traffic, 6h",
        6 * HOUR,
        (wobble(0.3, 0.4), storms),
        200,
        (wobble(1),),
    ),
    Case("A nightly job, traffic cycles, 15m", 900, (MILD, nightly_job), 100, (daily, weekends)),
    Case("AR(0.9)", DAY, (wobble(0.2, 0.9),)),
)


def shares(rng: Rng, n: Floats, level: Floats) -> Series:
    successes = rng.binomial(n.astype(int), (RATE * level).clip(max=1))
    return Series.of_shares(np.asarray(successes, np.float64), n)


def judged(series: Series, end: int, step: int) -> Verdicts:
    def earlier(rows: Indices | slice, lag: int) -> Series:
        steps = np.arange(end - lag - STEPS, end - lag)
        return Series(*(column[:, steps.clip(0)][rows] for column in series)).only(steps >= 0)

    return lasting(earlier(slice(None), 0), earlier, step)


def replayed(series: Series, step: int, looks: int) -> list[Verdicts]:
    size = series.n.shape[1]
    return [judged(series, end + 1, step) for end in range(size - looks, size)]


def drifts(series: Series, step: int, looks: int) -> Indices:
    return np.array([found.drift for found in replayed(series, step, looks)]).T


def plain(series: Series, looks: int) -> Flags:
    counts = np.stack([series.n * series.mean, series.n * (1 - series.mean)], axis=2)
    prior, size = np.ones((len(counts), 2)), counts.shape[1]
    windows = (counts[:, end + 1 - STEPS : end + 1] for end in range(size - looks, size))
    return np.array([change_points(prior, seen).probability >= THRESHOLD for seen in windows]).T


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def head(*cells: str) -> None:
    print()
    show(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def ever(flags: Flags | Indices) -> str:
    return f"{flags.any(axis=1).mean():.1%}"


def delay(flags: Flags) -> str:
    median = np.median(np.where(flags.any(axis=1), flags.argmax(axis=1) + 1, np.inf))
    return f"{median:g}" if np.isfinite(median) else "–"


def steady(rng: Rng, cases: tuple[Case, ...] = TUNED_ON + HELD_OUT) -> None:
    head(f"Steady: ever flagged in {LOOKS} looks", "`drift`", "`--lasting`")
    for case in cases:
        series = shares(rng, *case.draw(rng, STREAMS, LOOKS))
        show(case.name, ever(plain(series, LOOKS)), ever(drifts(series, case.step, LOOKS)))


def shifts(rng: Rng) -> None:
    looks = 30
    head("Shift", "To", "`drift`: median steps", "`--lasting`", f"Found in {looks} steps")
    for case in TUNED_ON[:-1]:
        for factor in (2,) if case.factors != TUNED_ON[1].factors else (1.5, 2, 8):
            n, level = case.draw(rng, STREAMS // 2, looks)
            level[:, -looks:] *= factor
            series = shares(rng, n, level)
            found = drifts(series, case.step, looks) > 0
            show(
                case.name,
                f"{RATE * factor:.1%}",
                delay(plain(series, looks)),
                delay(found),
                ever(found),
            )


def spikes(rng: Rng) -> None:
    """From 5 steps after a spike has ended, until it is long out of sight."""
    looks, case = 70, TUNED_ON[1]
    head("Spike", "`drift`: looks flagged", "`--lasting`", "Called a spike, 10 steps on")
    for factor, length in ((8, 1), (8, 10), (8, 40), (2, 10), (2, 25)):
        n, level = case.draw(rng, STREAMS // 2, looks + 5)
        level[:, -looks - 5 - length : -looks - 5] *= factor
        series = shares(rng, n, level)
        found = replayed(series, case.step, looks)
        flagged = np.mean([each.drift != 0 for each in found])
        cells = plain(series, looks).mean(), flagged, np.mean(found[4].spike > 0)
        show(f"{RATE * factor:.0%} for {length} steps", *(f"{cell:.1%}" for cell in cells))


@contextmanager
def fed(
    frame: pd.DataFrame, step: int, store: str = "", **outcome: str
) -> Iterator[streamer.Beliefs]:
    """A store whose model m has counted the frame, which has the columns key and time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        streamer.connect(store=store or f"{folder}/db") as beliefs,
    ):
        kind: Any = "amount" if "amount" in outcome else "coin"
        beliefs.define("m", kind=kind, step=step, keep=1_000 * step)
        if frame.time.dtype == int:
            frame = frame.assign(time=pd.to_datetime(frame.time, unit="s", utc=True))
        beliefs.feed(frame, model="m", key="key", time="time", **outcome)  # type: ignore[arg-type]
        yield beliefs


def amounts(rng: Rng) -> None:
    """Log-normal amounts with σ = 1, 50 a step. Each stream doubles after the steady looks."""
    streams, after, each = 100, 30, 50
    head(
        "Amounts", "Of", "Steady: ever flagged", "Doubled: median steps", f"Found in {after} steps"
    )
    for case in (TUNED_ON[1], TUNED_ON[3], TUNED_ON[4], TUNED_ON[2]):
        _, level = case.draw(rng, streams, LOOKS + after)
        level = level[:, -3 * STEPS - LOOKS - after :]
        level[:, -after:] *= 2
        key, step = np.indices(level.shape).reshape(2, -1).repeat(each, axis=1)
        values = (100 * level[key, step] * rng.lognormal(size=len(key))).round(2)
        frame, end = (
            pd.DataFrame({"key": key, "time": step * case.step, "x": values}),
            level.shape[1],
        )
        with fed(frame, case.step, amount="x") as beliefs:
            question = DriftQuestion(model="m", at=(end - 1) * case.step)
            for name, quantile in (("mean", None), ("p50", 0.5), ("p99", 0.99)):
                watch = LastingDrift(AmountView(beliefs.store, question), quantile=quantile)
                watch.hold()
                looks = (watch.at(last, spikes=False) for last in range(end - LOOKS - after, end))
                ways = np.array([found.verdicts.drift for found in looks]).T
                risen = ways[:, LOOKS:] > 0
                show(case.name, name, ever(ways[:, :LOOKS]), delay(risen), ever(risen))


def flights(_: Rng) -> None:
    frame = pd.read_csv(data_file(), usecols=["carrier", "arr_delay", "time_hour"]).dropna()
    frame = frame.rename(columns={"carrier": "key", "time_hour": "time"})
    days = pd.date_range("2013-03-01", "2013-12-31").strftime("%Y-%m-%d")
    head("Flights: carrier-days flagged", "`drift`", "`--lasting`")
    late = "Share late", {"success": "arr_delay >= 15"}
    for name, outcome in (late, ("Mean delay", {"amount": "arr_delay"})):
        with fed(frame, DAY, **outcome) as beliefs:
            cells = []
            for flag in (False, True):
                found = [beliefs.drift("m", at=at, window="60d", lasting=flag) for at in days]
                cells.append(f"{sum(f.changed for f in found) / sum(f.total for f in found):.1%}")
            show(name, *cells)


def speed(rng: Rng) -> None:
    keys, steps = 10_000, 3 * STEPS
    head(f"{keys:,} coins in Redis: seconds", "`drift`", "`--lasting`")
    for case in (TUNED_ON[1], TUNED_ON[4]):
        series = shares(rng, *case.draw(rng, keys, 0)).take(slice(None), slice(-steps, None))
        key, step = np.indices(series.n.shape).reshape(2, -1)
        counts = {"n": series.n.ravel(), "yes": (series.n * series.mean).round().ravel()}
        frame = pd.DataFrame({"key": key, "time": step * case.step, **counts}).astype(int)
        with (
            Redis() as redis,
            fed(frame, case.step, redis.url, successes="yes", trials="n") as beliefs,
        ):
            cells, at = [], (steps - 1) * case.step
            for flag in (False, True):
                start = time.perf_counter()
                beliefs.drift("m", lasting=flag, at=at, window=STEPS * case.step)
                cells.append(f"{time.perf_counter() - start:.1f}")
            show(case.name, *cells)


def main() -> None:
    parts = {part.__name__: part for part in (steady, shifts, spikes, amounts, flights, speed)}
    for name in sys.argv[1:] or parts:
        parts[name](np.random.default_rng(0))


if __name__ == "__main__":
    main()
