"""Beliefs about amounts: how right they are, how quick, and how much room they take.

    python -m benchmarks.amounts [coverage] [errors] [drift] [reads]

The simulations are seeded. Only `reads` is timed, and it starts its own Redis.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import redis
from scipy import stats

import streamer
from benchmarks.environments import DDSKETCH, make_importable
from benchmarks.tables import show, spread
from scripts.servers import Redis
from streamer.core.amounts import Scale
from streamer.inference.buckets import Floats, units_of
from streamer.inference.changepoint import THRESHOLD
from streamer.inference.histograms import Histograms
from streamer.inference.order_statistics import quantile_values
from streamer.inference.samples import Samples
from streamer.inference.shifts import shifts
from streamer.inference.statistic import estimate

SIZES = (100, 1_000, 10_000)
QUANTILES = (0.5, 0.9, 0.99)
RUNS = 2_000
STREAMS, STEPS, SHIFT_AT = 500, 60, 50
KEYS, EVENTS, COMMITS = 5, 3_000, 30
MANY_KEYS = 100_000
START = 1_704_067_200


class Case(NamedTuple):
    """A distribution of SciPy's, mixed with a share of zeros."""

    law: Any
    zeros: float = 0

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        amounts: Floats = self.law.rvs(shape, random_state=rng) * (rng.random(shape) >= self.zeros)
        return amounts

    def truth(self, q: float | None) -> float:
        if q is None:
            return float(self.law.mean() * (1 - self.zeros))
        return float(self.law.ppf((q - self.zeros) / (1 - self.zeros))) if q > self.zeros else 0


CASES = {
    "Normal(1000, 10)": Case(stats.norm(1000, 10)),
    "Log-normal, σ = 2": Case(stats.lognorm(2)),
    "95% zeros, Pareto 1.5": Case(stats.pareto(1.5), 0.95),
    # The phantom's reach was not tuned on these.
    "Student t, 2 degrees": Case(stats.t(2)),
    "Weibull, shape 0.3": Case(stats.weibull_min(0.3)),
}


def histograms(amounts: Floats, digits: int = 2) -> Histograms:
    """One for each row."""
    scale, labels = Scale(-6, digits), np.arange(len(amounts)).repeat(amounts.shape[1])
    return Histograms.of_units(scale, units_of(amounts.ravel(), scale), labels, len(amounts))


def coverage() -> None:
    rng, rows = np.random.default_rng(1), []
    for name, case in CASES.items():
        shares = np.array([_covered(case, n, rng) for n in SIZES]).T
        rows.append([name, *(" / ".join(f"{100 * s:.1f}" for s in each) for each in shares)])
    title = f"Coverage of 95% intervals, in %, at n = {' / '.join(f'{n:,}' for n in SIZES)}"
    show(title, ["Amounts", "Mean, by Student's t", "Mean", "p50", "p90", "p99"], rows)


