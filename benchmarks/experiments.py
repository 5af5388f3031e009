"""What experiments decide under constant watching: python -m benchmarks.experiments

Seeded. Units arrive over 28 days, a day is a step, and orders come days after their exposure. The
scorecard is looked at four times a day, and the first decision stands. Beside GrowthBook's gbstats,
both look once a day.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.environments import GBSTATS, make_importable
from benchmarks.verdicts import print_table
from streamer.inference.posterior import Floats
from streamer.inference.shipping import Rule, Shipping
from streamer.inference.two_means import MeanArms
from streamer.inference.two_rates import RateArms

DAYS, WITHIN = 28, 7
BOUGHT, REVENUE, CRASHED = "bought", "revenue", "crashed"
RULES = {BOUGHT: Rule(), REVENUE: Rule(), CRASHED: Rule(False, 0.25, lower_is_better=True)}


class Shop(NamedTuple):
    """The factors apply to every variant but the control."""

    metrics: tuple[str, ...] = (BOUGHT, REVENUE)
    """A name that is repeated is a metric of other orders."""
    units: int = 56_000
    arms: int = 2
    shares: tuple[float, float] = (0.5, 0.5)
    """That of all variants together, in each half. With a ramp, the rate rises by a fifth."""
    is_pareto: bool = False
    buying: float = 1
    spending: float = 1
    crashing: float = 1
    waiting: float = 1
    ripe_only: bool = False
    revenue: Rule = RULES[REVENUE]


def simulated(shop: Shop, looks: int, rng: np.random.Generator) -> Iterator[RateArms | MeanArms]:
    """Each metric, by look, arm and step."""
    exposed = rng.random(shop.units) * DAYS
    is_late = exposed >= DAYS / 2
    is_new = rng.random(shop.units) < np.where(is_late, *shop.shares[::-1])
    cells = is_new * rng.integers(1, shop.arms, shop.units) * DAYS + exposed.astype(int)
    rate = 0.05 * (1 + is_late * (shop.shares[0] != shop.shares[1]) / 5)
    is_ripe = np.arange(DAYS) + 1 + WITHIN <= np.arange(1, looks + 1)[:, None, None] * DAYS / looks

    def by_look(who: np.ndarray, times: Floats, values: Floats | None = None) -> Floats:
        places = (times * looks / DAYS).astype(int).clip(0, looks) * shop.arms * DAYS + cells[who]
        table = np.bincount(places, values, (looks + 1) * shop.arms * DAYS)
        totals = table.reshape(-1, shop.arms, DAYS)[:looks].cumsum(axis=0, dtype=np.float64)
        return np.where(is_ripe, totals, 0) if shop.ripe_only else totals

    def events(factor: float) -> tuple[np.ndarray, Floats]:
        who = np.flatnonzero(rng.random(shop.units) < rate * factor**is_new)
        waits = rng.exponential(2, len(who))
        who, waits = who[waits <= WITHIN], waits[waits <= WITHIN]
        return who, exposed[who] + waits * shop.waiting ** is_new[who]

    n, orders = by_look(np.arange(shop.units), exposed), None
    for name in shop.metrics:
        if name != REVENUE or orders is None:
            orders = events(shop.crashing if name == CRASHED else shop.buying)
        if name != REVENUE:
            successes = by_look(*orders)
            yield RateArms(successes, n - successes)
            continue
        size = len(orders[0])
        totals = 1 + rng.pareto(1.5, size) if shop.is_pareto else rng.lognormal(0, 1, size)
        totals *= shop.spending ** is_new[orders[0]]
        sums, squares = by_look(*orders, totals), by_look(*orders, totals**2)
        yield MeanArms(n, sums, (squares / n.clip(1) - (sums / n.clip(1)) ** 2).clip(0))


def first_decision(shop: Shop, metrics: list[RateArms | MeanArms]) -> int:
    """1 to ship, −1 to roll back, or 0."""
    rules = [shop.revenue if name == REVENUE else RULES[name] for name in shop.metrics]
    shipping = Shipping([arms.against(0) for arms in metrics], rules, shop.arms - 1)
    ready, rejected = shipping.is_ready[:, 1:], shipping.is_rejected[:, 1:]
    by_look = np.select([ready.any(axis=-1), rejected.all(axis=-1)], [1, -1])
    return int(by_look[abs(by_look).argmax()])


def decisions(shop: Shop, runs: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.array(
        [first_decision(shop, list(simulated(shop, 4 * DAYS, rng))) for _ in range(runs)]
    )


def by_gbstats(arms: RateArms | MeanArms, tuning: float) -> int:
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import ProportionStatistic, SampleMeanStatistic

    config, whole = SequentialConfig(sequential_tuning_parameter=tuning), arms.pooled()
    totals = whole.successes if isinstance(whole, RateArms) else whole.sums
    for look, (n, sums) in enumerate(zip(whole.n[..., 0], totals[..., 0], strict=True)):
        if isinstance(whole, RateArms):
            pair = [ProportionStatistic(n=int(n[i]), sum=sums[i]) for i in (0, 1)]
        else:
            squares = whole.variances[look, :, 0] * n + sums**2 / n
            pair = [
                SampleMeanStatistic(n=int(n[i]), sum=sums[i], sum_squares=squares[i])
                for i in (0, 1)
            ]
        result = SequentialTwoSidedTTest(*pair, config).compute_result()
        if result.p_value < 0.05:
            return int(np.sign(result.expected))
    return 0


def beside_gbstats(shop: Shop, runs: int) -> list[str]:
    """Ours, its default tuning, and tuned to the experiment's size: ships / roll-backs."""
    rng, found = np.random.default_rng(0), []
    for _ in range(runs):
        [arms] = simulated(shop, DAYS, rng)
        theirs = (by_gbstats(arms, tuning) for tuning in (5_000, shop.units))
        found.append([first_decision(shop, [arms]), *theirs])
    return [" / ".join(shares(column)) for column in np.array(found).T]


