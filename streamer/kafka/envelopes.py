"""What comes with a record and is not in its value: its key, headers and timestamp."""

import re
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter, methodcaller
from typing import Any

import msgspec
import numpy as np

from streamer.core.scopes import ENVELOPE
from streamer.core.times import MILLISECONDS_FROM
from streamer.counting.coded import coded
from streamer.counting.events import Seconds
from streamer.errors import BadObservation
from streamer.formats.framing import SchemaId, by_schema
from streamer.formats.json_documents import UNREADABLE
from streamer.formats.json_levels import Unreadable
from streamer.formats.paths import find
from streamer.formats.picking import column_of
from streamer.formats.values import to_value
from streamer.kafka.batches import Slice
from streamer.kafka.registry import Registry

PARTS = "key", "headers", "timestamp"
VALUE_SCHEMA, _KEY_SCHEMA = "__value_schema_id", "__key_schema_id"

_BINARY = Unreadable("is binary, not text")
_NEEDS_REGISTRY = Unreadable(f"{_BINARY.problem}; if it has a schema, set STREAMER_SCHEMA_REGISTRY")
_NUMBER_SIZES = 4, 8
_NO_TEXT = re.compile(r"^[\x01-\x08]|[\x00\ufffd]")


def columns(piece: Slice, fields: Sequence[str], registry: Registry) -> dict[str, Sequence[Any]]:
    """A value for each record, of fields like `kafka:headers.tenant`."""
    paths = {field: field.removeprefix(ENVELOPE) for field in fields}
    parts = {path.partition(".")[0] for path in paths.values()}
    records = envelopes(piece, registry, sorted(parts))
    nothing = [None] * len(records)
    return {f: column_of(f, find(records, path) or nothing) for f, path in paths.items()}


def envelopes(piece: Slice, registry: Registry, parts: Sequence[str]) -> list[dict[str, Any]]:
    """For each record, those of PARTS."""
    read = {"key": lambda: _keys(piece, registry), "headers": lambda: _headers(piece)}
    found = [read.get(part, lambda: _timestamps(piece))() for part in parts]
    return [dict(zip(parts, row, strict=True)) for row in zip(*found, strict=True)]


def seconds(piece: Slice) -> Seconds:
    """Each record's timestamp, or NaN if it has none."""
    found = np.array([record.timestamp for record in piece.records], np.int64) / 1000
    for _ in ("microseconds", "nanoseconds"):  # where milliseconds are due
        found = np.where(found >= MILLISECONDS_FROM, found / 1000, found)
    return np.where(found < 0, np.nan, found)


def framed(piece: Slice, parts: list[bytes | None], header: str) -> list[bytes | None]:
    """The keys or values. One whose frame is in this header gets it in front, like the others."""
    if not any(run.may_name(header) for run in piece.runs):
        return parts
    headers = map(dict, map(attrgetter("headers"), piece.records))
    frames = map(methodcaller("get", header), headers)
    return [f + p if f and p is not None else p for f, p in zip(frames, parts, strict=True)]


def _keys(piece: Slice, registry: Registry) -> list[Any]:
    every = framed(piece, [record.key for record in piece.records], _KEY_SCHEMA)
    keys = coded(every, len(every))
    distinct = [key or b"" for key in keys.values]
    values = list(map(_plain_key, distinct))
    for id_, rows, payloads in by_schema(distinct):
        if id_ is not None:
            for row, payload in zip(rows, payloads, strict=True):
                values[row] = _framed_key(registry, id_, payload)
    return list(map(values.__getitem__, keys.codes.tolist()))


def _plain_key(key: bytes) -> Any:
    is_number = len(key) in _NUMBER_SIZES and _NO_TEXT.search(key.decode(errors="replace"))
    return _BINARY if is_number else to_value(key) or None


def _framed_key(registry: Registry, id_: SchemaId, payload: bytes) -> Any:
    """A key that is a binary number begins like a framed one, and so is no more than unusable."""
    try:
        if registry.is_set and (schema := registry.schema(id_)):
            return schema.whole(payload)
    except BadObservation as error:
        return Unreadable(f"{_BINARY.problem}, and {error}")
    if registry.is_set or payload[:1] in (b"{", b"[", b'"'):
        with suppress(*UNREADABLE):
            return msgspec.json.decode(payload)
    return _BINARY if registry.is_set else _NEEDS_REGISTRY


def _headers(piece: Slice) -> list[Any]:
    """Of two with one name, the later stands, as in Kafka's own clients."""
    return [{name: to_value(v) for name, v in r.headers} for r in piece.records]


def _timestamps(piece: Slice) -> list[Any]:
    milliseconds = np.round(seconds(piece) * 1000)
    texts = np.datetime_as_string(np.nan_to_num(milliseconds).astype("M8[ms]"), timezone="UTC")
    column = texts.astype(object)
    column[np.isnan(milliseconds)] = None
    return list(column)