def _covered(case: Case, n: int, rng: np.random.Generator) -> Floats:
    hits, batch = [], min(RUNS, 500_000 // n)
    for _ in range(min(RUNS, 10_000_000 // n) // batch):
        s = Samples.of(histograms(case.draw((batch, n), rng)))
        half = stats.t.ppf(0.975, n - 1) * np.sqrt(s.variance / n)
        found = [(estimate(s, q, 0.95), case.truth(q)) for q in (None, *QUANTILES)]
        student = abs(s.mean - case.truth(None)) <= half
        hits.append([student, *((e.low <= truth) & (truth <= e.high) for e, truth in found)])
    shares: Floats = np.mean(hits, axis=(0, 2))
    return shares


def errors() -> None:
    make_importable(DDSKETCH)
    from ddsketch import DDSketch

    rng, rows = np.random.default_rng(2), []
    for name, case in {"Log-normal, σ = 1": Case(stats.lognorm(1, scale=100)), **CASES}.items():
        # A unit that differs from run to run, or a quantile would keep its place in one bucket.
        amounts = case.draw((100, 10_000), rng) * 10 ** rng.uniform(0, 1, (100, 1))
        exact = np.quantile(amounts, QUANTILES, axis=1, method="inverted_cdf")
        sketches = [DDSketch(relative_accuracy=0.01) for _ in amounts]
        for sketch, row in zip(sketches, amounts.tolist(), strict=True):
            for amount in row:
                sketch.add(amount)
        ours = (Samples.of(histograms(amounts, digits)) for digits in (2, 3))
        found: list[Any] = [[quantile_values(s, q) for q in QUANTILES] for s in ours]
        found.append([[sketch.get_quantile_value(q) for sketch in sketches] for q in QUANTILES])
        misses = (abs(np.array(each)[exact != 0] / exact[exact != 0] - 1) for each in found)
        rows.append([name, *(f"{np.median(m):.2%} / {m.max():.2%}" for m in misses)])
    title = "Error of p50, p90 and p99 against the sample's own, n = 10,000: median / worst"
    show(title, ["Amounts", "2 digits", "3 digits", "DDSketch, 1%"], rows)


def drift() -> None:
    rng, rows, shape = np.random.default_rng(3), [], (STREAMS, STEPS, 100)
    latency = Case(stats.lognorm(1))
    steady: dict[str, Callable[[], Floats]]
    steady = {name: partial(case.draw, shape, rng) for name, case in CASES.items()}
    steady["Log-normal, σ = 2; 2 a step"] = partial(
        Case(stats.lognorm(2)).draw, (*shape[:2], 2), rng
    )
    steady["Log-normal, σ = 1; steps wobble by 20%"] = lambda: (
        latency.draw(shape, rng) * rng.lognormal(0, 0.2, (*shape[:2], 1))
    )
    for name, amounts in steady.items():
        rows.append([name, *(f"{flags.any(axis=0).mean():.1%}" for flags in _flags(amounts(), 2))])
    header = ["Amounts", "Mean", "p50", "p99"]
    show(f"Steady streams that were ever flagged in {STEPS} looks", header, rows)
    rows = []
    for factor in (1.2, 1.5, 3):
        moved = latency.draw(shape, rng)
        moved[:, SHIFT_AT:] *= factor
        found = (flags.any(axis=0).mean() for flags in _flags(moved, SHIFT_AT + 1))
        rows.append([f"Log-normal, σ = 1, times {factor}", *(f"{share:.1%}" for share in found)])
    show(f"Shifts that were found within {STEPS - SHIFT_AT} steps", header, rows)


def _flags(amounts: Floats, first_look: int) -> Any:
    """Statistics × looks × streams, of streams × steps × amounts."""
    each, flags = histograms(amounts.reshape(STREAMS * STEPS, -1)), []
    rows, (stream, step) = Samples.of(each), np.divmod(np.arange(len(each)), STEPS)
    for end in range(first_look, STEPS + 1):
        seen = np.flatnonzero(step < end)
        pooled = Samples.of(each.merged(np.where(step < end, stream, -1), STREAMS))
        given = rows.take(seen), stream[seen], np.ones(len(seen)), pooled
        flags.append([shifts(*given, q).probability >= THRESHOLD for q in (None, 0.5, 0.99)])
    return np.array(flags).swapaxes(0, 1)


def reads() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis("--appendonly", "no") as server,
        redis.Redis.from_url(server.url) as admin,
    ):
        file, memory = Path(folder, "amounts.db"), partial(admin.info, "memory")
        columns = [
            dict(_reads(server.url, lambda: memory()["used_memory"])),
            dict(_reads(str(file), lambda: file.stat().st_size)),
        ]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    show(f"Latencies: {EVENTS:,} a step, in {COMMITS} commits", ["", "Redis", "SQLite"], rows)


def _reads(store: str, size: Callable[[], int]) -> Iterator[tuple[str, str]]:
    rng, connect = np.random.default_rng(4), partial(streamer.connect, store=store, kafka="")
    for model, keys, events, commits in ("few", 200, 10, 1), ("busy", KEYS, EVENTS, COMMITS):
        with connect() as beliefs:
            beliefs.define(model, kind="amount", step="1m", keep="1d")
        before, names = size(), [f"/route/{key}" for key in range(keys)] * (events // commits)
        with connect() as beliefs:
            for at in START + np.arange(STEPS).repeat(commits) * 60:
                amounts = rng.lognormal(4.5, 0.8, len(names)).round(1)
                beliefs.feed(model=model, key=names, amount=amounts, time=np.full(len(names), at))
        each = (size() - before) / (keys * STEPS)
        yield f"Bytes for each key and step of {events:,} amounts", f"{each:,.0f}"
    with connect() as beliefs:
        many = np.arange(MANY_KEYS).repeat(10)
        beliefs.feed(model="many", key=many, amount=rng.lognormal(4.5, 0.8, len(many)).round(1))
        ask = partial(beliefs.ask, model="busy", key="/route/0")
        lately = partial(ask, window=f"{STEPS}m", at=START + (STEPS - 1) * 60)
        top = partial(beliefs.top, "many")
        yield f"belief, window of {STEPS} steps, ms", _timed(partial(lately, "belief"))
        yield "the same with a half-life, ms", _timed(partial(lately, "belief", half_life="10m"))
        yield "belief, for life, ms", _timed(partial(ask, "belief"))
        yield "history, ms", _timed(partial(lately, "history"))
        yield "drift, ms", _timed(partial(lately, "drift"))
        yield f"top of {MANY_KEYS:,} keys with 10 amounts each, ms", _timed(top, 3)
        yield "the same by p90, ms", _timed(partial(top, quantile=0.9), 3)


def _timed(ask: Callable[[], object], times: int = 100) -> str:
    ask()
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        ask()
        seconds.append(time.perf_counter() - start)
    return spread((1_000 * each for each in seconds), 1)


def main() -> None:
    parts = {part.__name__: part for part in (coverage, errors, drift, reads)}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
