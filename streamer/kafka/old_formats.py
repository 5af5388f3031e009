"""The two formats of records from before Kafka 0.11."""

import struct
from collections.abc import Iterator

from streamer.kafka.compression import unpacked
from streamer.kafka.records import (
    CODEC,
    LOG_APPEND_TIME,
    Record,
    Refusal,
    Run,
    in_runs,
    too_large,
    whole_batches,
)


def old_runs(data: memoryview, longest: int) -> Iterator[Run | Refusal]:
    """Of a record, or of a compressed one that holds several."""
    attributes, wrapper = _old_record(data)
    if not attributes & CODEC:
        is_large = len(wrapper.value or b"") > longest
        refusal = Refusal(wrapper.offset, too_large(longest))
        yield refusal if is_large else Run.of([wrapper], len(data))
        return
    inner = bytearray()
    for piece in unpacked(attributes & CODEC, memoryview(wrapper.value or b"")):
        inner += piece
        if len(inner) > longest:
            raise too_large(longest)
    records = [_old_record(whole)[1] for whole, *_ in whole_batches(bytes(inner))]
    shift = wrapper.offset - records[-1].offset if records else 0  # they may count from 0
    is_stamped = attributes & LOG_APPEND_TIME
    yield from in_runs(
        Record(offset + shift, wrapper.timestamp if is_stamped else timestamp, value, key)
        for offset, timestamp, value, key, _ in records
    )


def _old_record(data: memoryview) -> tuple[int, Record]:
    offset, version, attributes = struct.unpack_from(">q8xbb", data)
    timestamp, at = (struct.unpack_from(">q", data, 18)[0], 26) if version else (-1, 18)
    key = data[at + 4 : (at := at + 4 + max(struct.unpack_from(">i", data, at)[0], 0))]
    (size,) = struct.unpack_from(">i", data, at)
    value = None if size < 0 else bytes(data[at + 4 : at + 4 + size])
    return attributes, Record(offset, timestamp, value, bytes(key) or None)
