"""The workers' consumer group: who has which partition, and the questions that come through it."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from streamer.stream.cluster import Partition

SESSION_SECONDS = 9
"""How long a dead worker keeps its partitions."""


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    """Observation partitions are held paused: the driver fetches them, from the stored offsets.

    Nothing waits for a rebalance. If two workers count one partition for a moment, the fence
    refuses one of them.
    """

    def __init__(self, options: Mapping[str, Any], name: str, queries: str) -> None:
        self.owned: frozenset[tuple[str, int]] = frozenset()
        self.joined = False
        self.reassigned = asyncio.Event()
        self._queries = queries
        self._topics: set[str] = set()
        self._consumer: Any = None
        self._new_consumer = partial(
            AIOKafkaConsumer,
            **options,
            group_id=name,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1_000,
            request_timeout_ms=(SESSION_SECONDS + 6) * 1000,
            metadata_max_age_ms=3_000,
            fetch_max_wait_ms=250,
        )

    def subscribe(self, topics: Collection[str]) -> None:
        if (wanted := {*topics, self._queries}) != self._topics:
            self._topics = wanted
            if self._consumer:
                self._subscribe()

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.joined = False  # counting goes on, since a dead member can drag a rebalance out

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        counted = [partition for partition in assigned if partition.topic != self._queries]
        if not self._consumer:
            return
        self._consumer.pause(*counted)
        self.owned, self.joined = frozenset(map(tuple, counted)), True
        self.reassigned.set()

    async def questions(self) -> list[Any]:
        """The next records of the query topic. Kafka keeps its offsets, and nothing is fenced.

        Asking joins the group, and joins it anew after an error, which aiokafka may not survive.
        """
        try:
            if not self._consumer:
                await self._join()
            fetched = await self._consumer.getmany(timeout_ms=1_000, max_records=100)
        except KafkaError:
            await self.leave()
            raise
        asked = {key: records for key, records in fetched.items() if key.topic == self._queries}
        return [record for records in asked.values() for record in records]

    async def answered(self, questions: Iterable[Any]) -> None:
        await self._commit({TopicPartition(q.topic, q.partition): q.offset + 1 for q in questions})

    async def show(self, offsets: Mapping[Partition, int]) -> bool:
        """Copy the stored offsets to the group's, for lag monitors. Workers never read them."""
        keyed = {TopicPartition(p.topic, p.number): at for p, at in offsets.items()}
        return await self._commit(keyed)

    async def leave(self) -> None:
        consumer, self._consumer = self._consumer, None
        self.owned, self.joined = frozenset(), False
        if consumer:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await consumer.stop()

    async def _join(self) -> None:
        self._consumer = self._new_consumer()
        await self._consumer.start()
        self._subscribe()

    def _subscribe(self) -> None:
        # Given names, aiokafka would ask the broker to create any topic that is missing.
        pattern = f"(?:{'|'.join(map(re.escape, sorted(self._topics)))})$"
        self._consumer.subscribe(pattern=pattern, listener=self)

    async def _commit(self, offsets: Mapping[Any, int]) -> bool:
        if not self.joined:
            return False
        try:
            if offsets:
                async with asyncio.timeout(2):
                    await self._consumer.commit(offsets)
        except (KafkaError, TimeoutError):  # a rebalance, or a broker that is away
            return False
        return True
