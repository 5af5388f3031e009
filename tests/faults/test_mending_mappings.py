"""Finding a slip in a topic's mapping, with skips and `peek`, and mending it with `recount`."""

import json

import httpx
import pytest
from confluent_kafka import TopicPartition

from scripts.servers.server import free_port
from streamer import BadRequest, Conflict
from tests.support import wait_for

WARNING = '"rout" is missing from every record so far'


@pytest.fixture
def topic(bare):
    """300 requests: 30 failed, 100 are not from prod; and a tombstone and a bad record."""
    name, producer = f"{bare.namespace}.access", bare.producer()
    bare.create_topic(name, 2)
    values = [
        json.dumps({"route": "/\x1b[2J", "env": "prod" if n % 3 else "dev", "failed": n % 10 == 0})
        for n in range(300)
    ]
    for n, value in enumerate([None, b"oops", *values]):
        producer.produce(name, value, f"user-{n}", n % 2, headers={"tenant": "acme"})
    assert not producer.flush(60)
    return name


def source(topic, key):
    return {"topic": topic, "key": [key], "success": "failed", "where": ["env == prod"]}


def output(rig, *arguments):
    process = rig.run(*arguments)
    assert process.wait() == 0, process.logs
    return " ".join(process.logs.split())


def test_a_misspelled_field_shows_everywhere_until_it_is_mended_and_recounted(bare, topic):
    beliefs, ports = bare.beliefs, [free_port(), free_port()]
    bare.run("serve", "--port", ports[0])
    worker = bare.start_worker("--port", ports[1])
    beliefs.define("m", prior=2, source=source(topic, "rout"))
    bare.settle()
    not_prod, tombstone = {'where "env == prod" is false': 100}, {"the record is a tombstone": 1}
    skipped = {'"rout" is missing': 200} | not_prod | tombstone
    status = beliefs.status()
    assert (status.skipped, status.warnings) == ({"m": skipped}, {"m": [WARNING]})
    for command in ("status", "models"):
        shown = output(bare, command)
        assert 'm "rout" is missing 200' in shown and f"Warning for m: {WARNING}." in shown
    for port, name in zip(ports, ["streamer_skipped", "streamer_worker_skipped"], strict=True):
        series = rf'{name}_total{{cause="\"rout\" is missing",model="m"}} 200.0'
        assert series in httpx.get(f"http://127.0.0.1:{port}/metrics").text
    assert worker.logs.count(WARNING) == 1

    mended = beliefs.define("m", source=source(topic, "kafka:headers.tenant"))
    assert (mended.skipped, mended.warnings, mended.observations) == (skipped, [], 0)
    assert "m coin 2,2" in output(bare, "recount", "m", "--wait")
    info = beliefs.model("m")
    assert (info.skipped, info.warnings) == (not_prod | tombstone, [])
    assert beliefs.belief("m", "acme").counts == {"success": 20, "failure": 180}

    bare.redis.flushall()  # a rebuild from Kafka gives the same
    wait_for(lambda: [m.observations for m in beliefs.models()] == [200], 60)

    cut = TopicPartition(topic, 0, 51)
    bare.admin.delete_records([cut])[cut].result()
    with pytest.raises(Conflict, match=r"no longer has 51 of the records.*--accept-data-loss"):
        beliefs.recount("m")
    assert beliefs.model("m").observations == 200
    left = sum(n % 3 > 0 for n in range(300) if n % 2 or n >= 100)
    assert beliefs.recount("m", wait=True, accept_data_loss=True).observations == left
    assert beliefs.recount("m", wait=True).observations == left


def test_only_a_model_whose_topic_exists_can_be_recounted(bare):
    bare.beliefs.define_all({"own": {"kind": "coin"}, "m": {"source": source("nowhere", "k")}})
    for model, message in [("own", "has no topic"), ("m", "does not exist")]:
        with pytest.raises(Conflict, match=message):
            bare.beliefs.recount(model)


def test_peek_shows_records_fields_and_what_a_mapping_would_count(bare, topic):
    peeked = bare.beliefs.peek(topic, limit=1_000)
    assert (peeked.sample, peeked.mapped) == (302, None)
    assert {field.name: field.records for field in peeked.fields} == {
        **dict.fromkeys(["route", "env", "failed"], 300),
        **dict.fromkeys(["kafka:key", "kafka:headers.tenant", "kafka:timestamp"], 302),
    }
    assert peeked.errors == ['partition 1, offset 0: not JSON, from "oops" on']

    shown = output(bare, "peek", topic, "--key", "rout", "--success", "failed")
    assert f'Warning: {WARNING}; did you mean "route"?' in shown and "Would count nothing." in shown
    assert r'{"route": "/\u001b[2J", "env": "prod"' in shown and "\x1b" not in shown

    bare.beliefs.define("m", source=source(topic, "route"))
    mapped = bare.beliefs.peek(topic, "m").mapped
    assert mapped.would_count == {"m": {"/\x1b[2J": {"success": 20, "failure": 180}}}
    assert (sum(mapped.skipped.values()), mapped.bad) == (101, 1)
    assert bare.beliefs.model("m").observations == 0

    with pytest.raises(Conflict, match="does not exist"):
        bare.beliefs.peek(f"{topic}-gone")
    with pytest.raises(BadRequest, match="say what the outcome is"):
        bare.beliefs.peek(topic, key="route")
    assert not bare.partitions(f"{topic}-gone")


def test_peek_takes_the_newest_few_of_large_records_and_names_fields_by_their_level(bare):
    name, producer = f"{bare.namespace}.batches", bare.producer()
    bare.create_topic(name, 1)
    for n in range(100):
        record = {"host": "a", "pad": "x" * 50_000, "spans": [{"of": None}, {"of": {"n": n}}]}
        producer.produce(name, json.dumps(record))
    assert not producer.flush(60)
    peeked = bare.beliefs.peek(name, each="spans", key="host", category="of.n")
    assert peeked.sample < 25 and [record.offset for record in peeked.records] == [97, 98, 99]
    assert [field.name for field in peeked.fields][:3] == ["host", "pad", "spans[].of.n"]
    assert peeked.mapped.warnings[0].endswith('did you mean "../host"?')
