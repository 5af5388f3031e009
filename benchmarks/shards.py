"""One worker on one Redis, and on three shards of a Redis Cluster. README.md gives the method."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks import ours
from benchmarks.contests import ENTRANTS
from benchmarks.measure import Run
from benchmarks.sections import Bench
from benchmarks.setting_up import bench_for, parse
from benchmarks.tables import show, spread


class Figure(NamedTuple):
    title: str
    of: Callable[[Run], float]
    digits: int
    most: int | None = None
    least: int | None = None
    """The target, in per cent of the figure with one Redis."""


_FIGURES = [
    Figure("Busiest node, CPU µs an event", lambda r: r.redis_cpu / r.events * 1e6, 2, most=40),
    Figure("Fullest node, bytes an event", lambda r: r.redis_bytes / r.events, 1, most=40),
    Figure("Worker, events a second", lambda r: r.rate, 0, least=80),
    Figure("Worker, CPU µs an event", lambda r: r.cpu / r.events * 1e6, 2),
]


def compare(bench: Bench, name: str) -> None:
    entrant = ENTRANTS[name]
    backlog = bench.backlog(entrant.workload, entrant.share)
    one, sharded = f"{name}, one Redis", f"{name}, three shards"
    for _ in range(bench.rounds):
        bench.keep(one, ours.drain(backlog))
        bench.keep(sharded, ours.drain(backlog, sharded=True))
    show(
        f"{entrant.title}: {backlog.size:,} events",
        ["Figure", "One Redis", "Three shards", "Share, %", "Target", "Verdict"],
        _rows(bench.runs[one], bench.runs[sharded]),
    )


def _rows(one: Sequence[Run], sharded: Sequence[Run]) -> Iterator[list[str]]:
    for title, of, digits, most, least in _FIGURES:
        shares = [100 * of(after) / of(before) for before, after in zip(one, sharded, strict=True)]
        target = f"at most {most}%" if most else f"at least {least}%" if least else ""
        is_met = (least or 0) <= median(shares) <= (most or float("inf"))
        verdict = target and ("met" if is_met else "**missed**")
        figures = (spread(map(of, runs), digits) for runs in (one, sharded))
        yield [title, *figures, spread(shares, 1), target, verdict]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shards", description=__doc__)
    with bench_for(parse(parser, fewest_records=30_000)) as bench:
        for name in ("million", "ids"):
            compare(bench, name)


if __name__ == "__main__":
    main()
