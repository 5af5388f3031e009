"""What a publisher knows of the topics that it writes: their partitions and largest record."""

import threading
import time
from contextlib import suppress

from streamer.errors import Unavailable
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.deadline import within

MAX_RECORD_BYTES = 900_000
"""What a broker with the default settings takes."""

_TRUST_TOPICS_FOR = 0.5


class Destinations:
    """Safe to share between threads. Asking about a topic creates it."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._partitions: dict[str, list[Partition]] = {}
        self._caps: dict[str, int | None] = {}
        self._seen_at: dict[str, float] = {}
        self._looking = threading.Lock()

    def partitions(self, topic: str) -> list[Partition]:
        """As of a moment ago. A reply to a write names no topic id."""
        if topic not in self._partitions:
            return self._look_up(topic)
        with self._looking:
            if time.monotonic() - self._seen_at[topic] > _TRUST_TOPICS_FOR:
                # While Kafka is away, sending goes on: the producer retries for longer than this.
                with suppress(Unavailable, TimeoutError):
                    within(1, lambda: self._look_up(topic))
                self._seen_at[topic] = time.monotonic()
        return self._partitions[topic]

    def room(self, topic: str) -> int:
        """How many bytes a record may have and surely be taken, however badly it compresses."""
        self.partitions(topic)
        return self.known_room(topic)

    def known_room(self, topic: str) -> int:
        """The `room` of a topic whose `partitions` were just asked for."""
        cap = self._caps[topic]
        return min(MAX_RECORD_BYTES, max(cap * 9 // 10, 1)) if cap else MAX_RECORD_BYTES

    def read_cap(self, topic: str, fresh: bool = True) -> int | None:
        """The topic's max.message.bytes or our setting, whichever is less, if either is known."""
        told = self._cluster.configs(topic, fresh).get("max.message.bytes", "")
        caps = int(told) if told.isdecimal() else 0, self._cluster.settings.kafka_max_message_bytes
        self._caps[topic] = min(filter(None, caps), default=None)
        return self._caps[topic]

    def _look_up(self, topic: str) -> list[Partition]:
        partitions = self._cluster.ensure([topic])[topic]
        self.read_cap(topic, fresh=partitions != self._partitions.get(topic, partitions))
        self._seen_at[topic] = time.monotonic()
        self._partitions[topic] = partitions
        return partitions
