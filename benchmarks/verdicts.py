"""Verdicts on rates when shares and rates both move: python -m benchmarks.verdicts

Seeded. Each run is looked at 200 times, and is judged both pooled and step by step.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamer.inference.lift import lift_intervals
from streamer.inference.posterior import Floats
from streamer.inference.standings import Standings
from streamer.inference.two_rates import RateArms

LOOKS = 200
TIME = (np.arange(LOOKS) + 0.5) / LOOKS
STEADY, RISING = np.full(LOOKS, 0.05), 0.05 + 0.01 * TIME
JUMPING = np.where(TIME < 0.5, 0.05, 0.06)
EVEN, RAMP, SLOPE = np.full(LOOKS, 0.5), np.where(TIME < 0.5, 0.1, 0.5), 0.1 + 0.4 * TIME


class Traffic(NamedTuple):
    """The first arm's rate and the second's share, at each look. No shares: Thompson sampling."""

    rates: Floats
    shares: Floats | None
    lift: float = 0.0
    trials: int = 1_400
    steps: int = 20


EQUAL = {
    "Even shares, a steady 5%": Traffic(STEADY, EVEN),
    "Share 10% then 50%, rate 5% then 6%": Traffic(JUMPING, RAMP),
    "The same, with 10 times the traffic": Traffic(JUMPING, RAMP, trials=14_000),
    "Both rise smoothly, 10 times the traffic": Traffic(RISING, SLOPE, trials=14_000),
    "The same, in only 2 steps": Traffic(RISING, SLOPE, trials=14_000, steps=2),
    "Thompson sampling, rate 5% then 6%": Traffic(JUMPING, None, trials=14_000),
    "Thompson sampling, rate rising smoothly": Traffic(RISING, None, trials=14_000),
    "Share 1% then 50%, rate 0.1% then 0.3%": Traffic(
        np.where(TIME < 0.5, 0.001, 0.003), np.where(TIME < 0.5, 0.01, 0.5)
    ),
}
UNEQUAL = {
    "Even shares, +2%": Traffic(STEADY, EVEN, 0.02),
    "Even shares, +5%": Traffic(STEADY, EVEN, 0.05),
    "Even shares, rising rate, +5%": Traffic(RISING, EVEN, 0.05),
    "Even shares, 40 trials a step, +50%": Traffic(STEADY, EVEN, 0.5, trials=20, steps=100),
    "Share 10% then 50%, +7%": Traffic(STEADY, RAMP, 0.07),
    "Thompson sampling, +20%": Traffic(STEADY, None, 0.2, trials=14_000),
}


def by_step(increments: Floats, steps: int) -> Floats:
    """From what came before each look, what each arm has in each step at each look."""
    totals = np.concatenate([np.zeros_like(increments[:1]), increments.cumsum(axis=0)])
    edges = np.linspace(0, len(increments), steps + 1).astype(int)
    reached = np.minimum(np.arange(1, len(totals))[:, None], edges)
    return np.ascontiguousarray(np.diff(totals[reached], axis=1).swapaxes(1, 2))


def simulated(traffic: Traffic, runs: int) -> list[RateArms]:
    """For each run, the counts that came before each look."""
    rng, counts = np.random.default_rng(0), np.zeros((2, runs, LOOKS, 2))
    totals = np.ones((2, runs, 2))
    for look, rate in enumerate(traffic.rates):
        if traffic.shares is None:
            draws = rng.beta(totals[0], totals[1], (50, runs, 2))
            share = draws.argmax(axis=-1).mean(axis=0)
        else:
            share = np.full(runs, traffic.shares[look])
        second = rng.binomial(traffic.trials, share)
        trials = np.stack([traffic.trials - second, second], axis=1)
        successes = rng.binomial(trials, [rate, rate * (1 + traffic.lift)])
        counts[:, :, look] = successes, trials - successes
        totals += counts[:, :, look]
    return [RateArms(*run) for run in counts.swapaxes(0, 1)]


def watched(run: RateArms, steps: int) -> RateArms:
    return RateArms(by_step(run.successes, steps), by_step(run.failures, steps))


def first_winner(standings: Standings) -> int:
    """Its place, or −1."""
    return int(standings.leader[standings.is_won.argmax()]) if standings.is_won.any() else -1


def winners(traffic: Traffic, runs: int) -> list[np.ndarray]:
    """Each run's first winner: pooled, and by step."""
    found = simulated(traffic, runs)
    return [
        np.array([first_winner(Standings(watched(run, steps))) for run in found])
        for steps in (1, traffic.steps)
    ]


