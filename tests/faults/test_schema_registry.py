"""A worker and a schema registry that is away, or that wants a certificate."""

import json

from scripts.servers.server import free_port
from tests.faults.workload import Record
from tests.support import wait_for
from tests.support.registry import StandIn

FLIP = {"type": "record", "name": "Flip", "fields": [{"name": "ok", "type": "boolean"}]}


def test_a_registry_that_is_away_makes_lag_on_its_topic_and_nothing_else(rig, registry):
    topic, write = f"{rig.namespace}.flips", registry.avro(FLIP)
    values = [write({"ok": n % 4 == 0}) for n in range(400)]
    rig.create_topic(topic)
    rig.define({"flips": {"source": {"topic": topic, "success": "ok"}}})
    registry.answering.clear()
    rig.produce(Record(topic, value) for value in [*values, b"\0\0\0\0\x63\x01"])
    worker = rig.start_worker(STREAMER_SCHEMA_REGISTRY=registry.url)
    for trouble in ("is slow to answer", "cannot reach the schema registry"):
        worker.wait_for_log(trouble)
        rig.send(500)
        wait_for(lambda: rig.lag() == 401, 60)
        assert not rig.differences()
        registry.status = 503
        registry.answering.set()

    registry.status = None
    for n in range(400):
        rig.workload.count("flips", "default", "failure" if n % 4 else "success")
    rig.workload.dead_letters.update(unknown_schema=1)
    rig.assert_exact()
    worker.wait_for_log("working again")
    assert worker.logs.count("cannot reach") == 1


def test_a_registry_may_want_mutual_tls(bare, certificate):
    topic = f"{bare.namespace}.flips"
    bare.create_topic(topic)
    with StandIn(certificate) as registry:
        bare.produce([Record(topic, registry.frame(json.dumps(FLIP)) + b"\x01")])
        settings = {"STREAMER_SCHEMA_REGISTRY": f"https://127.0.0.1:{free_port()},{registry.url}"}
        untrusting = bare.run("peek", topic, **settings)
        settings["STREAMER_SCHEMA_REGISTRY_CERT_FILE"] = certificate[0]
        settings["STREAMER_SCHEMA_REGISTRY_CA_FILE"] = certificate[1]
        trusting = bare.run("peek", topic, **settings)
        assert untrusting.wait() == 1 and "certificate verify failed" in untrusting.logs
        assert trusting.wait() == 0 and '{"ok": true}' in trusting.logs
