"""What the records of somebody else's topic hold, as columns, in whichever format each is."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias, cast

import msgspec

from streamer.core.scopes import ENVELOPE
from streamer.errors import BadObservation
from streamer.formats.blocks import Block, Fault, Place, merged, moved
from streamer.formats.framing import UNFRAMED_FROM, SchemaId, by_schema
from streamer.formats.json_documents import UNREADABLE, Documents, from_bytes, unreadable
from streamer.formats.json_fields import JsonFields
from streamer.formats.schemas import Schema
from streamer.kafka import envelopes
from streamer.kafka.batches import Slice
from streamer.kafka.registry import Registry

TOMBSTONE = "the record is a tombstone"

_Way: TypeAlias = Schema | BadObservation | None
"""How to read a payload: with a schema, not at all, or as JSON."""


class _Group(NamedTuple):
    way: _Way
    places: Sequence[int]
    payloads: list[bytes]


class Contents:
    """The given fields of a slice's records. A place is a position in the slice.

    Making it raises HeldUp, and after that nothing does. `schema` is for unframed records.
    """

    def __init__(
        self, piece: Slice, fields: Iterable[str], registry: Registry, schema: Schema | None
    ) -> None:
        fields = list(dict.fromkeys(fields))
        self._fields = tuple(field for field in fields if not field.startswith(ENVELOPE))
        around = [field for field in fields if field.startswith(ENVELOPE)]
        self._around = envelopes.columns(piece, around, registry) if around else None
        self._groups = _grouped(piece, registry, schema)
        self.tombstones = len(piece.values) - sum(len(group.places) for group in self._groups)

    def blocks(self) -> Iterator[Block]:
        """In the order of the records."""
        blocks: Iterable[Block] = chain.from_iterable(map(self._read, self._groups))
        if any(group.way for group in self._groups):
            blocks = [merged(list(blocks))]
        return map(self._with_envelope, blocks) if self._around else iter(blocks)

    def _read(self, group: _Group) -> Iterable[Block]:
        way, places, payloads = group
        if way is None:
            return _json_reader(self._fields).blocks(from_bytes(payloads, places))
        if isinstance(way, BadObservation):
            faults = [Fault(place, way) for place in places]
            return [Block(columns=dict.fromkeys(self._fields, ()), places=[], faults=faults)]
        return [moved(block, places) for block in way.blocks(payloads, self._fields)]

    def _with_envelope(self, block: Block) -> Block:
        rows = list(map(record_of, block.places))
        picked = {f: list(map(c.__getitem__, rows)) for f, c in (self._around or {}).items()}
        return msgspec.structs.replace(block, columns={**block.columns, **picked})


def wholes(piece: Slice, registry: Registry, schema: Schema | None) -> list[Any]:
    """Each record's value as Python's data, or the BadObservation that says why it has none."""
    values: list[Any] = [None] * len(piece.values)
    for way, places, payloads in _grouped(piece, registry, schema):
        for place, payload in zip(places, payloads, strict=True):
            values[place] = _whole(way, payload)
    return values


def json_documents(piece: Slice) -> Documents:
    """For a topic that is known to hold plain JSON."""
    places, values = _without_tombstones(piece.values)
    return from_bytes(values, places)


def record_of(place: Place) -> int:
    return place[0] if isinstance(place, tuple) else place


def _grouped(piece: Slice, registry: Registry, schema: Schema | None) -> list[_Group]:
    every = piece.values
    if registry.is_set and not schema:
        every = envelopes.framed(piece, every, envelopes.VALUE_SCHEMA)
    places, values = _without_tombstones(every)
    if schema or not values or min(values) >= UNFRAMED_FROM:
        return [_Group(schema, places, values)]
    groups = []
    plain: list[tuple[int, bytes]] = []
    for id_, rows, payloads in by_schema(values):
        own = list(map(places.__getitem__, rows))
        if id_ is not None and not registry.is_set:
            plain += [(at, p) for at, p in zip(own, payloads, strict=True) if _is_like_json(p)]
            rest = [at for at, p in zip(own, payloads, strict=True) if not _is_like_json(p)]
            groups += [_Group(_needs_registry(id_), rest, [b""] * len(rest))] * bool(rest)
        elif id_ is None or (way := _way(registry, id_)) is None:
            plain += zip(own, payloads, strict=True)
        else:
            groups.append(_Group(way, own, payloads))
    if plain:
        plain.sort()
        groups.append(_Group(None, [at for at, _ in plain], [payload for _, payload in plain]))
    return groups


def _way(registry: Registry, id_: SchemaId) -> _Way:
    try:
        return registry.schema(id_)
    except BadObservation as error:
        return error.with_traceback(None)


def _is_like_json(payload: bytes) -> bool:
    return payload.lstrip()[:1] in (b"{", b"[") and payload.rstrip()[-1:] in (b"}", b"]")


def _needs_registry(id_: SchemaId) -> BadObservation:
    return BadObservation(
        f"it begins with the id of a schema, {id_}; set STREAMER_SCHEMA_REGISTRY to read it",
        "unknown_schema",
    )


def _without_tombstones(values: list[bytes | None]) -> tuple[Sequence[int], list[bytes]]:
    places: Sequence[int] = range(len(values))
    if not all(values):
        places = [place for place in places if values[place] is not None]
        values = [value for value in values if value is not None]
    return places, cast("list[bytes]", values)


def _whole(way: _Way, payload: bytes) -> Any:
    if isinstance(way, BadObservation):
        return way
    if not way and (faults := from_bytes([payload], [0]).faults):
        return faults[0].error
    try:
        return way.whole(payload) if way else msgspec.json.decode(payload)
    except BadObservation as error:
        return error
    except UNREADABLE as error:
        return unreadable(payload, error)


_json_reader = lru_cache(maxsize=1_000)(JsonFields)