def shares(found: np.ndarray) -> list[str]:
    return [f"{np.mean(found == decision):.1%}" for decision in (1, -1)]


RAMP, SMALL = (0.1, 0.5), (0.05, 0.05)
EQUAL = {
    "One metric, bought": Shop((BOUGHT,)),
    "Bought and revenue": Shop(),
    "Pareto revenue alone, 95/5": Shop((REVENUE,), shares=SMALL, is_pareto=True),
    "Bought and Pareto revenue, with a ramp": Shop(shares=RAMP, is_pareto=True),
    "The same, 3 variants, 4 goals and a guardrail": Shop(
        (BOUGHT, REVENUE, BOUGHT, REVENUE, CRASHED), arms=4, shares=(0.3, 0.75), is_pareto=True
    ),
}
UNEQUAL = {
    "15% more buyers": Shop(buying=1.15),
    "The same, with Pareto revenue": Shop(buying=1.15, is_pareto=True),
    "15% more buyers, the same revenue": Shop(buying=1.15, spending=1 / 1.15),
    "15% fewer buyers": Shop(buying=0.85),
    "9% more buyers, 15% less revenue": Shop(buying=1.09, spending=0.85 / 1.09),
    "The same, with revenue as a guardrail of 5%": Shop(
        (BOUGHT, REVENUE), buying=1.09, spending=0.85 / 1.09, revenue=Rule(False, 0.05)
    ),
    "15% more buyers, crashes at their margin": Shop((BOUGHT, CRASHED), buying=1.15, crashing=1.25),
    "As many buyers, who buy in half the time": Shop((BOUGHT,), waiting=0.5),
    "The same, with `ripe_only`": Shop((BOUGHT,), waiting=0.5, ripe_only=True),
}
PEER = {
    "Bought, equal": Shop((BOUGHT,)),
    "Bought, equal, with a ramp": Shop((BOUGHT,), shares=RAMP),
    "Pareto revenue, equal, 95/5": Shop((REVENUE,), shares=SMALL, is_pareto=True),
    "Bought, +10%": Shop((BOUGHT,), buying=1.1),
    "Bought, +50%, 2,800 units": Shop((BOUGHT,), units=2_800, buying=1.5),
    "Revenue, +20%": Shop((REVENUE,), spending=1.2),
    "Pareto revenue, +30%": Shop((REVENUE,), is_pareto=True, spending=1.3),
}


def report(runs: int) -> None:
    def cells(shop: Shop, count: int) -> list[str]:
        return shares(decisions(shop, count))

    for title, shops, count in ("Equal variants", EQUAL, runs), ("Unequal", UNEQUAL, runs // 2):
        print_table(
            f"{title}, {count:,} experiments",
            ["Experiment", "Ship", "Roll back"],
            {name: partial(cells, shop, count) for name, shop in shops.items()},
        )
    make_importable(GBSTATS)
    print_table(
        f"Ship / roll back, in {runs // 2:,} experiments",
        ["One metric", "streamer", "gbstats, default", "gbstats, tuned to the size"],
        {name: partial(beside_gbstats, shop, runs // 2) for name, shop in PEER.items()},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    report(parser.parse_args().runs)
