"""A pipeline of real processes, fed by another Kafka client and held to the workload's tally."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, Self, TypeVar

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

import streamer
from streamer.errors import Unavailable
from tests.faults.workload import Record, Tally, Workload
from tests.support import Process, wait_for
from tests.support.background import repeated

T = TypeVar("T")

PATIENCE = 90.0


class Pipeline:
    """All but the store's servers. `settings` go to streamer, over the defaults."""

    def __init__(
        self,
        kafka: str,
        store: str,
        namespace: str,
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
        compression: str = "none",
    ) -> None:
        self.namespace, self.patience = namespace, PATIENCE
        self.given_up = False
        """Set it to end the waits of all threads."""
        self.workload = Workload(namespace, seed)
        self.workers: list[Process] = []
        defaults = {"kafka": kafka, "store": store, "namespace": namespace, "partitions": 3}
        self.settings: dict[str, Any] = {**defaults, **(settings or {})}
        self.beliefs = streamer.connect(**self.settings)
        self.client: dict[str, Any] = {"bootstrap.servers": kafka, "log_level": 0}
        self.client |= {"reconnect.backoff.max.ms": 500, "allow.auto.create.topics": False}
        self.admin = AdminClient(self.client)
        # The short timeout gets it past a frozen broker soon.
        self._producer = self.producer(socket_timeout_ms=5_000, compression_type=compression)
        self._failures: list[object] = []
        self._defined: dict[str, object] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._producer.purge()
        self.beliefs.close()

    def wait(self, condition: Callable[[], T], what: object = None, interval: float = 0.1) -> T:
        def holds() -> T:
            assert not self.given_up, "the run has been given up"
            return condition()

        return wait_for(holds, self.patience, what=what or condition, interval=interval)

    def prepare(self, workload: Workload | None = None) -> Self:
        """Create the topics that the workload writes, and define its models."""
        self.workload = workload or self.workload
        for topic in self.workload.topics:
            self.create_topic(topic)
        self.define(self.workload.definitions)
        return self

    def define(self, definitions: Mapping[str, Mapping[str, object]]) -> None:
        self.beliefs.define_all(definitions)
        models = self.beliefs.store.catalog().models
        self._defined |= {name: models[name] for name in definitions}

    def delete(self, model: str) -> None:
        self.beliefs.delete(model)
        self._defined.pop(model, None)
        self.workload.expected.pop(model, None)

    # Processes

    def run(self, *arguments: object, module: str = "streamer", **env: object) -> Process:
        variables = {f"STREAMER_{name.upper()}": value for name, value in self.settings.items()}
        return self._stack.enter_context(Process(*arguments, module=module, env=variables | env))

    def start_worker(self, *arguments: object, **env: object) -> Process:
        self.workers.append(self.run("worker", *arguments, **env))
        return self.workers[-1]

    def owners(self) -> set[int | None]:
        """The pid of each partition's worker, or None for a partition that has none."""
        names = {partition.worker for partition in self.beliefs.status().partitions}
        return {pid_of(name) if name else None for name in names}

    def wait_until_shared_by(self, *workers: Process, timeout: float = PATIENCE) -> None:
        pids = {worker.pid for worker in workers}
        wait_for(lambda: self.owners() == pids, timeout, what="a rebalance", interval=0.2)

    # Kafka

    def producer(self, **options: object) -> Producer:
        """It keeps trying for ever, and spreads records over all partitions."""
        patient = {"enable.idempotence": True, "message.timeout.ms": 0}
        reporting = {"delivery.report.only.error": True, "on_delivery": self._failed}
        spread = {"sticky.partitioning.linger.ms": 0, "topic.metadata.refresh.interval.ms": 500}
        given = {name.replace("_", "."): value for name, value in options.items()}
        return Producer(self.client | patient | reporting | spread | given)

    def create_topic(self, topic: str, partitions: int = 3, **config: str) -> None:
        config = {name.replace("_", "."): value for name, value in config.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_for(lambda: self.partitions(topic))

    def delete_topic(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: not self.partitions(topic))

    def add_partition(self, topic: str) -> None:
        more = NewPartitions(topic, self.partitions(topic) + 1)
        self.admin.create_partitions([more])[topic].result()

    def partitions(self, topic: str) -> int:
        return len(self.admin.list_topics(topic, timeout=PATIENCE).topics[topic].partitions)

    def produce(self, records: Iterable[Record], producer: Producer | None = None) -> None:
        """Return once Kafka has acknowledged them all."""
        producer = self._producer if producer is None else producer
        for topic, value in records:
            producer.produce(topic, value)
        self.wait(lambda: not producer.flush(1), "Kafka's acknowledgements", interval=0)
        assert not self._failures, self._failures[:3]

    def send(self, events: int = 2_000) -> None:
        self.produce(self.workload.records(events))

    def traffic(self, rate: int = 2_000) -> AbstractContextManager[Future[None]]:
        """Up to `rate` events a second, from before the block until after it."""
        return self.flow(lambda: rate // 10)

    @contextmanager
    def flow(self, due: Callable[[], int]) -> Iterator[Future[None]]:
        """Ten times a second at most, send the events that are `due`."""
        self.send(due() // 2)
        with repeated(lambda: self.send(due()), every=0.1) as flowing:
            yield flowing
        self.send(due() // 2)

    def _failed(self, error: object, _: object) -> None:
        self._failures.append(error)

    # The verdict

    def lag(self) -> int | None:
        with suppress(Unavailable):
            return self.beliefs.status().lag
        return None

    def wait_until_counting(self, every: bool = True) -> None:
        """Under traffic, wait until every stored offset, or else any, is seen to move forward."""
        last, events = self.wait(self._offsets), self.workload.events
        unmoved, lanes = set(last), len(last)

        def has_moved() -> bool:
            now = self._offsets()
            unmoved.difference_update(lane for lane, at in now.items() if at > last.get(lane, 0))
            last.update(now)  # also backwards, if the store has gone back in time
            return not unmoved if every else len(unmoved) < lanes

        try:
            self.wait(has_moved, "offsets to move", interval=0.2)
        except AssertionError as error:
            sent = self.workload.events - events
            error.add_note(f"{sorted(unmoved)} did not move while {sent:,} events were sent")
            raise

    def _offsets(self) -> dict[str, int]:
        with suppress(Unavailable):
            return self.beliefs.store.offsets()
        return {}

    def settle(self, timeout: float = PATIENCE) -> None:
        def is_done() -> bool:
            assert any(worker.running for worker in self.workers), "no worker is left"
            return self.lag() == 0

        wait_for(is_done, timeout, what="the lag to reach 0", interval=0.1)

    def counted(self) -> dict[str, Tally]:
        store, found = self.beliefs.store, {}
        for name in (name for name, m in store.catalog().models.items() if not m.experiment):
            reading = store.read(name)
            tally: Tally = Counter()
            for step, total in {None: reading.observations, **store.steps(reading.entry)}.items():
                rows = store.rows(reading.entry, step)
                tally.update({(k, o, step): n for k, row in rows.items() for o, n in row.items()})
                assert total == sum(sum(row.values()) for row in rows.values()), (name, step)
            found[name] = tally
        return found

    def differences(self) -> list[str]:
        """Every count, definition and total of dead letters that is not what it should be."""
        store, counted, expected = self.beliefs.store, self.counted(), self.workload.tally()
        wrong = self.workload.differences(self.beliefs)
        for model in sorted(counted.keys() | expected.keys()):
            has, wants = counted.get(model, Counter()), expected.get(model, Counter())
            cells = (cell for cell in has.keys() | wants.keys() if has[cell] != wants[cell])
            wrong += [f"{model} {cell}: {has[cell]}, not {wants[cell]}" for cell in cells]
        models = store.catalog().models
        wrong += [
            f"{n}: {models.get(n)}" for n, was in self._defined.items() if models.get(n) != was
        ]
        if (letters := store.dead_letter_totals()) != dict(self.workload.dead_letters):
            wrong.append(f"dead letters: {letters}, not {dict(self.workload.dead_letters)}")
        return wrong

    def verdict(self, timeout: float = PATIENCE) -> list[str]:
        """Wait for the lag to go, and then compare once: counts that are wrong get no more time.

        Only a refusal does, since shards refuse reads until a worker has said that they are level.
        """
        self.settle(timeout)
        deadline = time.monotonic() + timeout
        while True:
            try:
                return self.differences()
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def assert_exact(self, timeout: float = PATIENCE) -> None:
        wrong = self.verdict(timeout)
        assert not wrong, f"{len(wrong)} differences, such as {wrong[:3] + wrong[-2:]}"


def pid_of(worker: str) -> int:
    """From the name under which it reports."""
    return int(worker.split("-")[-2])
