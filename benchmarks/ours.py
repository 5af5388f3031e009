"""One `streamer worker` on a backlog, or one `feed` of the same records, with a new Redis."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import redis

import streamer
from benchmarks.backlog import Backlog
from benchmarks.measure import Run, Watched, cpu_seconds, watched
from benchmarks.workloads import Counts, check, expected
from scripts.cache import cached
from scripts.servers import Redis
from streamer.client.beliefs import Beliefs

RELEASE = "d958561"
"""The commit of version 0.1.0."""

_CHECKOUT = Path(__file__).parents[1]
_FEED = """
import json, signal, sys, time, streamer, streamer.files.feeding, streamer.files.inputs
with streamer.connect() as beliefs:
    print("first record at", time.time(), flush=True)
    beliefs.feed(sys.argv[1], sys.argv[2], **json.loads(sys.argv[3]))
    print("last record", flush=True)
    signal.pause()
"""


class Counting(NamedTuple):
    """A process that is about to count, or has only just begun."""

    process: Watched
    since: float
    """A worker's is when it logged "counting from", before it has partitions to fetch from."""
    beliefs: Beliefs
    redis: Redis

    def until_counted(self, backlog: Backlog, size: int | None = None) -> None:
        for model, counts in expected(backlog.workload, size or backlog.size).items():
            self._until(model, sum(counts.values()))

    def check(self, backlog: Backlog) -> None:
        for model, wanted in expected(backlog.workload, backlog.size).items():
            store = self.beliefs.store
            if steps := store.steps(store.read(model).entry):
                history = {cell: n for s in steps for cell, n in self._counts(model, s).items()}
                check(f"streamer's history of {model}", history, wanted)
            lifetime: Counter[tuple[str, str, int]] = Counter()
            for (key, outcome, hour), n in wanted.items():
                lifetime[key, outcome, 0 if steps else hour] += n
            check(f"streamer's {model}", self._counts(model, None), lifetime)

    def _until(self, model: str, observations: int) -> None:
        self.process.until(lambda: self.beliefs.store.read(model).observations >= observations)

    def _counts(self, model: str, step: int | None) -> Counts:
        store = self.beliefs.store
        rows = store.rows(store.read(model).entry, step)
        return {(key, o, step or 0): n for key, row in rows.items() for o, n in row.items()}


@contextmanager
def worker(backlog: Backlog, checkout: Path = _CHECKOUT) -> Iterator[Counting]:
    with Redis() as server:
        settings = {"kafka": backlog.kafka, "store": server.url, "namespace": backlog.namespace}
        with streamer.connect(**settings) as beliefs:
            beliefs.define_all(backlog.workload.definitions(backlog.topic))
            command = [sys.executable, "-m", "streamer", "worker", "--json-logs"]
            with watched(command, _environment(settings, checkout)) as child:
                logged = json.loads(child.line_with("counting from"))["time"]
                yield Counting(child, datetime.fromisoformat(logged).timestamp(), beliefs, server)


def drain(
    backlog: Backlog,
    around: Callable[[int], AbstractContextManager[object]] = nullcontext,
    checkout: Path = _CHECKOUT,
) -> Run:
    """`around` is given the worker's pid, and is open while it counts."""
    expected(backlog.workload, backlog.size)  # is worked out before the clock starts
    with worker(backlog, checkout) as counting:
        return _measured(counting, backlog, around(counting.process.pid))


def drain_with_release(backlog: Backlog) -> Run:
    def unpack(directory: Path) -> None:
        directory.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE, "streamer"], cwd=_CHECKOUT)
        subprocess.run(["tar", "x"], input=archive, cwd=directory, check=True)

    return drain(backlog, checkout=cached(f"bench-release-{RELEASE}", unpack))


def feed(backlog: Backlog) -> Run:
    """From a file of JSON Lines. Like a worker's, its imports come before the clock starts."""
    [(model, definition)] = backlog.workload.definitions(backlog.topic).items()
    mapping: Any = definition.pop("source")
    del mapping["topic"]
    expected(backlog.workload, backlog.size)
    with Redis() as server, tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        for _, values in backlog.workload.records(backlog.size):
            file.write(b"\n".join([*values, b""]))
        file.flush()
        settings = {"kafka": "", "store": server.url, "namespace": backlog.namespace}
        with streamer.connect(**settings) as beliefs:
            beliefs.define_all({model: {"kind": "coin", **definition}})
            command = [sys.executable, "-c", _FEED, file.name, model, json.dumps(mapping)]
            with watched(command, _environment(settings, _CHECKOUT)) as child:
                since = float(child.line_with("first record at").split()[-1])
                return _measured(Counting(child, since, beliefs, server), backlog, nullcontext())


def _environment(settings: dict[str, str], checkout: Path) -> dict[str, str]:
    named = {f"STREAMER_{name.upper()}": value for name, value in settings.items()}
    return named | {"PYTHONPATH": str(checkout)}


def _measured(counting: Counting, backlog: Backlog, around: AbstractContextManager[object]) -> Run:
    pids = counting.process.pid, counting.redis.pid
    before = [cpu_seconds(pid) for pid in pids]
    with around:
        counting.until_counted(backlog)
        seconds = time.time() - counting.since
        cpu, redis_cpu = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
    run = Run(backlog.size, seconds, cpu, counting.process.peak_memory, redis_cpu)
    counting.check(backlog)
    return msgspec.structs.replace(
        run,
        redis_bytes=_used_bytes(counting.redis),
        keys=len({key for key, _, _ in backlog.counts}),
        key_steps=len({(key, hour) for key, _, hour in backlog.counts}),
    )


def _used_bytes(server: Redis) -> int:
    """All that Redis holds, by its own account, with every field measured."""
    with redis.Redis.from_url(server.url) as client:
        sizes = client.pipeline(transaction=False)
        for name in client.keys("*"):
            sizes.memory_usage(name, samples=0)
        return sum(filter(None, sizes.execute()))
