"""Confluent's framing: a record begins with the id of its schema, in a registry."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, TypeAlias
from uuid import UUID

from streamer.counting.coded import coded
from streamer.counting.events import groups
from streamer.errors import BadObservation
from streamer.formats.blocks import Block, Fault, moved
from streamer.formats.schemas import BadSchema, Schema

SchemaId: TypeAlias = int | UUID

UNFRAMED_FROM = b"\x02"
"""No value that sorts at or after this is framed."""

_SIZES = {b"\x00": 5, b"\x01": 17}  # of a frame, by its first byte
_FIRST_MESSAGE = b"\x00"
_DEEPEST = 32


def by_schema(values: Sequence[bytes]) -> Iterator[tuple[SchemaId | None, list[int], list[bytes]]]:
    """Each id, with the positions and the payloads of its values. None is for the unframed."""
    for first, rows in _by_start(values, range(len(values)), 1):
        size = _SIZES.get(first, 0)
        for frame, same in _by_start(values, rows, size):
            if size and len(frame) == size:
                number = int.from_bytes(frame[1:])
                yield number if size == 5 else UUID(int=number), same, _cut(values, same, size)
            else:
                yield None, same, _cut(values, same, 0)


class FramedMessages:
    """A Protobuf schema, whose payloads begin with the place of their message in it."""

    def __init__(self, message_at: Callable[[tuple[int, ...]], Schema]) -> None:
        self._message_at = cache(message_at)

    def blocks(self, payloads: list[bytes], fields: Sequence[str]) -> list[Block]:
        by_place: defaultdict[bytes, list[int]] = defaultdict(list)
        for start, rows in _by_start(payloads, range(len(payloads)), 2):
            if start[:1] == _FIRST_MESSAGE or (start[:1] == b"\x02" and start[1:] < b"\x80"):
                by_place[_place_of(start)] += rows
            else:
                for row in rows:
                    by_place[_place_of(payloads[row])].append(row)
        blocks = []
        for place, rows in by_place.items():
            rows.sort()
            try:
                found = self._schema(place).blocks(_cut(payloads, rows, len(place)), fields)
                blocks += [moved(block, rows) for block in found]
            except BadObservation as error:
                faults = [Fault(row, error) for row in rows]
                blocks.append(Block(columns=dict.fromkeys(fields, ()), places=[], faults=faults))
        return blocks

    def whole(self, payload: bytes) -> Any:
        place = _place_of(payload)
        return self._schema(place).whole(payload[len(place) :])

    def _schema(self, place: bytes) -> Schema:
        if not place:
            raise BadObservation("it does not say which Protobuf message it is", "unreadable")
        try:
            return self._message_at(tuple(_numbers(place)[0][1:]) or (0,))
        except BadSchema as error:
            raise BadObservation(f"its schema will not do: {error}", "unreadable") from None


def _place_of(payload: bytes) -> bytes:
    return payload[: _numbers(payload)[1]]


def _numbers(payload: bytes) -> tuple[list[int], int]:
    """A count and that many indexes, as zigzag varints, and where they end: 0 if they do not.

    >>> _numbers(bytes([4, 2, 0x80, 1, 9])), _numbers(bytes([4, 2]))
    (([2, 1, 64], 4), ([], 0))
    """
    numbers: list[int] = []
    number = shift = 0
    for at, byte in enumerate(payload[: 3 * _DEEPEST], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append((number >> 1) ^ -(number & 1))
            number = shift = 0
            if len(numbers) == numbers[0] + 1:
                return numbers, at
    return [], 0


def _by_start(
    values: Sequence[bytes], rows: Sequence[int], size: int
) -> Iterator[tuple[bytes, list[int]]]:
    some = values if len(rows) == len(values) else list(map(values.__getitem__, rows))
    # All that sort between two values with one start have that start too.
    if some and (start := min(some)[:size]) == max(some)[:size]:
        yield start, list(rows)
        return
    starts = coded(_sliced(some, slice(size)), len(some))
    for code, at in groups(starts.codes):
        yield starts.values[code], list(map(rows.__getitem__, at.tolist()))


def _cut(values: Sequence[bytes], rows: Sequence[int], size: int) -> list[bytes]:
    some = values if len(rows) == len(values) else list(map(values.__getitem__, rows))
    return list(_sliced(some, slice(size, None)))


def _sliced(values: Sequence[bytes], part: slice) -> Iterator[Any]:
    return map(itemgetter(part), values)
