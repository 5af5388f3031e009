"""The targets, each beside what was measured, and the machine that it was measured on."""

import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks.producing import RATE
from benchmarks.sections import Bench, redis_bytes
from benchmarks.tables import MB, show
from scripts.programs import find
from scripts.servers.kafka import VERSION

Verdict = tuple[str, bool] | None
"""The figure, and whether it meets the target. None if its section did not run."""

_FLAT = 1.1


def show_targets(bench: Bench) -> None:
    rows = [
        [measure, target, verdict[0], "met" if verdict[1] else "**missed**"]
        if verdict
        else [measure, target, "not run", "–"]
        for measure, target, verdict in _targets(bench)
    ]
    http = "half the request rate of a constant route; p99 under 20 ms at 500/s during ingest"
    rows.append(["HTTP belief, one process", http, "by `python -m benchmarks.http`", "–"])
    show("Targets", ["Measure", "Target", "Measured", "Verdict"], rows)
    print(f"\n{_machine()}", flush=True)


def _targets(bench: Bench) -> Iterator[tuple[str, str, Verdict]]:
    for peer, times, names in [
        ("a stock Faust agent with `take()` and a Redis pipeline", 50, ["faust"]),
        ("Quix Streams, stateful", 10, ["quix"]),
        ("Bytewax, stateful", 2, ["bytewax"]),
        ("Kafka Streams, at its fastest", 1, ["kafka-streams", "kafka-streams-threads"]),
    ]:
        rate, best = bench.median("ours", "rate"), max(bench.median(n, "rate") or 0 for n in names)
        verdict = (f"{rate / best:.2f}×", rate / best >= times) if rate and best else None
        yield f"Against {peer}", f"{times}×", verdict
    yield "Against decoding and tallying in memory, per CPU second", "50%", _efficiency(bench)
    yield "`observe()` to counted", "300,000 a second, or 10× `send()`", _observing(bench)
    yield "From acknowledgement to visible, at 10,000 events/s", "p99 under 100 ms", _latency(bench)
    yield "Worker memory", "under 250 MB, and flat at ten times the backlog", _memory(bench)
    size = max((n for what, n in redis_bytes(bench).items() if "coin key" in what), default=None)
    verdict = None if size is None else (f"{size:.0f} bytes", size < 200)
    yield "Redis memory", "under 200 bytes a coin key", verdict


def _efficiency(bench: Bench) -> Verdict:
    least, cpu = bench.median("in-memory", "cpu"), bench.median("ours", "cpu")
    if not least or not cpu:
        return None
    with_redis = cpu + (bench.median("ours", "redis_cpu") or 0)
    return f"{least / cpu:.0%} ({least / with_redis:.0%} with Redis's CPU)", least / cpu >= 0.5


def _observing(bench: Bench) -> Verdict:
    rate, plain = bench.median("observe", "rate"), bench.median("send", "rate")
    if not rate or not plain:
        return None
    return f"{rate:,.0f} a second, {rate / plain:.1f}×", rate >= 300_000 or rate >= 10 * plain


def _latency(bench: Bench) -> Verdict:
    if not bench.p99s:
        return None
    p99, pace = median(bench.p99s), median(bench.paces)
    return f"{p99:.0f} ms, at {pace:,.0f} a second", p99 < 100 and pace > 0.98 * RATE


def _memory(bench: Bench) -> Verdict:
    once, tenfold = bench.median("ours", "peak_memory"), bench.median("tenfold", "peak_memory")
    if not once or not tenfold:
        return None
    met = max(once, tenfold) < 250 * MB and tenfold <= once * _FLAT
    return f"{once / MB:.0f} MB, then {tenfold / MB:.0f} MB", met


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
