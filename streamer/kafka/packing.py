"""Observations into Kafka records: many to a record, and none past the topic's limit."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from streamer.core.observations import Observation
from streamer.errors import BadObservation
from streamer.kafka.cluster import Topics
from streamer.kafka.destinations import MAX_RECORD_BYTES
from streamer.kafka.publisher import Outgoing
from streamer.kinds import KINDS

_encode = msgspec.json.Encoder().encode


def pack(
    observations: Sequence[Observation],
    topics: Topics,
    room: Callable[[str], int] = lambda _: MAX_RECORD_BYTES,
) -> Iterator[Outgoing]:
    """One that fits no record is refused last, so that it takes no other with it.

    One that is only past a topic's `room` goes alone, since it may fit when it is compressed.
    """
    too_large = False
    for record in _by_kind(observations, topics, room):
        if len(record.value or b"") > MAX_RECORD_BYTES:
            too_large = True
        else:
            yield record
    if too_large:
        raise BadObservation(
            "an observation with an id or a histogram must fit one Kafka record of "
            f"{MAX_RECORD_BYTES:,} bytes",
            "limit",
        )


def _by_kind(
    observations: Sequence[Observation], topics: Topics, room: Callable[[str], int]
) -> Iterator[Outgoing]:
    left = len(observations)
    for name, kind in KINDS.items():
        if left and (some := kind.among(observations)):
            left -= len(some)
            topic = topics.by_kind[name]
            yield from _records(topic, some, room(topic))


def _records(topic: str, observations: Sequence[Observation], room: int) -> Iterator[Outgoing]:
    value = _encode(observations)
    is_indivisible = len(observations) == 1 and (
        observations[0].id is not None or len(observations[0].counts or ()) < 2
    )
    if len(value) <= room or is_indivisible:
        yield Outgoing(topic, value, observations=len(observations))
        return
    if len(observations) == 1:
        observations = _halves(observations[0])
    size = max(1, len(observations) // (len(value) // room + 1))
    for start in range(0, len(observations), size):
        yield from _records(topic, observations[start : start + size], room)


def _halves(observation: Observation) -> list[Observation]:
    counts = list((observation.counts or {}).items())
    return [msgspec.structs.replace(observation, counts=dict(counts[i::2])) for i in (0, 1)]
