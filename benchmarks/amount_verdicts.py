"""Verdicts on amounts with heavy tails and uneven splits: python -m benchmarks.amount_verdicts

Seeded. A mean is looked at 100 times. Caps and quantiles need histograms, which are slower, so they
get 10 looks and a fifth of the runs.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.verdicts import by_step, first_winner, print_table
from streamer.core.amounts import Scale
from streamer.inference.buckets import units_of
from streamer.inference.capping import cap_at, capped
from streamer.inference.histograms import Histograms, Places
from streamer.inference.posterior import Floats
from streamer.inference.standings import Standings
from streamer.inference.two_means import MeanArms
from streamer.queries.amounts.arms import StratifiedAmounts
from streamer.queries.comparing import Strata

SIZE, LOOKS, STEPS = 20_000, 100, 10
SCALE = Scale(-6, 2)

Shape = Callable[[np.random.Generator, int], Floats]
SHAPES: dict[str, Shape] = {
    "Normal(0, 1)": lambda rng, n: rng.normal(0, 1, n),
    "Normal(1000, 10)": lambda rng, n: rng.normal(1000, 10, n),
    "Log-normal, σ = 2": lambda rng, n: rng.lognormal(0, 2, n),
    "80% zeros, Pareto 1.5": lambda rng, n: (rng.random(n) < 0.2) * (1 + rng.pareto(1.5, n)),
}


class Traffic(NamedTuple):
    """The second arm's share in each half of the test. With a ramp, all amounts grow by half."""

    shape: Shape
    shares: tuple[float, float] = (0.5, 0.5)
    lift: float = 0.0

    def drawn(self, rng: np.random.Generator) -> tuple[Places, Floats]:
        """Each amount's arm, and the amounts, in order of time."""
        is_late = np.arange(SIZE) >= SIZE // 2
        arms = (rng.random(SIZE) < np.where(is_late, *self.shares[::-1])).astype(np.intp)
        growth = 1 + is_late * (self.shares[0] != self.shares[1]) / 2
        return arms, self.shape(rng, SIZE) * growth * (1 + self.lift * arms)


def of_means(traffic: Traffic, runs: int) -> tuple[np.ndarray, float]:
    """Each run's first winner, and the share in which the lift's interval held at every look."""
    rng, winners, held = np.random.default_rng(0), [], []
    for _ in range(runs):
        arms, amounts = traffic.drawn(rng)
        cells = np.arange(SIZE) * LOOKS // SIZE * 2 + arms
        n, sums, squares = (
            by_step(np.bincount(cells, powers, 2 * LOOKS).reshape(LOOKS, 2).astype(float), STEPS)
            for powers in (None, amounts, amounts**2)
        )
        variances = (squares / n.clip(1) - (sums / n.clip(1)) ** 2).clip(0)
        standings = Standings(MeanArms(n, sums, variances))
        low, high = (end[:, 1] for end in standings.contrasts[0].lift_interval(0.05))
        winners.append(first_winner(standings))
        held.append(((low <= traffic.lift) & (traffic.lift <= high)).all())
    return np.array(winners), float(np.mean(held))


def of_histograms(traffic: Traffic, runs: int) -> np.ndarray:
    """Each run's first winner: of the mean capped at p99, of the median, and of p99."""
    rng, winners = np.random.default_rng(0), np.full((3, runs), -1)
    steps, keys = np.divmod(np.arange(2 * STEPS), 2)
    for run in range(runs):
        arms, amounts = traffic.drawn(rng)
        cells = np.arange(SIZE) * STEPS // SIZE * 2 + arms
        every = Histograms.of_units(SCALE, units_of(amounts, SCALE), cells, 2 * STEPS)
        for look in range(STEPS):
            seen = every.merged(np.where(steps <= look, np.arange(2 * STEPS), -1), 2 * STEPS)
            plain = StratifiedAmounts(2, keys, Strata(steps, STEPS, 0), np.ones(2 * STEPS), seen)
            cut = replace(plain, histograms=capped(seen, cap_at(seen, 0.99) or 1))
            for row, judged in zip(
                winners, (cut.arms(None), plain.arms(0.5), plain.arms(0.99)), strict=True
            ):
                if row[run] < 0 and (standings := Standings(judged)).is_won:
                    row[run] = standings.leader
    return winners


def cells_of(traffic: Traffic, runs: int) -> list[str]:
    means, held = of_means(traffic, runs)
    found = [means, *of_histograms(traffic, runs // 5)]
    shares = [np.mean(each == 1 if traffic.lift else each >= 0) for each in found]
    return [f"{share:.1%}" for share in (*shares, held)]


def report(runs: int) -> None:
    headings = ["Amounts", "Mean", "Capped at p99", "Median", "p99", "The mean's interval holds"]
    splits = {"50/50": (0.5, 0.5), "95/5": (0.05, 0.05), "ramp": (0.1, 0.5)}
    heavy = list(SHAPES)[2:]
    equal = {name: Traffic(SHAPES[name]) for name in list(SHAPES)[:2]} | {
        f"{name}; {split}": Traffic(SHAPES[name], shares)
        for name in heavy
        for split, shares in splits.items()
    }
    unequal = {f"{name}; +25%": Traffic(SHAPES[name], lift=0.25) for name in heavy}
    for title, cases in ("Equal arms: false winners", equal), ("A real lift: found", unequal):
        rows = {name: partial(cells_of, traffic, runs) for name, traffic in cases.items()}
        print_table(f"{title}, among {SIZE:,} amounts", headings, {**rows})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    report(parser.parse_args().runs)
