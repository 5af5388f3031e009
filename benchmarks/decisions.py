"""How quick and how exact `compare` is, and how quick `top` is: python -m benchmarks.decisions

The last two tables are those of benchmarks.watching, from fewer runs.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import redis
from numpy.typing import NDArray
from scipy import integrate, special, stats

import streamer
from benchmarks import watching
from benchmarks.environments import BAYESIAN_TESTING, make_importable
from scripts.servers import Redis
from streamer.inference.posterior import Floats

Counts = NDArray[np.int64]

TOP_KEYS = 100_000
RANKINGS: dict[str, dict[str, Any]] = {
    "first page": {},
    "by upper bound, ascending": {"by": "upper", "order": "asc"},
    "by count": {"by": "count"},
    "search": {"search": "-123"},
    "last page": {"offset": TOP_KEYS - 20},
}


def milliseconds(work: Callable[[], object], times: int) -> float:
    """The median, after one run to warm up."""
    work()
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return 1000 * statistics.median(taken)


def fill(beliefs: streamer.Beliefs, model: str, successes: Counts, trials: Counts) -> list[str]:
    keys = [f"key-{i}" for i in range(len(trials))]
    for key, s, n in zip(keys, successes.tolist(), trials.tolist(), strict=True):
        beliefs.observe(model, key, successes=s, trials=n)
    beliefs.flush()
    return keys


def true_p_best(successes: Counts, trials: Counts) -> Floats:
    """By Simpson's rule on SciPy's own Beta functions, which `compare` does not use for this."""
    a, b = successes + 1, trials - successes + 1
    x = np.linspace(stats.beta.ppf(1e-14, a, b).max(), stats.beta.isf(1e-14, a, b).max(), 8001)
    below = special.betainc(a, b, x[:, None])
    density = stats.beta.pdf(x[:, None], a, b) * below.prod(axis=1, keepdims=True) / below
    result: Floats = integrate.simpson(density, x=x, axis=0)
    return result


def sampled_p_best(successes: Counts, trials: Counts) -> list[float]:
    from bayesian_testing.experiments import BinaryDataTest

    test = BinaryDataTest()
    for i, (s, n) in enumerate(zip(successes.tolist(), trials.tolist(), strict=True)):
        test.add_variant_data_agg(str(i), n, s, a_prior=1, b_prior=1)
    return [variant["prob_being_best"] for variant in test.evaluate(seed=0)]


def comparisons(stores: dict[str, streamer.Beliefs]) -> None:
    make_importable(BAYESIAN_TESTING)
    headings = ["Keys", "Trials a key", *(f"{name}, ms" for name in stores), "Error in P(best)"]
    headings += ["bayesian-testing, ms", "Its error"]
    print("`compare` of equal arms, the whole question with its reading\n")
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    rng = np.random.default_rng(0)
    for count in (2, 20, 100):
        for size in (100, 10**4, 10**9):
            model, trials = f"compare-{count}-{size}", np.full(count, size)
            successes = rng.binomial(trials, 0.1)
            truth = true_p_best(successes, trials)
            cells = [str(count), f"{size:,}"]
            for beliefs in stores.values():
                ask = partial(beliefs.compare, model, fill(beliefs, model, successes, trials))
                cells.append(f"{milliseconds(ask, 400 // count):.2f}")
            cells.append(f"{abs([key.p_best for key in ask().keys] - truth).max():.0e}")
            sample = partial(sampled_p_best, successes, trials)
            cells += [f"{milliseconds(sample, 5):.1f}", f"{abs(sample() - truth).max():.0e}"]
            print("|", " | ".join(cells), "|")


def rankings(stores: dict[str, streamer.Beliefs], server: redis.Redis) -> None:
    rng = np.random.default_rng(0)
    trials = (10 ** rng.uniform(0, 5, TOP_KEYS)).astype(int)
    successes = rng.binomial(trials, rng.beta(2, 20, TOP_KEYS))
    for beliefs in stores.values():
        fill(beliefs, "top", successes, trials)
    print(f"\n`top` over {TOP_KEYS:,} keys of 1 to 100,000 trials\n")
    print("| Question |", *(f"{name}, ms |" for name in stores), "Longest Redis command, ms |")
    print("|---" * (2 + len(stores)) + "|")
    server.config_set("slowlog-log-slower-than", 100, "slowlog-max-len", 100_000)
    for name, options in RANKINGS.items():
        server.slowlog_reset()
        times = [milliseconds(partial(b.top, "top", **options), 3) for b in stores.values()]
        stall = max((entry["duration"] for entry in server.slowlog_get(100_000)), default=0)
        print(f"| {name} |", *(f"{taken:.0f} |" for taken in times), f"{stall / 1000:.1f} |")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis() as server,
        redis.Redis.from_url(server.url) as admin,
        streamer.connect(store=Path(folder, "bench.db"), kafka="") as embedded,
        streamer.connect(store=server.url, kafka="") as shared,
    ):
        stores = {"SQLite": embedded, "Redis": shared}
        comparisons(stores)
        rankings(stores, admin)
    print()
    watching.report(runs=300)


if __name__ == "__main__":
    main()
