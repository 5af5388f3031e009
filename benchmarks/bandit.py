"""How quick a chooser is, and how well `choose` learns amounts: python -m benchmarks.bandit"""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import streamer
from benchmarks.decisions import fill, milliseconds
from benchmarks.tables import show
from scripts.servers import Redis
from streamer.core.amounts import Scale
from streamer.inference import thompson
from streamer.inference.histograms import Histograms
from streamer.inference.posterior import Floats
from streamer.inference.samples import Samples

ROUNDS, BATCH, RUNS = 100, 200, 40
SCALES = np.array([1.0, 1.0, 1.0, 1.0, 1.3])
Amounts = Callable[[np.random.Generator, int], Floats]
CASES: dict[str, tuple[Amounts, float | None, bool]] = {
    "Normal, highest mean": (lambda r, n: r.normal(100, 50, n), None, False),
    "95% zeros, highest mean": (
        lambda r, n: r.lognormal(4, 0.5, n) * (r.random(n) < 0.05),
        None,
        False,
    ),
    "Log-normal σ = 1, lowest mean": (lambda r, n: r.lognormal(4, 1, n), None, True),
    "Pareto 2, lowest mean": (lambda r, n: 50 * (r.pareto(2, n) + 1), None, True),
    "Log-normal σ = 1, highest median": (lambda r, n: r.lognormal(4, 1, n), 0.5, False),
    "Log-normal σ = 0.5, lowest p99": (lambda r, n: r.lognormal(4, 0.5, n), 0.99, True),
}


async def lateness(seconds: float) -> Floats:
    """By how many milliseconds an event loop overslept each of its short sleeps."""
    late, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        await asyncio.sleep(0.001)
        late.append(1000 * (time.perf_counter() - start) - 1)
    return np.array(late)


def microseconds(work: Callable[[], object], times: int) -> Floats:
    taken = np.empty(times)
    for at in range(times):
        start = time.perf_counter()
        work()
        taken[at] = time.perf_counter() - start
    return 1e6 * taken


def timings(beliefs: streamer.Beliefs) -> None:
    rng, keys = np.random.default_rng(0), {}
    for count in 20, 1_000, 100_000:
        trials = (10 ** rng.uniform(0, 5, count)).astype(int)
        successes = rng.binomial(trials, rng.beta(2, 20, count))
        keys[f"{count:,} coins"] = f"c{count}", fill(beliefs, f"c{count}", successes, trials)
    names = keys["20 coins"][1]
    beliefs.feed(model="ms", key=names * 5_000, amount=rng.lognormal(4, 1, 100_000))
    keys["20 keys of amounts"] = "ms", names
    idle = asyncio.run(lateness(3))
    rows = [["No chooser", *[""] * 4, f"{np.percentile(idle, 99):.1f}", f"{idle.max():.1f}"]]
    for title, pick in [*((title, 1) for title in keys), ("20 coins", 3)]:
        model, names = keys[title]
        options: dict[str, Any] = {"keys": names if len(names) <= 1_000 else (), "pick": pick}
        asking = milliseconds(lambda: beliefs.choose(model, **options), 5)  # noqa: B023
        with beliefs.chooser(model, every=0.1, **options) as chooser:
            chooser.refresh()
            choosing = np.percentile(microseconds(chooser.choose, 200_000), [50, 99])
            late = asyncio.run(lateness(3 + asking / 100))
        figures = asking, *choosing, np.percentile(late, 99), late.max()
        rows.append([title, str(pick), *(f"{figure:,.1f}" for figure in figures)])
    headings = ["Arms", "Pick", "`choose`, ms", "Chooser p50, µs", "p99, µs"]
    show("A choice, from Redis", [*headings, "Event loop late p99, ms", "At most, ms"], rows)


def share_of_the_best(case: str, rng: np.random.Generator) -> float:
    """In the last fifth of one run. The last of five arms is better by a factor of 1.3."""
    amounts, quantile, lower = CASES[case]
    scale, size, best = Scale(-2, 2), len(SCALES), []
    seen = Histograms.of_units(scale, np.empty(0, np.int64), np.empty(0, np.intp), size)
    for _ in range(ROUNDS):
        arms = thompson.choose_amounts(Samples.of(seen), quantile, lower, BATCH, rng)[:, 0]
        units = np.rint(100 * amounts(rng, BATCH) * SCALES[arms] ** (-1 if lower else 1))
        both = Histograms.joined(
            scale, [seen, Histograms.of_units(scale, units.astype(int), arms, size)]
        )
        seen = both.merged(np.tile(np.arange(size), 2), size)
        best.append(np.mean(arms == size - 1))
    return float(np.mean(best[-ROUNDS // 5 :]))


def learning() -> None:
    rng, rows = np.random.default_rng(0), []
    for case in CASES:
        shares = [share_of_the_best(case, rng) for _ in range(RUNS)]
        rows.append([case, *(f"{share:.0%}" for share in (np.median(shares), min(shares)))])
    title = f"The best arm's share of the last fifth of {ROUNDS * BATCH:,} pulls, in {RUNS} runs"
    show(title, ["Amounts", "Median run", "Worst run"], rows)


def main() -> None:
    if "learning" not in sys.argv[1:]:
        with Redis() as server, streamer.connect(store=server.url, kafka="") as beliefs:
            timings(beliefs)
    if "timings" not in sys.argv[1:]:
        learning()


if __name__ == "__main__":
    main()
