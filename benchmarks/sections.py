"""The parts of the benchmark. Each prints its table as it ends, and keeps its figures."""

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from benchmarks import ours, producing
from benchmarks.access_log import REALISTIC
from benchmarks.backlog import Backlog, Send, load, partitions, with_librdkafka
from benchmarks.contests import ENTRANTS
from benchmarks.measure import Run
from benchmarks.own_format import REPEATING
from benchmarks.tables import MB, show, show_runs, spread
from benchmarks.workloads import Workload

_LATENCY_SECONDS = 8


@dataclass
class Bench:
    """What to run on, and the figures so far."""

    kafka: str
    records: int
    rounds: int
    prefix: str = "bench"
    send: Send = with_librdkafka
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """By the name of an entrant or a producer."""
    p99s: list[float] = field(default_factory=list)
    paces: list[float] = field(default_factory=list)
    """The events a second that were really sent while latency was measured."""

    def backlog(self, workload: Workload, share: float = 1) -> Backlog:
        size = max(round(self.records * share), 1)
        return load(Backlog(self.kafka, f"{self.prefix}-{size}", workload, size), self.send)

    def unsent(self, workload: Workload, size: float) -> Backlog:
        """With a new, empty topic."""
        prefix = f"{self.prefix}-{secrets.token_hex(6)}"
        backlog = Backlog(self.kafka, prefix, workload, max(round(size), 2))
        partitions(backlog)
        return backlog

    def keep(self, name: str, run: Run) -> None:
        self.runs.setdefault(name, []).append(run)
        print(f"{name}: {run.rate:,.0f} a second, for {run.seconds:.1f} s", file=sys.stderr)

    def median(self, name: str, figure: str) -> float | None:
        runs = self.runs.get(name)
        return median(getattr(run, figure) for run in runs) if runs else None


def contest(bench: Bench, title: str, names: Sequence[str]) -> None:
    """They take turns, so that a slow spell of the machine falls on them all."""
    entrants = {name: ENTRANTS[name] for name in names}
    backlogs = {name: bench.backlog(e.workload, e.share) for name, e in entrants.items()}
    for _ in range(bench.rounds):
        for name, entrant in entrants.items():
            bench.keep(name, entrant.run(backlogs[name]))
    show_runs(title, "Contender", [(e.title, bench.runs[name]) for name, e in entrants.items()])


def redis_bytes(bench: Bench) -> dict[str, float]:
    """From those workloads that have run. Ids and history are net of the keys' own counts."""
    sizes = {}
    for name, title in [("distinct", "coin key, of 10,000"), ("million", "coin key, of a million")]:
        if runs := bench.runs.get(name):
            sizes[title] = median(run.redis_bytes / run.keys for run in runs)
    if a_key := sizes.get("coin key, of 10,000"):
        if runs := bench.runs.get("history"):
            each = ((run.redis_bytes - a_key * run.keys) / run.key_steps for run in runs)
            sizes["step in which a key has counts"] = median(each)
        if runs := bench.runs.get("ids"):
            each = ((run.redis_bytes - a_key * run.keys) / run.events for run in runs)
            sizes["id of 16 characters"] = median(each)
    if runs := bench.runs.get("amounts"):
        each = (run.redis_bytes / (run.keys + run.key_steps) for run in runs)
        sizes["histogram of the realistic job, for a key's life or one step"] = median(each)
    if runs := bench.runs.get("experiment"):
        sizes["unit of an experiment"] = median(run.redis_bytes / run.keys for run in runs)
    return sizes


def observe(bench: Bench) -> None:
    for _ in range(bench.rounds):
        bench.keep("observe", producing.observe_each(bench.unsent(REPEATING, bench.records / 2)))
        bench.keep("send", producing.send_each(bench.unsent(REPEATING, bench.records / 50)))
    rows = [("`observe()`", bench.runs["observe"]), ("kafka-python's `send()`", bench.runs["send"])]
    show_runs("From Python to counted (CPU of producer and worker)", "For each event", rows)


def latency(bench: Bench) -> None:
    size = min(_LATENCY_SECONDS * producing.RATE, bench.records // 30)
    rounds = [producing.latencies(bench.unsent(REALISTIC, size)) for _ in range(bench.rounds)]
    p50, p99, most = np.array([np.percentile(each, [50, 99, 100]) for each, _ in rounds]).T * 1000
    bench.p99s, bench.paces = list(p99), [rate for _, rate in rounds]
    events = [f"{len(rounds[0][0]):,}", spread(rate for _, rate in rounds)]
    show(
        "From Kafka's acknowledgement to visible",
        ["Events", "A second", "p50 ms", "p99 ms", "Slowest ms"],
        [[*events, spread(p50, 1), spread(p99, 1), spread(most, 1)]],
    )


def memory(bench: Bench) -> None:
    if "ours" not in bench.runs:
        bench.keep("ours", ours.drain(bench.backlog(REALISTIC)))
    bench.keep("tenfold", ours.drain(bench.backlog(REALISTIC, 10)))
    rows = [
        [
            f"{runs[0].events:,}",
            str(len(runs)),
            spread(run.rate for run in runs),
            spread(run.peak_memory / MB for run in runs),
        ]
        for runs in (bench.runs["ours"], bench.runs["tenfold"])
    ]
    show("A worker's memory", ["Backlog", "Rounds", "A second", "Peak MB"], rows)
