"""What `compare` calls when it is looked at 1,000 times: python -m benchmarks.watching

Seeded, so the tables are the same on every machine. `--runs` trades time for precision.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamer.inference.posterior import Floats
from streamer.inference.standings import Standings
from streamer.inference.two_rates import RateArms

LOOKS = 1000
RATES = [0.001, 0.02, 0.2, 0.5]
TRAFFIC = [[1, 1], [100, 100], [10**4] * 2, [10**6] * 2, [10, 1000], [100] * 3, [100] * 10]
LIFTS = [(0.2, 0.02, 1000), (0.2, 0.05, 100), (0.02, 0.1, 300), (0.02, 0.5, 10), (0.2, 1.0, 1)]


def standings(successes: Floats, failures: Floats) -> Standings:
    """From totals, with the arms along the last axis."""
    return Standings(RateArms(successes[..., None], failures[..., None]))


def first_calls(
    rates: Sequence[float], traffic: Sequence[int], runs: int
) -> tuple[Floats, NDArray[np.intp]]:
    """For each run, the first look with a winner (or ∞) and that winner (or −1).

    Each arm gets its `traffic` in trials between one look and the next.
    """
    rng = np.random.default_rng(0)
    trials = np.outer(np.arange(1.0, LOOKS + 1), traffic)
    looks, winners = np.full(runs, np.inf), np.full(runs, -1)
    for run in range(runs):
        successes = rng.binomial(traffic, rates, trials.shape).cumsum(axis=0, dtype=np.float64)
        found = standings(successes, trials - successes)
        if len(called := np.flatnonzero(found.is_won)):
            looks[run], winners[run] = called[0] + 1, found.leader[called[0]]
    return looks, winners


def called_under_a_bandit(rate: float, runs: int) -> float:
    """The share of runs that get a winner when Thompson sampling deals 100 trials a look."""
    rng = np.random.default_rng(0)
    successes, failures = np.zeros((2, runs, 2))
    called = np.zeros(runs, dtype=bool)
    for _ in range(LOOKS):
        chosen = np.arange(runs), rng.beta(successes + 1, failures + 1).argmax(axis=1)
        hits = rng.binomial(100, rate, runs)
        successes[chosen] += hits
        failures[chosen] += 100 - hits
        called |= standings(successes, failures).is_won
    return float(called.mean())


def false_winners(runs: int) -> None:
    print(f"Equal arms: the share of {runs:,} runs that ever get a winner\n")
    print("| Arms | Trials an arm between looks |", *(f"Rate {r:.1%} |" for r in RATES))
    print("|---" * (2 + len(RATES)) + "|")
    for traffic in TRAFFIC:
        calls = (first_calls([rate] * len(traffic), traffic, runs)[1] for rate in RATES)
        sizes = " and ".join(f"{size:,}" for size in sorted(set(traffic)))
        print(f"| {len(traffic)} | {sizes} |", *(f"{(c >= 0).mean():.1%} |" for c in calls))
    shares = (called_under_a_bandit(rate, runs) for rate in RATES)
    print("| 2 | 100 to the arm that `choose` picks |", *(f"{share:.1%} |" for share in shares))


def power(runs: int) -> None:
    print(f"\nA real lift: {runs:,} runs\n")
    print("| Rate | Lift | Trials an arm at most | Found | Wrong winner | Median trials an arm |")
    print("|---" * 6 + "|")
    for rate, lift, traffic in LIFTS:
        looks, winners = first_calls([rate, rate * (1 + lift)], [traffic] * 2, runs)
        print(
            f"| {rate:.0%} | {lift:+.0%} | {traffic * LOOKS:,} | {(winners == 1).mean():.1%} "
            f"| {(winners == 0).mean():.1%} | {np.median(looks) * traffic:,.0f} |"
        )


def report(runs: int) -> None:
    false_winners(runs)
    power(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    report(parser.parse_args().runs)
