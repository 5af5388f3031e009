"""The realistic job's records as Avro and as Protobuf, and their libraries' decoding alone."""

import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from io import BytesIO
from typing import Any

import fastavro
from google.protobuf.message_factory import GetMessageClass

from benchmarks.access_log import AccessLog
from benchmarks.backlog import Backlog
from benchmarks.measure import Run
from benchmarks.workloads import Draws
from streamer.formats.proto_files import ProtoFiles


def _record(name: str, **fields: object) -> dict[str, object]:
    members = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": members}


_AVRO = _record(
    "Event",
    event_id="string",
    time={"type": "long", "logicalType": "timestamp-millis"},
    **dict.fromkeys(["env", "service", "region", "trace_id"], "string"),
    request=_record("Request", **dict.fromkeys(["method", "path", "ip", "agent"], "string")),
    response=_record("Response", status="int", bytes="long", latency_ms="double"),
    user=_record("User", id="long", plan="string"),
)
_PROTO = """
syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Request { string method = 1; string path = 2; string ip = 3; string agent = 4; }
message Response { int32 status = 1; int64 bytes = 2; double latency_ms = 3; }
message User { int64 id = 1; string plan = 2; }
message Event {
  string event_id = 1; google.protobuf.Timestamp time = 2; string env = 3; string service = 4;
  string region = 5; string trace_id = 6; Request request = 7; Response response = 8; User user = 9;
}
"""
_PARSED = fastavro.parse_schema(_AVRO)


@dataclass(frozen=True)
class EncodedLog(AccessLog):
    """Its name is that of the format. The mapping holds the schema, so no registry takes part."""

    def topic(self, prefix: str) -> str:
        return f"{prefix}.requests-{self.name}"

    def definitions(self, topic: str) -> dict[str, dict[str, object]]:
        schema = json.dumps(_AVRO) if self.name == "avro" else _PROTO
        plain: dict[str, Any] = super().definitions(topic)
        return {m: d | {"source": d["source"] | {"schema": schema}} for m, d in plain.items()}

    def spell(self, draws: Draws) -> tuple[list[bytes], list[bytes]]:
        keys, values = super().spell(draws)
        events = (e | {"time": datetime.fromisoformat(e["time"])} for e in map(json.loads, values))
        return keys, list(map(_as_avro if self.name == "avro" else _as_protobuf, events))


def decoding_alone(backlog: Backlog) -> Run:
    """Whole records, from memory. Protobuf's library makes no Python value of any field."""
    read = partial(fastavro.schemaless_reader, writer_schema=_PARSED)
    steps: list[Callable[[Any], Any]] = [BytesIO, read]
    if backlog.workload.name == "protobuf":
        steps = [_event_type().FromString]
    seconds = cpu = 0.0
    for _, values in backlog.workload.records(backlog.size):
        began, cpu_began = time.perf_counter(), time.thread_time()
        decoded: Any = values
        for step in steps:
            decoded = map(step, decoded)
        deque(decoded, maxlen=0)
        seconds += time.perf_counter() - began
        cpu += time.thread_time() - cpu_began
    return Run(backlog.size, seconds, cpu)


def _as_avro(event: dict[str, Any]) -> bytes:
    fastavro.schemaless_writer(written := BytesIO(), _PARSED, event)
    return written.getvalue()


def _as_protobuf(event: dict[str, Any]) -> bytes:
    return bytes(_event_type()(**event).SerializeToString())


@cache
def _event_type() -> Any:
    return GetMessageClass(ProtoFiles.of_set(_PROTO).message("Event"))
