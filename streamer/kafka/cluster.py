"""The Kafka cluster as kafka-python reaches it: options, topics, offsets and errors."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka import errors as kafka_errors
from kafka.admin import OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from streamer.core.certificates import explained, tls_context
from streamer.core.observations import KindName
from streamer.errors import Unavailable
from streamer.kafka.connecting import connect
from streamer.kinds import KINDS
from streamer.settings import Settings

_PATIENCE_MS = 3_000
_AN_HOUR = {"retention.ms": "3600000", "segment.ms": "3600000"}


@dataclass(frozen=True)
class Topics:
    """The names of a namespace's own topics."""

    models: str
    queries: str
    answers: str
    by_kind: dict[KindName, str]
    """Where observations are published."""
    alerts: str
    """Not among `names`: only a notifier makes it, and a model may count it like any other."""

    @classmethod
    def of(cls, namespace: str) -> "Topics":
        by_kind = {name: f"{namespace}.{kind.topic}" for name, kind in KINDS.items()}
        models, queries, answers, alerts = (
            f"{namespace}.{name}" for name in ("models", "queries", "answers", "alerts")
        )
        return cls(models, queries, answers, by_kind, alerts)

    @property
    def observations(self) -> tuple[str, ...]:
        return tuple(self.by_kind.values())

    @property
    def names(self) -> tuple[str, ...]:
        return *self.observations, self.models, self.queries, self.answers


class Partition(NamedTuple):
    """The topic's id is part of it: offsets mean nothing in a topic recreated under one name."""

    topic: str
    topic_id: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.topic}:{self.topic_id}:{self.number}"

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


def client_options(settings: Settings) -> dict[str, Any]:
    """How to connect, in the words that kafka-python and aiokafka share."""
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": "streamer",
        "security_protocol": settings.kafka_protocol.upper(),
    }
    if settings.kafka_username:
        options["sasl_mechanism"] = settings.kafka_mechanism.upper()
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
    if settings.kafka_uses_tls:
        files = settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file
        options["ssl_context"] = tls_context("Kafka", *files)
    return options


class Cluster:
    """Safe to share between threads. It connects when first used, and again after a failure."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.topics = Topics.of(settings.namespace)
        self.address = f"Kafka at {settings.kafka}"
        self.options = client_options(settings) | {
            "bootstrap_timeout_ms": _PATIENCE_MS,
            "reconnect_backoff_max_ms": 1_000,
        }
        self._admin: Any = None
        self._lock = threading.Lock()

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turn kafka-python's errors into one that names the address."""
        try:
            yield
        except kafka_errors.SaslAuthenticationFailedError as error:
            raise Unavailable(f"{self.address} refused the user name or password") from error
        except (kafka_errors.KafkaError, OSError) as error:
            silent = isinstance(error, kafka_errors.RequestTimedOutError)
            refused = isinstance(error, kafka_errors.BrokerResponseError) and not silent
            what = f"{self.address} refused" if refused else f"cannot reach {self.address}"
            raise Unavailable(what, explained(error)) from error

    def check(self) -> None:
        self.partitions(self.topics.observations[:1])

    def partitions(self, topics: Iterable[str]) -> dict[str, list[Partition]]:
        """The partitions of those topics that exist. Asking creates none."""
        with self._connected() as admin:
            found = {}
            for topic in admin.describe_topics(list(topics)):
                error = kafka_errors.for_code(topic["error_code"])
                if error is kafka_errors.NoError:
                    numbers = range(len(topic["partitions"]))
                    name, id_ = topic["name"], str(topic.get("topic_id") or "").replace("-", "")
                    found[name] = [Partition(name, id_, number) for number in numbers]
                elif error is kafka_errors.TopicAuthorizationFailedError:
                    # With ACLs, a misspelled source gets this too. It must not stop the others.
                    if topic["name"] in self.topics.names:
                        raise error(topic["name"])
                elif error is not kafka_errors.UnknownTopicOrPartitionError:
                    raise error(topic["name"])
            return found

    def ensure(self, topics: Sequence[str]) -> dict[str, list[Partition]]:
        """Create those of our own topics that are missing, and return the partitions of all."""
        found = self.partitions(topics)
        if missing := [topic for topic in topics if topic not in found]:
            with self._connected() as admin:
                plans = {topic: self._plan(topic) for topic in missing}
                for result in admin.create_topics(plans, raise_errors=False)["topics"]:
                    error = kafka_errors.for_code(result["error_code"])
                    if error not in (kafka_errors.NoError, kafka_errors.TopicAlreadyExistsError):
                        raise error(f"cannot create {result['name']}: {result['error_message']}")
                admin.wait_for_topics(missing)
            found = self.partitions(topics)
        if len(found) < len(topics):
            raise Unavailable(f"{self.address} does not show {', '.join(missing)} yet")
        return found

    def first_offsets(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, IsolationLevel.READ_UNCOMMITTED)

    def end_offsets(
        self, partitions: Iterable[Partition], stable: bool = False
    ) -> dict[Partition, int]:
        """Where each log ends or, if `stable`, where its first open transaction starts."""
        isolation = IsolationLevel.READ_COMMITTED if stable else IsolationLevel.READ_UNCOMMITTED
        return self._offsets(partitions, OffsetSpec.LATEST, isolation)

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _offsets(
        self, partitions: Iterable[Partition], which: Any, isolation: Any
    ) -> dict[Partition, int]:
        asked = {TopicPartition(p.topic, p.number): p for p in partitions}
        if not asked:
            return {}
        with self._connected() as admin:
            found = admin.list_partition_offsets(dict.fromkeys(asked, which), isolation)
        return {partition: found[key].offset for key, partition in asked.items()}

    def _plan(self, topic: str) -> dict[str, object]:
        partitions, configs = self.settings.partitions, {}
        if topic == self.topics.models:
            partitions, configs = 1, {"cleanup.policy": "compact", "max.message.bytes": "67108864"}
        elif topic == self.topics.alerts:
            partitions = 1  # a resolution must follow its firing
        elif topic not in self.topics.observations:
            partitions, configs = partitions if topic == self.topics.queries else 1, _AN_HOUR
        return {
            "num_partitions": partitions,
            "replication_factor": self.settings.replication,
            "configs": configs,
        }

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        if not self._lock.acquire(timeout=_PATIENCE_MS / 1000):
            raise Unavailable(f"cannot reach {self.address}: it does not answer")
        try:
            with self.failures():
                if self._admin is None:
                    self._admin = connect(
                        KafkaAdminClient, **self.options, request_timeout_ms=_PATIENCE_MS
                    )
                yield self._admin
        except Unavailable:
            self.close()
            raise
        finally:
            self._lock.release()
