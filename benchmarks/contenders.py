"""Each peer: how to run it, when it has finished, and what it then holds.

A peer prints "first record at TIME" and "last record". README.md explains its settings.
"""

import hashlib
import json
import secrets
import struct
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import redis
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from benchmarks.access_log import AccessLog
from benchmarks.backlog import Backlog, partitions
from benchmarks.environments import environment
from benchmarks.measure import Run, Watched, cpu_seconds, watched
from benchmarks.peers import job
from benchmarks.workloads import FLIPS, HOUR, Counts, check
from scripts.cache import cached
from scripts.programs import find
from scripts.servers import Redis
from scripts.servers.kafka import VERSION

_PEERS = Path(__file__).with_name("peers")
_QUIX = ("quixstreams==3.28.1", "confluent-kafka==2.12.2", "orjson==3.13.0", "rocksdict==0.3.29")
_BYTEWAX = ("bytewax==0.21.1", "confluent-kafka==2.16.2", "msgspec==0.23.0")


def faust(backlog: Backlog) -> Run:
    with Redis() as server, redis.Redis.from_url(server.url, decode_responses=True) as client:
        command = [sys.executable, _PEERS / "with_faust.py", *_arguments(backlog, _group())]
        with _timed([*command, server.url], backlog) as (run, _):
            redis_cpu = cpu_seconds(server.pid)
        check("Faust", _counts(client.hgetall("counts").items()), backlog.counts)
    return msgspec.structs.replace(run, redis_cpu=redis_cpu)


def quix(backlog: Backlog) -> Run:
    group = _group()
    command = [environment(*_QUIX) / "python", _PEERS / "with_quix.py", *_arguments(backlog, group)]
    with _timed(command, backlog, group) as (run, _):
        state = _changelog(backlog, f"changelog__{group}--{backlog.topic}--default")
    cells = ((name.decode().split("|"), n) for name, n in state.items())
    found = _counts((f"{key} {json.loads(rest)}", n) for (key, rest), n in cells)
    check("Quix Streams", found, backlog.counts)
    return run


def bytewax(backlog: Backlog) -> Run:
    python = environment(*_BYTEWAX) / "python"
    return _printing("Bytewax", [python, _PEERS / "with_bytewax.py"], backlog)


def flink(backlog: Backlog, threads: int) -> Run:
    sizes = partitions(backlog).values()
    return _printing("Flink", _java(_PEERS / "flink"), backlog, threads, *sizes)


def kafka_streams(backlog: Backlog, threads: int) -> Run:
    group, kind = _group(), "requests" if isinstance(backlog.workload, AccessLog) else "flips"
    arguments = [backlog.kafka, backlog.topic, group, threads, kind, *partitions(backlog).values()]
    with _timed([*_java(_PEERS / "kafka_streams"), *arguments], backlog, group) as (run, _):
        state = _changelog(backlog, f"{group}-counts-changelog")
    cells = []
    for name, value in state.items():
        key, _, hour = name.decode().partition(" ")
        counts = zip(FLIPS, struct.unpack(">qq", value), strict=True)
        cells += [(f"{key} {outcome} {hour or '1970-01-01T00'}", n) for outcome, n in counts]
    check("Kafka Streams", _counts(cells), backlog.counts)
    return run


def in_memory(backlog: Backlog) -> Run:
    """No Kafka, no store and no validation beyond the types: only the work that none can avoid."""
    tally: Counter[job.Cell] = Counter()
    seconds = cpu = 0.0
    for _, values in backlog.workload.records(backlog.size):
        began, cpu_began = time.perf_counter(), time.thread_time()
        for start in range(0, len(values), 2_000):  # what fits in the processor's cache
            tally.update(job.cells(values[start : start + 2_000]))
        seconds += time.perf_counter() - began
        cpu += time.thread_time() - cpu_began
    check("The tally in memory", _counts(job.named(tally)), backlog.counts)
    return Run(backlog.size, seconds, cpu)


