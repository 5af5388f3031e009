"""Records to Kafka through kafka-python: idempotent, bounded in memory, no failure unreported."""

import itertools
import random
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaProducer
from kafka.errors import (
    BrokerResponseError,
    KafkaError,
    MessageSizeTooLargeError,
    RetriableError,
    TopicAuthorizationFailedError,
    UnsupportedCompressionTypeError,
    UnsupportedForMessageFormatError,
)

from streamer.core.failed_writes import FailedWrites, RecordRefused
from streamer.errors import Unavailable
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.creating import LARGEST_RECORD
from streamer.kafka.deadline import within
from streamer.kafka.destinations import Destinations
from streamer.kafka.producing import (
    Refused,
    discard,
    is_dead,
    known_partitions,
    limit_batches,
    survive_refusals,
)

_MAX_BYTES_IN_FLIGHT = 32 << 20
_TRANSACTION_SECONDS = 20
_BYTES_PER_SECOND = 1 << 20  # what even a slow link manages, for sizing a transaction's timeout


class Outgoing(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None = None
    observations: int = 0


class Sent(NamedTuple):
    """A record on its way."""

    partition: Partition
    size: int
    observations: int
    future: Any


@contextmanager
def _in_doubt() -> Iterator[None]:
    """Once a write is on its way, a failure must not read as if it were safe to send it again."""
    try:
        yield
    except RecordRefused:
        raise
    except Unavailable as error:
        raise Unavailable("the write may still count, whole or not at all", error) from error


class Publisher:
    """Safe to share between threads."""

    def __init__(self, cluster: Cluster, compress: bool = True) -> None:
        """`compress` holds unless the settings name a codec."""
        self._cluster = cluster
        self.destinations = Destinations(cluster)
        self._codec = cluster.settings.kafka_compression.lower() or ("zstd" if compress else "none")
        self._timeout = cluster.settings.kafka_timeout
        self._producer: Any = None
        self._transactional: Any = None
        self._turn = itertools.count(random.randrange(1 << 16))
        self._connecting = threading.Lock()
        self._transacting = threading.Lock()

    def send(self, record: Outgoing) -> Sent:
        """Start sending. Only `confirm` says whether Kafka took the record."""
        with self._exclusive(self._connecting), self._cluster.failures():
            if self._producer is None or is_dead(self._producer):
                discard(self._producer)
                self._producer = self._connect()
                survive_refusals(self._producer)
            producer = self._producer
        with self._cluster.failures():
            return self._send(producer, record)

    def confirm(self, sent: Sent) -> tuple[Partition, int]:
        """Wait for Kafka to acknowledge a record, and return the offset after it."""
        try:
            with self._cluster.failures():
                return sent.partition, sent.future.get(self._timeout + 1).offset + 1
        except Unavailable as error:
            cause = error.__cause__
            if isinstance(cause, BrokerResponseError) and not isinstance(cause, RetriableError):
                where = f"a record of {sent.size:,} bytes for {sent.partition.topic}"
                why = self._why_refused(sent.partition.topic, cause)
                raise RecordRefused(f"{self._cluster.address} refused {where}", why) from cause
            raise

    def publish(
        self, records: Iterable[Outgoing], size: int, committing: Callable[[], object]
    ) -> dict[Partition, int]:
        """Send records, of about `size` bytes in all, so that readers see all of them or none.

        `committing` is called at the last moment at which giving up leaves none.
        """
        records = iter(records)
        head = list(itertools.islice(records, 2))
        if len(head) < 2:
            committing()
            sent = [self.send(record) for record in head]
            with _in_doubt():
                return dict(map(self.confirm, sent))
        ends: dict[Partition, int] = {}
        with self._transaction(size, committing) as producer:
            flight = InFlight(self, FailedWrites(), ends.__setitem__)
            for record in itertools.chain(head, records):
                try:
                    flight.add(self._send(producer, record))
                except KafkaError:
                    flight.land()  # the record that spoiled the transaction knows why
                    flight.failed.check(whole=True)
                    raise
                flight.failed.check(whole=True)
            flight.land()
            flight.failed.check(whole=True)
        return ends

    def close(self) -> None:
        for producer in (self._producer, self._transactional):
            discard(producer)
        self._producer = self._transactional = None

    @contextmanager
    def _transaction(self, size: int, committing: Callable[[], object]) -> Iterator[Any]:
        # An open transaction holds up its partitions' readers, so one that a killed process leaves
        # behind should time out soon. Only a large one gets longer, and a producer of its own.
        extra_seconds = min(size // _BYTES_PER_SECOND, 14 * 60)
        with self._exclusive(self._transacting), self._cluster.failures():
            producer, self._transactional = self._transactional, None
            if producer is None or extra_seconds:
                discard(producer)
                producer = self._connect(
                    transactional_id=f"{self._cluster.settings.namespace}.{secrets.token_hex(8)}",
                    transaction_timeout_ms=(_TRANSACTION_SECONDS + extra_seconds) * 1000,
                )
            try:
                producer.init_transactions()
                producer.begin_transaction()
                try:
                    yield producer
                except BaseException:
                    with suppress(KafkaError, Unavailable, TimeoutError):
                        within(2, producer.abort_transaction)
                    raise
                committing()
                self._commit(producer)
            except BaseException:
                discard(producer)
                raise
            self._transactional = producer

    def _commit(self, producer: Any) -> None:
        with _in_doubt(), self._cluster.failures():
            try:
                within(self._timeout, producer.commit_transaction)  # kafka-python sets it no limit
            except TimeoutError:
                raise Unavailable(f"{self._cluster.address} did not answer") from None

    @contextmanager
    def _exclusive(self, lock: threading.Lock) -> Iterator[None]:
        if not lock.acquire(timeout=self._timeout):
            raise Unavailable(f"{self._cluster.address} is not taking writes")
        try:
            yield
        finally:
            lock.release()

    def _why_refused(self, topic: str, cause: Exception) -> object:
        if isinstance(cause, MessageSizeTooLargeError):
            if cap := self.destinations.read_cap(topic):  # it may have been lowered
                return f"it is past the topic's max.message.bytes of {cap:,}"
            return (
                "it is past the topic's max.message.bytes, which Kafka does not tell this user; "
                "give it as kafka_max_message_bytes"
            )
        if isinstance(cause, UnsupportedCompressionTypeError | UnsupportedForMessageFormatError):
            return f"{cause}; if it takes no {self._codec}, set kafka_compression to gzip or none"
        if isinstance(cause, TopicAuthorizationFailedError):
            return "this user may not write there; allow Write on the topic"
        return cause

    def _connect(self, **transaction: object) -> Any:
        milliseconds = int(self._timeout * 1000)
        return self._cluster.connect(
            KafkaProducer,
            **transaction,
            enable_idempotence=True,
            acks="all",
            compression_type=None if self._codec == "none" else self._codec,
            batch_size=256 << 10,
            max_request_size=self._cluster.settings.kafka_max_message_bytes or LARGEST_RECORD,
            max_block_ms=milliseconds,
            request_timeout_ms=milliseconds // 2,
            delivery_timeout_ms=milliseconds,
            metrics_enabled=False,
        )

    def _send(self, producer: Any, record: Outgoing) -> Sent:
        topic, partitions = record.topic, self.destinations.partitions(record.topic)
        usable = known_partitions(producer, topic, len(partitions))
        # Keyed records are the catalog's, whose order matters; the rest spread evenly.
        partition = partitions[0 if record.key else next(self._turn) % usable]
        limit_batches(producer, self.destinations.known_room(topic))
        try:
            future = producer.send(topic, record.value, record.key, partition=partition.number)
        except MessageSizeTooLargeError as error:
            future = Refused(error)
        except ValueError as error:  # the topic has changed this very moment
            raise Unavailable(f"{self._cluster.address} has no partition {partition}") from error
        return Sent(partition, len(record.value or b""), record.observations, future)


class InFlight:
    """Records that Kafka has yet to acknowledge. Adding waits while there are too many."""

    def __init__(
        self, publisher: Publisher, failed: FailedWrites, landed: Callable[[Partition, int], None]
    ) -> None:
        """`landed` is given the offset after each record that Kafka takes."""
        self.failed = failed
        self._publisher, self._landed = publisher, landed
        self._waiting: deque[Sent] = deque()
        self._bytes = 0

    def add(self, sent: Sent) -> None:
        self._waiting.append(sent)
        self._bytes += sent.size
        while self._waiting and (
            self._bytes > _MAX_BYTES_IN_FLIGHT or self._waiting[0].future.is_done
        ):
            self._confirm_oldest()

    def land(self) -> None:
        """Wait for all."""
        while self._waiting:
            self._confirm_oldest()

    def _confirm_oldest(self) -> None:
        sent = self._waiting.popleft()
        self._bytes -= sent.size
        try:
            partition, end = self._publisher.confirm(sent)
        except Unavailable as error:
            self.failed.add(sent.observations, error)
        else:
            self._landed(partition, end)
