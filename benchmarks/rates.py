"""How often intervals hold the truth when steps wobble, and how often steady steps get a notice.

    python -m benchmarks.rates

Each case is seeded. "Plain" is the interval that takes every event to be independent.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from scipy import signal, stats

from producers.flights import data_file
from streamer.inference import event_rates, posterior
from streamer.inference.dispersion import of_amounts, of_events, of_shares
from streamer.inference.posterior import Floats
from streamer.queries.dispersion import of_outcomes

RUNS, LEVEL = 2_000, 0.95
Z = stats.norm.isf((1 - LEVEL) / 2)

Wobble: TypeAlias = Callable[[np.random.Generator, int], Floats]
"""For each of so many steps, its rate over the long-run rate."""


def correlated(rho: float, size: float = 0.2) -> Wobble:
    def wobble(rng: np.random.Generator, steps: int) -> Floats:
        noise = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=steps + 100))
        factors: Floats = np.exp(size * noise[100:] - size**2 / 2)
        return factors

    return wobble


def daily_cycle(rng: np.random.Generator, steps: int) -> Floats:
    factors: Floats = 1 + 0.8 * np.sin((np.arange(steps) + rng.uniform(0, 24)) * np.pi / 12)
    return factors


def storms(rng: np.random.Generator, steps: int) -> Floats:
    return np.where(rng.random(steps) < 0.1, 3.0, 1.0) / 1.2


# The wobble, the steps, and the events or successes in an average step.
CASES: dict[str, tuple[Wobble, int, float]] = {
    "Steady": (correlated(0, 0), 30, 300),
    "Steady, 7 steps": (correlated(0, 0), 7, 300),
    "Steady, 0.5 a step": (correlated(0, 0), 60, 0.5),
    "20% wobble": (correlated(0), 30, 300),
    "20% wobble, 7 steps": (correlated(0), 7, 300),
    "20% wobble, 30 a step": (correlated(0), 30, 30),
    "Correlated 0.6": (correlated(0.6), 30, 300),
    "Correlated 0.6, 168 steps": (correlated(0.6), 168, 300),
    "Correlated 0.9": (correlated(0.9), 30, 300),
    "A daily cycle, 168 steps": (daily_cycle, 168, 300),
    "One step in ten is tripled": (storms, 30, 300),
}


def judge_rate(counts: Floats, truth: float, following: float) -> list[float]:
    """Plain holds; ours holds; its width over plain's; the next step's holds; a notice."""
    events, steps = counts.sum(), len(counts)
    found = of_events(np.ones(steps), counts)
    plain = event_rates.rate_interval(events, steps, 1, LEVEL)
    ours = event_rates.rate_interval(events, steps, event_rates.inflation(found, LEVEL), LEVEL)
    _, low, high = event_rates.next_step(events, steps, found, LEVEL)
    held = [ends[0] <= truth <= ends[1] for ends in (plain, ours)]
    return [*held, np.ptp(ours) / np.ptp(plain), low <= following <= high, found.is_beyond_chance()]


def judge_share(trials: Floats, hits: Floats, truth: float, half_life: int = 0) -> list[float]:
    """Plain holds; the wider interval, or without a notice the plain one, holds; a notice."""
    weights = 0.5 ** (np.arange(len(hits))[::-1] / half_life) if half_life else np.ones(len(hits))
    counts, judged = np.array([hits, trials - hits]) @ weights, slice(-5 * half_life - 1, None)
    found = of_shares(trials[judged], hits[judged]) if half_life else of_shares(trials, hits)
    plain = ours = tuple(end[0] for end in posterior.interval(counts + 1, counts[::-1] + 1, LEVEL))
    if found.is_beyond_chance():
        ours = of_outcomes({"y": found}, "yn", np.ones(2), counts, LEVEL)["y"].interval
    return [*(ends[0] <= truth <= ends[1] for ends in (plain, ours)), found.is_beyond_chance()]


def judge_mean(n: Floats, sums: Floats, within: Floats, truth: float) -> list[float]:
    """The same, for the normal interval of a mean."""
    mean, found = sums.sum() / n.sum(), of_amounts(n, sums, within)
    error = np.sqrt((within + (sums - n * mean) ** 2 / n).sum()) / n.sum()
    inflation = found.inflation(LEVEL) if found.is_beyond_chance() else 1
    held = [abs(mean - truth) <= Z * error * np.sqrt(times) for times in (1, inflation)]
    return [*held, found.is_beyond_chance()]


def percents(results: Iterable[list[float]]) -> list[str]:
    return [f"{share:.1%}" for share in np.mean(list(results), axis=0)]


def rate_cells(results: Iterable[list[float]]) -> list[str]:
    table = np.array(list(results))
    cells = percents(table)
    cells[2] = f"{np.median(table[:, 2]):.1f}×"
    return cells


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def head(*cells: str) -> None:
    print()
    show(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def simulated_rates(rng: np.random.Generator) -> None:
    head("Events", "Plain", "`interval`", "Its width", "`next`", "Notices")
    for name, (wobble, steps, mean) in CASES.items():
        runs = (rng.poisson(mean * wobble(rng, steps + 1)).astype(float) for _ in range(RUNS))
        show(name, *rate_cells(judge_rate(run[:-1], mean, run[-1]) for run in runs))


def simulated_shares(rng: np.random.Generator) -> None:
    def run(wobble: Wobble, steps: int, mean: float, half_life: int = 0) -> list[float]:
        trials = 1 + rng.poisson(20 * mean * rng.gamma(4, 1 / 4, steps))
        hits = rng.binomial(trials, 0.05 * wobble(rng, steps))
        return judge_share(trials.astype(float), hits.astype(float), 0.05, half_life)

    head("A share of 5%", "Plain", "With `dispersion`", "Notices")
    for name, case in CASES.items():
        show(name, *percents(run(*case) for _ in range(RUNS)))
    faded = (run(correlated(0), 100, 300, half_life=7) for _ in range(RUNS))
    show("20% wobble, a half-life of 7 steps", *percents(faded))


def false_notices(rng: np.random.Generator) -> None:
    def run(steps: int, size: float, spread: float) -> list[float]:
        n = np.ceil(size * rng.lognormal(0, spread, steps))
        owners = np.repeat(np.arange(steps), n.astype(int))
        amounts = rng.lognormal(0, 2, len(owners))
        sums = np.bincount(owners, amounts).astype(float)
        found = [
            of_events(np.ones(steps), rng.poisson(0.05 * size, steps).astype(float)),
            of_shares(n, rng.binomial(n.astype(int), 0.05).astype(float)),
            of_amounts(n, sums, np.bincount(owners, amounts**2) - sums**2 / n),
        ]
        return [each.is_beyond_chance() for each in found]

    head("False notices: steps × observations", "Events", "A share", "Log-normal amounts")
    sizes = [(3, 200, 0), (7, 200, 0), (30, 200, 0), (30, 100, 1.5), (30, 5, 0), (1_000, 1, 0.5)]
    for steps, size, spread in sizes:
        shares = np.mean([run(steps, size, spread) for _ in range(5 * RUNS)], axis=0)
        show(f"{steps:,} × {size}{', uneven' * bool(spread)}", *(f"{s:.2%}" for s in shares))


def flights(rng: np.random.Generator) -> None:
    """The truth is the whole year's figure."""
    frame = pd.read_csv(data_file(), usecols=["carrier", "origin", "arr_delay", "time_hour"])
    frame["day"] = frame.time_hour.str[:10]
    frame = frame[frame.day < "2014"]
    united = frame[(frame.carrier == "UA") & frame.arr_delay.notna()]
    delays = united.arr_delay.groupby(united.day)
    late = (united.arr_delay >= 15).groupby(united.day).sum().to_numpy(float)
    n, sums = delays.size().to_numpy(float), delays.sum().to_numpy(float)
    within = n * delays.var(ddof=0).to_numpy(float)
    departures = frame[frame.origin == "JFK"].groupby("day").size().to_numpy(float)
    samples = {
        "at random": rng.integers(365, size=(RUNS, 31)),
        "in a row": np.arange(365 - 30)[:, None] + np.arange(31),
    }
    head("Flights, 30 days", "Plain", "Allowing for steps", "Notices")
    for name, sample in samples.items():
        days = sample[:, :30]
        shares = (judge_share(n[d], late[d], late.sum() / n.sum()) for d in days)
        show(f"UA's share late, {name}", *percents(shares))
        means = (judge_mean(n[d], sums[d], within[d], sums.sum() / n.sum()) for d in days)
        show(f"UA's mean delay, {name}", *percents(means))
        rates = (
            judge_rate(departures[d[:30]], departures.mean(), departures[d[30]]) for d in sample
        )
        plain, ours, _, _, notices = rate_cells(rates)
        show(f"Flights a day from JFK, {name}", plain, ours, notices)


def main() -> None:
    for table in (simulated_rates, simulated_shares, false_notices, flights):
        table(np.random.default_rng(0))


if __name__ == "__main__":
    main()