def coverage(traffic: Traffic, runs: int) -> tuple[int, float, float, float, float]:
    """The wins, their median lift, and how often each interval held the truth."""
    lifts, usual, at_win, always = [], [], [], []
    for run in simulated(traffic, runs):
        arms = watched(run, traffic.steps)
        standings = Standings(arms)
        contrast = standings.contrasts[0]
        low, high = (end[:, 1] for end in contrast.lift_interval(0.05))
        holds = (low <= traffic.lift) & (traffic.lift <= high)
        always.append(holds.all())
        if standings.is_won.any():
            look = standings.is_won.argmax()
            [ends] = lift_intervals(*(each[look].sum(axis=-1) + 1 for each in arms), 0.95)
            usual.append(ends is not None and ends[0] <= traffic.lift <= ends[1])
            lifts.append(contrast.lift[look, 1])
            at_win.append(holds[look])
    held = (float(np.mean(each)) for each in (usual, at_win, always))
    return len(lifts), float(np.median(lifts)), next(held), next(held), next(held)


def falsely_beaten(arms: int, runs: int) -> float:
    """The share of runs in which any of some equal arms is ever beaten."""
    rng, trials = np.random.default_rng(0), np.arange(1.0, LOOKS + 1)[:, None, None] * 1_000
    counts = (rng.binomial(1_000, 0.05, (LOOKS, arms, 1)).cumsum(axis=0) for _ in range(runs))
    return float(np.mean([Standings(RateArms(s * 1.0, trials - s)).beaten.any() for s in counts]))


def print_table(title: str, headings: list[str], rows: dict[str, Callable[[], list[str]]]) -> None:
    print(f"\n{title}\n\n|", " | ".join(headings), "|\n|---" + "|--:" * (len(headings) - 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells()), "|", flush=True)


def report(runs: int) -> None:
    def shares(traffic: Traffic, places: list[int]) -> Callable[[], list[str]]:
        return lambda: [f"{np.isin(each, places).mean():.1%}" for each in winners(traffic, runs)]

    def covered(traffic: Traffic) -> Callable[[], list[str]]:
        def cells() -> list[str]:
            wins, lift, *held = coverage(traffic, runs // 2)
            return [str(wins), f"{lift:+.1%}", *(f"{share:.1%}" for share in held)]

        return cells

    both = ["Traffic", "Pooled", "By step"]
    equal = {name: shares(traffic, [0, 1]) for name, traffic in EQUAL.items()}
    print_table(f"Equal arms: the share of {runs:,} runs that ever get a winner", both, equal)
    unequal = {name: shares(traffic, [1]) for name, traffic in UNEQUAL.items()}
    print_table("A real lift: the share that find it", both, unequal)
    print_table(
        f"Intervals that hold the true lift, in {runs // 2:,} runs",
        ["Traffic", "Wins", "Median lift", "Pooled belief", "Anytime", "Anytime, at every look"],
        {f"{lift:+.0%}": covered(Traffic(STEADY, EVEN, lift)) for lift in (0.02, 0.05, 0.2)}
        | {"+10%, with the ramp": covered(Traffic(JUMPING, RAMP, 0.1))},
    )
    print()
    for arms in (3, 10):
        print(f"One of {arms} equal arms is ever beaten: {falsely_beaten(arms, runs):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    report(parser.parse_args().runs)
