"""The targets, each beside what was measured, and the machine that it was measured on."""

import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks import ours
from benchmarks.contests import ENTRANTS
from benchmarks.producing import RATE
from benchmarks.sections import Bench, redis_bytes
from benchmarks.tables import MB, show
from scripts.programs import find
from scripts.servers.kafka import VERSION

Verdict = tuple[str, bool] | None
"""The figure, and whether it meets the target. None if its section did not run."""

_FLAT = 1.1
_RATIOS = [
    (
        "The realistic job, beside the faster of Kafka Streams and Flink",
        1.25,
        "ours",
        ["kafka-streams", "flink"],
    ),
    ("The same, beside Bytewax", 3, "ours", ["bytewax"]),
    ("The same, beside Quix Streams", 10, "ours", ["quix"]),
    ("The same, beside a stock Faust agent", 50, "ours", ["faust"]),
    ("Five models, beside one", 0.5, "five", ["ours"]),
    ("Amounts, beside coins", 0.6, "amounts", ["ours"]),
    ("An experiment, beside a coin with ids", 0.5, "experiment", ["experiment-ids"]),
    ("1% bad records, beside none", 0.8, "bad", ["ours"]),
    ("A tenth lacking a field, beside none", 0.8, "lacking", ["ours"]),
    ("`feed`, beside the worker", 1, "feed", ["ours"]),
    ("Avro, beside its library alone", 0.7, "avro", ["avro-alone"]),
    ("Protobuf, beside its library alone", 0.7, "protobuf", ["protobuf-alone"]),
    ("No two records alike, beside Kafka Streams", 1.25, "distinct", ["distinct-kafka-streams"]),
    ("An id on each, beside 0.1.0", 2, "ids", ["ids-release"]),
    ("A million keys, beside 0.1.0", 1.5, "million", ["million-release"]),
]


def show_targets(bench: Bench) -> None:
    rows = [
        [measure, target, verdict[0], "met" if verdict[1] else "**missed**"]
        if verdict
        else [measure, target, "not run", "–"]
        for measure, target, verdict in _targets(bench)
    ]
    http = "half the request rate of a constant route; p99 under 20 ms at 500/s during ingest"
    rows.append(["HTTP belief, one process", http, "by `python -m benchmarks.http`", "–"])
    if sizes := [[what, f"{size:,.0f}"] for what, size in redis_bytes(bench).items()]:
        show("Redis memory", ["For each", "Bytes"], sizes)
    show("Targets", ["Measure", "Target", "Measured", "Verdict"], rows)
    print(f"\n{_machine()}", flush=True)


def _targets(bench: Bench) -> Iterator[tuple[str, str, Verdict]]:
    for measure, times, name, others in _RATIOS:
        rate, theirs = bench.median(name, "rate"), [bench.median(n, "rate") or 0 for n in others]
        best = all(theirs) and max(theirs)
        verdict = (f"{rate / best:.2f}×", rate / best >= times) if rate and best else None
        yield measure, f"{times}×", verdict
    yield "Against decoding and tallying in memory, per CPU second", "50%", _efficiency(bench)
    yield "`observe()` to counted", "300,000 a second, or 10× `send()`", _observing(bench)
    yield "From acknowledgement to visible, at 10,000 events/s", "p99 under 50 ms", _latency(bench)
    yield "A worker's memory, in its hungriest workload", "under 250 MB", _most_memory(bench)
    yield "A worker's memory, at ten times the backlog", "at most a tenth more", _memory(bench)
    size = max((n for what, n in redis_bytes(bench).items() if "coin key" in what), default=None)
    verdict = None if size is None else (f"{size:.0f} bytes", size < 200)
    yield "Redis memory", "under 200 bytes a coin key", verdict


def _efficiency(bench: Bench) -> Verdict:
    most, rate = bench.median("in-memory", "cpu_rate"), bench.median("ours", "cpu_rate")
    return (f"{rate / most:.0%}", rate / most >= 0.5) if most and rate else None


def _observing(bench: Bench) -> Verdict:
    rate, plain = bench.median("observe", "rate"), bench.median("send", "rate")
    if not rate or not plain:
        return None
    return f"{rate:,.0f} a second, {rate / plain:.1f}×", rate >= 300_000 or rate >= 10 * plain


def _latency(bench: Bench) -> Verdict:
    if not bench.p99s:
        return None
    p99, pace = median(bench.p99s), median(bench.paces)
    return f"{p99:.0f} ms, at {pace:,.0f} a second", p99 < 50 and pace > 0.98 * RATE


def _memory(bench: Bench) -> Verdict:
    once, tenfold = bench.median("ours", "peak_memory"), bench.median("tenfold", "peak_memory")
    if not once or not tenfold:
        return None
    return f"{once / MB:.0f} MB, then {tenfold / MB:.0f} MB", tenfold <= once * _FLAT


def _most_memory(bench: Bench) -> Verdict:
    ours_only = [name for name, entrant in ENTRANTS.items() if entrant.run is ours.drain]
    peak, name = max((bench.median(name, "peak_memory") or 0, name) for name in ours_only)
    return (f"{peak / MB:.0f} MB ({name})", peak < 250 * MB) if peak else None


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{psutil.cpu_count()} cores of {named[1] if named else platform.machine()} and "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, shared by the contender, the broker and "
        f"Redis. {platform.system()}, Python {platform.python_version()}, Apache Kafka {VERSION}, "
        f"Redis {_version('redis-server')}, Java {_version('java')}."
    )


def _version(program: str) -> str:
    said = subprocess.check_output([find(program), "--version"], text=True)
    return str(re.findall(r"\d[\d.]*", said)[0])
