"""Fetching batches from the brokers, with no Python object made for any record.

This is the only module, with batches.py, that reaches below aiokafka's public consumer.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.structs import TopicPartition

from streamer.stream.batches import Batch, end_of
from streamer.stream.cluster import Partition

_WAIT_MS = 250  # for a record to arrive; it is how long a change of offset or owner may be put off
_MOST_BYTES = 16 << 20
_READ_COMMITTED = 1


class Fetched(NamedTuple):
    batches: list[Batch]
    ends: dict[Partition, int]
    """How far each partition can be read."""
    out_of_range: list[Partition]
    trouble: str | None


class Fetcher:
    """Keeps one request under way to each broker, so that an idle one delays no other."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._client = AIOKafkaClient(**options, request_timeout_ms=10_000)
        self._requests: dict[int, asyncio.Task[Fetched]] = {}

    async def start(self) -> None:
        await self._client.bootstrap()

    def request(self, offsets: Mapping[Partition, int]) -> None:
        """Ask every broker that is not busy for its partitions, from these offsets."""
        by_leader: defaultdict[int, dict[Partition, int]] = defaultdict(dict)
        for partition, offset in offsets.items():
            key = TopicPartition(partition.topic, partition.number)
            leader = self._client.cluster.leader_for_partition(key)
            by_leader[-1 if leader is None else leader][partition] = offset
        for leader, wanted in by_leader.items():
            if leader not in self._requests:
                self._requests[leader] = asyncio.create_task(self._fetch(leader, wanted))

    async def collect(self) -> list[Fetched]:
        """The replies so far, after a short wait for the first."""
        if not self._requests:
            await asyncio.sleep(0.05)
            return []
        await asyncio.wait(self._requests.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        done = [leader for leader, request in self._requests.items() if request.done()]
        return [self._requests.pop(leader).result() for leader in done]

    async def close(self) -> None:
        for request in self._requests.values():
            request.cancel()
        await self._client.close()

    async def _fetch(self, leader: int, offsets: Mapping[Partition, int]) -> Fetched:
        fetched = Fetched([], {}, [], None)
        if leader != -1:
            try:
                fetched = _unpack(await self._client.send(leader, _request(offsets)), offsets)
            except (errors.KafkaError, OSError) as error:
                fetched = fetched._replace(trouble=str(error))
        if len(fetched.ends) + len(fetched.out_of_range) < len(offsets) and not fetched.batches:
            await asyncio.sleep(0.2)
        if len(fetched.ends) + len(fetched.out_of_range) < len(offsets):
            await self._client.force_metadata_update()  # a leader has moved, or is not known yet
        return fetched


def _request(offsets: Mapping[Partition, int]) -> Any:
    topics = defaultdict(list)
    # The broker fills the reply in order, so shuffling keeps a backlog from starving the others.
    for partition in random.sample(list(offsets), len(offsets)):
        topics[partition.topic].append((partition.number, offsets[partition], _MOST_BYTES // 4))
    return FetchRequest(_WAIT_MS, 1, _MOST_BYTES, _READ_COMMITTED, list(topics.items()))


def _unpack(response: Any, offsets: Mapping[Partition, int]) -> Fetched:
    asked = {(partition.topic, partition.number): partition for partition in offsets}
    fetched = Fetched([], {}, [], None)
    for topic, replies in response.topics:
        for number, code, _, stable_end, *rest, data in replies:
            partition, error = asked[topic, number], errors.for_code(code)
            if error is errors.NoError:
                start = offsets[partition]
                aborted = rest[1 if response.API_VERSION >= 5 else 0] or ()
                fetched.ends[partition] = stable_end
                if data and (end := end_of(data, start)) > start:
                    fetched.batches.append(Batch(partition, start, end, data, aborted))
            elif error is errors.OffsetOutOfRangeError:
                fetched.out_of_range.append(partition)
            elif not error.retriable:
                fetched = fetched._replace(trouble=f"{partition}: {error.__name__}")
    return fetched
