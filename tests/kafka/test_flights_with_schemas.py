"""A year of flights as Avro and as Protobuf, with a change of schema halfway, beside the CSV."""

from datetime import datetime
from functools import cache

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

import streamer
from producers.flights import data_file, read_flights
from tests.support import wait_for
from tests.support.feeding import counts, steps
from tests.support.registry import message_types

MAPPINGS = {
    "late": {"key": ["carrier"], "success": "arr_delay >= 15", "time": "time_hour"},
    "destination": {"key": ["origin"], "category": "dest", "time": "time_hour"},
}
HISTORY = {"step": "1d", "keep": "400d"}
AIRPORTS = ["EWR", "JFK", "LGA"]

moment = cache(datetime.fromisoformat)


def avro_writers(registry):
    def writer(**fields):
        members = [t if "aliases" in t else {"name": n, "type": t} for n, t in fields.items()]
        write = registry.avro({"type": "record", "name": "Flight", "fields": members})
        return lambda hour, carrier, delay, origin, dest: write(
            {"time_hour": moment(hour), "carrier": carrier, "arr_delay": delay, "origin": origin}
            | {"dest": dest, "destination": dest, "gate": "B2"}
        )

    before = writer(
        time_hour={"type": "long", "logicalType": "timestamp-millis"},
        carrier="string",
        arr_delay=["null", "int"],
        origin="string",
        dest="string",
    )
    after = writer(
        gate="string",
        destination={"name": "destination", "type": "string", "aliases": ["dest"]},
        origin={"type": "enum", "name": "Airport", "symbols": AIRPORTS},
        arr_delay=["double", "null"],
        carrier="string",
        time_hour={"type": "long", "logicalType": "timestamp-micros"},
    )
    return before, after


def protobuf_writers(registry):
    def writer(before, fields):
        text = f"""syntax = "proto3"; import "google/protobuf/timestamp.proto"; {before}
            message Flight {{ google.protobuf.Timestamp time_hour = 1; string carrier = 2;
              string dest = 5; {fields} }}"""
        flight = message_types({"flight.proto": text})("Flight")
        write = registry.protobuf(flight)
        stamp = cache(lambda hour: flight(time_hour=moment(hour)).time_hour)
        return lambda hour, carrier, delay, origin, dest: write(
            flight(
                time_hour=stamp(hour), carrier=carrier, arr_delay=delay, origin=origin, dest=dest
            )
        )

    return (
        writer("", "optional int32 arr_delay = 3; string origin = 4;"),
        writer(
            "message Gate {} enum Airport { EWR = 0; JFK = 1; LGA = 2; }",
            "optional int64 arr_delay = 3; reserved 4; Airport origin = 6; Gate gate = 7;",
        ),
    )


def everything(beliefs, model):
    return counts(beliefs, model), steps(beliefs, model)


def test_avro_and_protobuf_count_as_the_csv_does(
    spawn, stack_env, piped, kafka, namespace, registry, tmp_path
):
    flights = [(h, c, None if d == "NA" else int(d), o, to) for h, c, d, o, to in read_flights()]
    client = {"bootstrap.servers": kafka.address}
    admin, producer = AdminClient(client), Producer(client | {"queue.buffering.max.messages": 0})
    spawn("worker", env=stack_env | {"STREAMER_SCHEMA_REGISTRY": registry.url})
    for form, writers in [("avro", avro_writers), ("protobuf", protobuf_writers)]:
        topic, halves = f"{namespace}.{form}", writers(registry)
        admin.create_topics([NewTopic(topic, 3)])[topic].result()
        for n, flight in enumerate(flights):
            producer.produce(topic, halves[2 * n // len(flights)](*flight))
        assert not producer.flush(120)
        for model, mapping in MAPPINGS.items():
            piped.define(f"{model}-{form}", source=mapping | {"topic": topic}, **HISTORY)

    with streamer.connect(store=tmp_path / "db") as embedded:
        for model, mapping in MAPPINGS.items():
            embedded.define(model, kind="coin" if "success" in mapping else "category", **HISTORY)
            embedded.feed(data_file(), model, **mapping)
        expected = {model: everything(embedded, model) for model in MAPPINGS}
    wait_for(lambda: piped.status().lag == 0, 180, interval=0.2)
    assert len(registry.schemas) == 4 and piped.status().dead_letters == 0
    for form in ("avro", "protobuf"):
        assert {model: everything(piped, f"{model}-{form}") for model in MAPPINGS} == expected
        assert piped.belief(f"late-{form}", "UA").counts["success"] == 13_004
        assert piped.model(f"late-{form}").skipped == {'"arr_delay" is missing': 9_430}