def _printing(who: str, command: Sequence[object], backlog: Backlog, *more: object) -> Run:
    """For a peer that prints its counts at the end."""
    with _timed([*command, backlog.kafka, backlog.topic, *more], backlog) as (run, peer):
        totals = json.loads(peer.line_with("counts {").removeprefix("counts"))
    check(who, _counts(totals.items()), backlog.counts)
    return run


def _counts(cells: Iterable[tuple[Any, Any]]) -> Counts:
    """From names like "/api/v2/orders/7 success 2023-11-14T22"."""
    counts = {}
    for name, n in cells:
        key, outcome, hour = name.split()
        counts[key, outcome, int(datetime.fromisoformat(f"{hour}Z").timestamp()) // HOUR] = int(n)
    return counts


def _group() -> str:
    return f"peer-{secrets.token_hex(6)}"


def _arguments(backlog: Backlog, group: str) -> list[object]:
    return [backlog.kafka, backlog.topic, group, backlog.size]


@contextmanager
def _timed(
    command: Sequence[object], backlog: Backlog, group: str | None = None
) -> Iterator[tuple[Run, Watched]]:
    """Run a peer to its last record, and then until `group`, if it has one, has committed it."""
    with closing(_consumer(backlog, group or _group())) as kafka:
        asked = [TopicPartition(p.topic, p.number) for p in partitions(backlog)]

        def committed() -> bool:
            with suppress(KafkaException):  # a new broker has no coordinator yet
                return sum(max(p.offset, 0) for p in kafka.committed(asked)) >= backlog.size
            return False

        committed()  # connects, before the clock starts
        with watched(command, grace=0) as peer:
            began = float(peer.line_with("first record at").split()[-1])
            cpu_before = cpu_seconds(peer.pid)
            peer.line_with("last record")
            if group:
                peer.until(committed)
            seconds, cpu = time.time() - began, cpu_seconds(peer.pid) - cpu_before
            yield Run(backlog.size, seconds, cpu, peer.peak_memory), peer


def _consumer(backlog: Backlog, group: str, isolation: str = "read_uncommitted") -> Consumer:
    """It never joins the group, nor commits. By default, it waits for no open transaction."""
    settings = {"bootstrap.servers": backlog.kafka, "group.id": group, "isolation.level": isolation}
    quick = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
    return Consumer(settings | quick)


def _changelog(backlog: Backlog, topic: str) -> dict[bytes, bytes]:
    """The state that a peer has committed, which is what it would have after a crash."""
    state, unread = {}, {partition.number for partition in partitions(backlog)}
    with closing(_consumer(backlog, _group(), "read_committed")) as kafka:
        kafka.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        while unread and (message := kafka.poll(30)) is not None:
            if (error := message.error()) is None:
                state[message.key() or b""] = message.value() or b""
            elif error.code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
    return state


def _java(project: Path) -> list[str]:
    built = _built_with_maven(project)
    java = [find("java"), "-cp", f"{built / 'classes'}:{built / 'dependency' / '*'}"]
    java += ["-XX:+UseParallelGC", "-Xms2g", "-Xmx2g"]
    return [*java, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "Count"]


def _built_with_maven(project: Path) -> Path:
    def build(directory: Path) -> None:
        print(f"Building {project.name} with Maven into {directory}", file=sys.stderr)
        maven = [find("mvn"), "--batch-mode", "--quiet", f"--file={project / 'pom.xml'}"]
        settings = [f"-Dkafka.version={VERSION}", f"-Dtarget={directory}"]
        goals = ["compile", "dependency:copy-dependencies"]
        subprocess.run([*maven, *settings, *goals], check=True, stdout=2)

    sources = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(project.iterdir()))))
    return cached(f"bench-{project.name}-{VERSION}-{sources.hexdigest()[:12]}", build)
