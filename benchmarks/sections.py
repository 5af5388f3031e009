"""The parts of the benchmark. Each prints its table as it ends, and keeps its figures."""

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from benchmarks import ours, producing
from benchmarks.backlog import Backlog, Send, load, partitions, with_librdkafka
from benchmarks.contenders import CONTENDERS
from benchmarks.measure import Run
from benchmarks.tables import MB, show, show_runs, spread
from benchmarks.workloads import DISTINCT, HISTORY, IDS, MAIN, MILLION, Workload


@dataclass
class Bench:
    """What to run on, and the figures so far."""

    kafka: str
    records: int
    rounds: int
    prefix: str = "bench"
    send: Send = with_librdkafka
    main: Workload = MAIN
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """By the name of a contender, a workload or a producer."""
    p99s: list[float] = field(default_factory=list)
    paces: list[float] = field(default_factory=list)
    """The events a second that were really sent while latency was measured."""

    def backlog(self, workload: Workload, share: float = 1) -> Backlog:
        size = workload.size(round(self.records * share))
        namespace = f"{self.prefix}-{workload.name}-{size}"
        return load(Backlog(self.kafka, namespace, workload, size), self.send)

    def unsent(self, share: float) -> Backlog:
        """A new, empty topic for that much of the main workload."""
        size = max(round(self.records * share), 2)
        backlog = Backlog(self.kafka, f"{self.prefix}-{secrets.token_hex(6)}", MAIN, size)
        partitions(backlog)
        return backlog

    def keep(self, name: str, run: Run) -> None:
        self.runs.setdefault(name, []).append(run)
        print(f"{name}: {run.rate:,.0f} a second, for {run.seconds:.1f} s", file=sys.stderr)

    def median(self, name: str, figure: str) -> float | None:
        runs = self.runs.get(name)
        return median(getattr(run, figure) for run in runs) if runs else None


def contest(bench: Bench, names: Sequence[str]) -> None:
    """They take turns, so that a slow spell of the machine falls on them all."""
    backlogs = {name: bench.backlog(bench.main, CONTENDERS[name].share) for name in names}
    for _ in range(bench.rounds):
        for name in names:
            bench.keep(name, CONTENDERS[name].run(backlogs[name]))
    rows = {}
    for name in names:
        title, _, share = CONTENDERS[name]
        rows[title if share == 1 else f"{title} (the first {share:.1%})"] = bench.runs[name]
    show_runs(f"A backlog: {bench.main.title}", "Contender", rows)


def variants(bench: Bench, workloads: Sequence[Workload]) -> None:
    for workload in workloads:
        backlog = bench.backlog(workload)
        for _ in range(bench.rounds):
            bench.keep(workload.name, ours.drain(backlog))
    show_runs("Other backlogs", "Workload", {w.title: bench.runs[w.name] for w in workloads})
    if rows := [[what, f"{size:,.0f}"] for what, size in redis_bytes(bench).items()]:
        show("Redis memory", ["For each", "Bytes"], rows)


def redis_bytes(bench: Bench) -> dict[str, float]:
    """From those workloads that have run. Ids and history are net of the keys' own counts."""
    sizes = {}
    for name, title in [("ours", "coin key, of 10,000"), (MILLION.name, "coin key, of a million")]:
        if runs := bench.runs.get(name):
            sizes[title] = median(run.redis_bytes / run.keys for run in runs)
    if plain := bench.runs.get(DISTINCT.name):
        a_key = median(run.redis_bytes / run.keys for run in plain)
        if runs := bench.runs.get(HISTORY.name):
            each = ((run.redis_bytes - a_key * run.keys) / run.key_steps for run in runs)
            sizes["step in which a key has counts"] = median(each)
        if runs := bench.runs.get(IDS.name):
            each = ((run.redis_bytes - a_key * run.keys) / run.observations for run in runs)
            sizes["id of 16 characters"] = median(each)
    return sizes


def observe(bench: Bench) -> None:
    for _ in range(bench.rounds):
        bench.keep("observe", producing.observe_each(bench.unsent(0.3)))
        bench.keep("send", producing.send_each(bench.unsent(0.012)))
    rows = {"`observe()`": bench.runs["observe"], "kafka-python's `send()`": bench.runs["send"]}
    show_runs("From Python to counted (CPU of producer and worker)", "For each event", rows)


def latency(bench: Bench) -> None:
    rounds = [producing.latencies(bench.unsent(0.016)) for _ in range(bench.rounds)]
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
        bench.keep("ours", ours.drain(bench.backlog(bench.main)))
    bench.keep("tenfold", ours.drain(bench.backlog(bench.main, 10)))
    rows = [
        [
            f"{runs[0].observations:,}",
            str(len(runs)),
            spread(run.rate for run in runs),
            spread(run.peak_memory / MB for run in runs),
        ]
        for runs in (bench.runs["ours"], bench.runs["tenfold"])
    ]
    show("A worker's memory", ["Backlog", "Rounds", "A second", "Peak MB"], rows)
