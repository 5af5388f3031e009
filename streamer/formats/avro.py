"""Avro records, each read with the schema that it was written with."""

from collections.abc import Sequence
from functools import lru_cache, partial
from io import BytesIO
from typing import Any

import fastavro
import msgspec
import numpy as np

from streamer.errors import BadObservation, quoted
from streamer.formats.avro_projection import projected
from streamer.formats.blocks import Block, Fault, attempt, without
from streamer.formats.picking import block_of_records
from streamer.formats.schemas import BadSchema

# fastavro raises errors of many kinds, for a schema and for a record.
_ANY = (Exception,)


class AvroSchema:
    """`references` define the names that it uses. Each comes after those that it needs."""

    def __init__(self, text: str, references: Sequence[str] = ()) -> None:
        self._named: dict[str, Any] = {}
        try:
            for each in (*references, text):
                self._schema = fastavro.parse_schema(
                    msgspec.json.decode(each), self._named, _ignore_default_error=True
                )
        except _ANY as error:
            raise BadSchema(f"it is no Avro schema: {quoted(error, 200)}") from None
        self._projected = lru_cache(100)(self._project)
        self._projected(None)

    def blocks(self, payloads: list[bytes], fields: Sequence[str]) -> list[Block]:
        records, failed = self._read(payloads, tuple(fields))
        places = without(range(len(payloads)), failed)
        block = block_of_records(without(records, failed), places, fields)
        block.faults += [Fault(row, _misfit()) for row in failed]
        return [block]

    def whole(self, payload: bytes) -> Any:
        records, failed = self._read([payload], None)
        if failed:
            raise _misfit()
        return records[0]

    def _project(self, fields: tuple[str, ...] | None) -> Any:
        return fastavro.parse_schema(projected(self._schema, self._named, fields))

    def _read(
        self, payloads: list[bytes], fields: tuple[str, ...] | None
    ) -> tuple[list[Any], list[int]]:
        streams, schema = list(map(BytesIO, payloads)), self._projected(fields)
        read = partial(
            fastavro.schemaless_reader,
            writer_schema=schema,
            handle_unicode_errors="surrogateescape",  # so that it spoils only its own field
        )
        records, failed = attempt(read, streams, _ANY)
        # Avro has no tags: bytes that are left over are the one sign of another schema.
        left = np.flatnonzero(list(map(len, map(BytesIO.read, streams)))).tolist()
        return records, sorted({*failed, *left})


def _misfit() -> BadObservation:
    return BadObservation("it does not fit its Avro schema", "unreadable")
