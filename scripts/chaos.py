"""The soak: every kind of fault, in a seeded order, under a stream of millions of events.

It runs on three brokers, and on a Redis with a standby behind one address.

A wipe or an older snapshot would erase the evidence of a wrong count. So the run goes in rounds:
each ends by comparing every count, and only the start of a round takes Redis back in time.
"""

import argparse
import io
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from random import Random

from scripts.servers import KafkaCluster, Redis
from tests.faults.failover import Failover
from tests.faults.full_workload import FullWorkload
from tests.faults.leaders import Leaders
from tests.faults.proxy import Proxy
from tests.faults.rig import PATIENCE, Rig
from tests.support import Process, wait_for

WORKERS = 3
RATE = 20_000

Fault = Callable[["Soak"], None]


class Soak:
    """Each fault is a method, named as the report shows it."""

    def __init__(
        self, rig: Rig, cluster: KafkaCluster, proxy: Proxy, standby: Redis, seed: int
    ) -> None:
        self.rig, self.proxy = rig, proxy
        self.random = Random(seed)
        self.leaders = Leaders(rig, cluster, self.random)
        self.failover = Failover(rig, proxy, standby)
        self.slowest_stop = 0.0
        self.thaws: list[threading.Timer] = []
        self.pool = [rig.start_worker() for _ in range(WORKERS)]

    def worker_killed(self) -> None:
        self._take().kill()
        self.pool.append(self.rig.start_worker())

    def worker_stopped(self) -> None:
        self._stop(self._take())
        self.pool.append(self.rig.start_worker())

    def worker_joins_and_another_leaves(self) -> None:
        newcomer = self.rig.start_worker()
        newcomer.wait_for_log("counting from", PATIENCE)
        time.sleep(2)
        self._stop(self._take())
        self.pool.append(newcomer)

    def worker_frozen_for_15_s(self) -> None:
        for thaw in self.thaws:  # one at a time, so that others are left to suffer the next faults
            thaw.join()
        worker = self._take()
        worker.signal(signal.SIGSTOP)

        def resume() -> None:
            worker.signal(signal.SIGCONT)
            self.pool.append(worker)

        self.thaws.append(threading.Timer(15, resume))
        self.thaws[-1].start()

    def partition_added(self) -> None:
        self.rig.add_partition(self.random.choice(self.rig.workload.topics))

    def reply_lost(self) -> None:
        caught = self.proxy.trap()
        self.proxy.deliver(caught, caught.get(timeout=PATIENCE))

    def commit_delayed_past_its_retry(self) -> None:
        caught = self.proxy.trap()
        commit = caught.get(timeout=PATIENCE)
        time.sleep(6)
        self.proxy.deliver(caught, commit)

    def transaction_aborted(self) -> None:
        producer = self.rig.producer(transactional_id="aborter")
        producer.init_transactions()
        producer.begin_transaction()
        never_counted = FullWorkload(self.rig.namespace, self.random.getrandbits(32))
        self.rig.produce(never_counted.records(5_000), producer)
        producer.abort_transaction()

    def redis_restarted(self) -> None:
        self.rig.server.restart()

    def redis_killed(self) -> None:
        self.rig.server.kill()
        self.rig.server.start()

    def redis_down_for_a_minute(self) -> None:
        self.rig.server.kill()
        time.sleep(60)
        self.rig.server.start()

    def redis_full(self) -> None:
        with self.rig.redis_full():
            time.sleep(2)

    def redis_wiped(self) -> None:
        self.rig.redis.flushall()

    def redis_back_from_a_snapshot(self) -> None:
        self.rig.restore_snapshot()

    def redis_failed_over(self) -> None:
        self.failover.after_a_crash()

    def redis_failed_over_to_a_replica_behind(self) -> None:
        self.failover.to_a_replica_that_is_behind()

    def redis_handed_over(self) -> None:
        self.failover.as_planned()

    def leader_killed(self) -> None:
        self.leaders.kill_one()

    def leader_stopped(self) -> None:
        self.leaders.stop_one()

    def leader_frozen(self) -> None:
        self.leaders.freeze_one()

    def leaders_reassigned(self) -> None:
        self.leaders.move_all()

    def all_brokers_killed(self) -> None:
        self.leaders.kill_all()

    def _take(self) -> Process:
        worker = self.pool.pop(int(self.random.random() * len(self.pool)))
        worker.wait_for_log("counting from", PATIENCE)
        assert worker.running, "a worker exited by itself"
        return worker

    def _stop(self, worker: Process) -> None:
        started = time.monotonic()
        assert worker.stop(timeout=10) == 0
        self.slowest_stop = max(self.slowest_stop, time.monotonic() - started)


