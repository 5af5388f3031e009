"""Observations into Kafka records: many to a record, and none past a default broker's limit."""

from collections.abc import Iterator, Sequence

import msgspec

from streamer.core.observations import Observation
from streamer.errors import BadObservation
from streamer.kafka.cluster import Topics
from streamer.kafka.publisher import Outgoing
from streamer.kinds import KINDS

MAX_RECORD_BYTES = 900_000

_encode = msgspec.json.Encoder().encode


def pack(observations: Sequence[Observation], topics: Topics) -> Iterator[Outgoing]:
    """One that fits no record is refused last, so that it takes no other with it."""
    too_large = False
    for record in _by_kind(observations, topics):
        if len(record.value) > MAX_RECORD_BYTES:
            too_large = True
        else:
            yield record
    if too_large:
        raise BadObservation(
            "an observation with an id or a histogram must fit one Kafka record of "
            f"{MAX_RECORD_BYTES:,} bytes",
            "limit",
        )


def _by_kind(observations: Sequence[Observation], topics: Topics) -> Iterator[Outgoing]:
    left = len(observations)
    for name, kind in KINDS.items():
        if left:
            some = kind.among(observations)
            left -= len(some)
            yield from _records(topics.by_kind[name], some)


def _records(topic: str, observations: Sequence[Observation]) -> Iterator[Outgoing]:
    if not observations:
        return
    value = _encode(observations)
    is_indivisible = len(observations) == 1 and (
        observations[0].id is not None or observations[0].counts is None
    )
    if len(value) <= MAX_RECORD_BYTES or is_indivisible:
        yield Outgoing(topic, value, observations=len(observations))
        return
    if len(observations) == 1:
        observations = _halves(observations[0])
    size = max(1, len(observations) // (len(value) // MAX_RECORD_BYTES + 1))
    for start in range(0, len(observations), size):
        yield from _records(topic, observations[start : start + size])


def _halves(observation: Observation) -> list[Observation]:
    counts = list((observation.counts or {}).items())
    return [msgspec.structs.replace(observation, counts=dict(counts[i::2])) for i in (0, 1)]
