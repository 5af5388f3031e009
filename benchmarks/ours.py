"""One `streamer worker` on a backlog, with a new Redis each time."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import redis

import streamer
from benchmarks.backlog import Backlog
from benchmarks.measure import Run, Watched, cpu_seconds, watched
from benchmarks.workloads import MODEL, STEP, Counts, check
from scripts.servers import Redis
from streamer.client.beliefs import Beliefs


class Counting(NamedTuple):
    """A worker that is about to count, or has only just begun."""

    process: Watched
    since: float
    """When it logged "counting from", which it does before it has partitions to fetch from."""
    beliefs: Beliefs
    redis: Redis

    def until_counted(self, observations: int) -> None:
        self.process.until(lambda: self.beliefs.store.read(MODEL).observations >= observations)

    def counts(self, step: int | None = None) -> Counts:
        store = self.beliefs.store
        rows = store.rows(store.read(MODEL).entry, step)
        return {(key, outcome): n for key, row in rows.items() for outcome, n in row.items()}


@contextmanager
def worker(backlog: Backlog) -> Iterator[Counting]:
    with Redis() as server:
        settings = {"kafka": backlog.kafka, "store": server.url, "namespace": backlog.namespace}
        env = {f"STREAMER_{name.upper()}": value for name, value in settings.items()}
        env["PYTHONPATH"] = str(Path(__file__).parents[1])
        with streamer.connect(**settings) as beliefs:
            beliefs.define(MODEL, **_definition(backlog))
            with watched([sys.executable, "-m", "streamer", "worker", "--json-logs"], env) as child:
                logged = json.loads(child.line_with("counting from"))["time"]
                yield Counting(child, datetime.fromisoformat(logged).timestamp(), beliefs, server)


def drain(
    backlog: Backlog, around: Callable[[int], AbstractContextManager[object]] = nullcontext
) -> Run:
    """`around` is given the worker's pid, and is open while it counts."""
    with worker(backlog) as counting:
        pids = counting.process.pid, counting.redis.pid
        before = [cpu_seconds(pid) for pid in pids]
        with around(counting.process.pid):
            counting.until_counted(backlog.size)
            seconds = time.time() - counting.since
            cpu, redis_cpu = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
        held = _used_bytes(counting.redis)
        check("streamer", counting.counts(), backlog.counts)
        key_steps = _check_history(counting, backlog) if backlog.workload.history else 0
        peak = counting.process.peak_memory
        keys = counting.beliefs.store.read(MODEL).keys
        return Run(backlog.size, seconds, cpu, peak, redis_cpu, held, keys, key_steps)


def _check_history(counting: Counting, backlog: Backlog) -> int:
    """The steps must add up to the whole. Returns how many pairs of key and step they hold."""
    store = counting.beliefs.store
    steps = [counting.counts(step) for step in store.steps(store.read(MODEL).entry)]
    check("streamer's history", sum(map(Counter, steps), Counter()), backlog.counts)
    return sum(len({key for key, _ in step}) for step in steps)


def _definition(backlog: Backlog) -> Mapping[str, object]:
    if backlog.workload.mapped:
        return {"source": {"topic": backlog.topic, "key": ["page.name"], "success": "status<500"}}
    if backlog.workload.history:
        return {"kind": backlog.workload.kind, "step": STEP}
    return {"kind": backlog.workload.kind}


def _used_bytes(server: Redis) -> int:
    """All that Redis holds, by its own account, with every field measured."""
    with redis.Redis.from_url(server.url) as client:
        sizes = client.pipeline(transaction=False)
        for name in client.keys("*"):
            sizes.memory_usage(name, samples=0)
        return sum(filter(None, sizes.execute()))