DECK: dict[Fault, int] = {
    Soak.worker_killed: 8,
    Soak.worker_stopped: 4,
    Soak.worker_joins_and_another_leaves: 2,
    Soak.worker_frozen_for_15_s: 3,
    Soak.partition_added: 4,
    Soak.reply_lost: 7,
    Soak.commit_delayed_past_its_retry: 3,
    Soak.transaction_aborted: 5,
    Soak.redis_restarted: 3,
    Soak.redis_killed: 4,
    Soak.redis_down_for_a_minute: 1,
    Soak.redis_full: 3,
    Soak.redis_failed_over: 2,
    Soak.redis_failed_over_to_a_replica_behind: 2,
    Soak.redis_handed_over: 2,
    Soak.leader_killed: 2,
    Soak.leader_stopped: 2,
    Soak.leader_frozen: 1,
    Soak.leaders_reassigned: 2,
    Soak.all_brokers_killed: 1,
}
OPENINGS: list[Fault] = [Soak.redis_wiped, Soak.redis_back_from_a_snapshot] * 2


def deal(random: Random) -> list[list[Fault]]:
    """The faults of each round."""
    deck = random.sample(list(DECK), sum(DECK.values()), counts=DECK.values())
    rounds = [deck[n :: len(OPENINGS) + 1] for n in range(len(OPENINGS) + 1)]
    for faults, opening in zip(rounds[1:], OPENINGS, strict=True):
        faults.insert(0, opening)
    return rounds


def run(soak: Soak, rounds: list[list[Fault]], events: int) -> str:
    """Play every round, and return the report. A count that is wrong raises AssertionError."""
    rig, started = soak.rig, time.monotonic()
    share, done = events / sum(map(len, rounds)), Counter[str]()

    def say(what: str) -> None:
        seconds = time.monotonic() - started
        print(f"{seconds:4.0f} s {rig.workload.events:>10,} events  {what}", file=sys.stderr)

    rig.wait_until_shared_by(*soak.pool)
    for faults in rounds:
        with rig.traffic(RATE):
            for place, fault in enumerate(faults):
                say(name := fault.__name__.replace("_", " "))
                fault(soak)
                done[name] += 1
                time.sleep(1)
                wait_for(lambda: rig.workload.events >= share * done.total(), PATIENCE)
                if place == len(faults) // 2:
                    rig.snapshot()
        rig.assert_exact(timeout=600)
        say("every count is exact")
    for thaw in soak.thaws:
        thaw.join()
    rig.assert_exact()
    assert all(worker.running for worker in soak.pool), "a worker exited by itself"
    assert not any("Traceback" in worker.logs for worker in rig.workers)

    figures = {
        "Events": f"{rig.workload.events:,}",
        "Bad records, each one dead letter": f"{rig.workload.dead_letters.total():,}",
        "Workers at a time, and in all": f"{WORKERS}, {len(rig.workers)}",
        "Faults": done.total(),
        "Comparisons of every count": len(rounds) + 1,
        "Counts in the last comparison": f"{sum(map(len, rig.counted().values())):,}",
        "Counts that differed": len(rig.differences()),
        "Slowest exit on SIGTERM": f"{soak.slowest_stop:.1f} s",
        "Duration": f"{time.monotonic() - started:.0f} s",
    }
    rows = [f"| {name} | {value} |" for name, value in figures.items()]
    kinds = ", ".join(f"{name} ({n})" for name, n in sorted(done.items()))
    return "\n".join(["| Figure | Value |", "|---|---:|", *rows, "", f"Faults: {kinds}."])


def main() -> None:
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=5_000_000, help="at least so many")
    by_name = {fault.__name__: fault for fault in [*DECK, *OPENINGS]}
    parser.add_argument(
        "--only", nargs="+", choices=by_name, metavar="FAULT", help="one round of: %(choices)s"
    )
    arguments = parser.parse_args()
    sys.setswitchinterval(0.0005)  # the proxy shares this process with the producer
    logs = io.StringIO()
    try:
        with (
            redirect_stdout(logs),
            KafkaCluster() as cluster,
            Redis() as redis,
            Redis() as standby,
            Proxy(redis) as proxy,
            Rig(cluster.address, redis, "soak", {"store": proxy.url}, arguments.seed) as rig,
        ):
            rig.prepare(FullWorkload(rig.namespace, arguments.seed))
            soak = Soak(rig, cluster, proxy, standby, arguments.seed)
            only = [by_name[name] for name in arguments.only or ()]
            report = run(soak, [only] if only else deal(soak.random), arguments.events)
    except Exception:
        print(logs.getvalue(), file=sys.stderr)
        raise
    print(report)


if __name__ == "__main__":
    main()
