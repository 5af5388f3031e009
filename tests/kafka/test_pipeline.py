"""The contract on Kafka, when nothing fails."""

import json
import sys
import time

import pytest
from kafka import KafkaAdminClient

import streamer
from streamer import BadRequest, NotCounted, Observation
from tests.support import ROOT, wait_for


def test_a_plain_producer_counts_on_either_topic(
    spawn, stack_env, piped, namespace, plain_producer
):
    piped.define("m", kind="coin", step="1h")
    for i in range(3_000):
        event = {"model": "m", "key": i % 3, "success": i % 2, "unknown": [i]}
        topic = f"{namespace}.{'categories' if i % 100 == 0 else 'coins'}"
        plain_producer.send(topic, json.dumps(event).encode(), b"any key")
    hours_ago = int(time.time() - 5 * 3600) * 1000
    old = b'{"model":"m","key":0,"success":true}'
    plain_producer.send(f"{namespace}.coins", old, timestamp_ms=hours_ago)
    plain_producer.flush()
    spawn("worker", env=stack_env)
    wait_for(lambda: piped.model("m").observations == 3_001, 60)
    assert piped.belief("m", 0).counts == {"success": 501, "failure": 500}
    assert piped.belief("m", 0, window="2h").counts == {"success": 500, "failure": 500}


def test_the_query_agent(spawn, stack_env, piped, namespace, plain_producer, read_topic):
    spawn("worker", env=stack_env).wait_for_log("counting from", 60)
    piped.observe("signup", "b", success=True)
    piped.observe("took", "b", amount=2.5)
    piped.flush(wait=True)
    asked = {"ask": "belief", "model": "signup", "key": "b"}
    queries, answers = f"{namespace}.queries", f"{namespace}.answers"
    a_while_ago = int(time.time() - 61) * 1000
    plain_producer.send(
        queries, json.dumps({**asked, "id": "old"}).encode(), None, None, 0, a_while_ago
    )
    for question in [
        {**asked, "id": "good"},
        {**asked, "id": "amounts", "model": "took", "quantile": 0.75},
        {**asked, "id": "elsewhere", "reply_to": f"{answers}.mine"},
        {**asked, "id": "astray", "reply_to": f"{namespace}.coins"},
        {**asked, "id": "unknown", "model": "signpu"},
        {**asked, "id": "option", "level": 2},
        {"id": "question", "ask": "beleif"},
        ["not an object"],
    ]:
        plain_producer.send(queries, json.dumps(question).encode(), partition=0)
    replies = {reply["id"]: reply for reply in read_topic(answers, 7)}
    assert replies.pop("amounts")["answer"]["quantiles"]["0.75"]["value"] == 2.5
    assert replies.pop("good")["answer"]["alpha"] == 2
    assert {id_: reply["error"]["code"] for id_, reply in replies.items()} == {
        "unknown": "unknown_model",
        **dict.fromkeys(["astray", "option", "question", None], "bad_request"),
    }
    assert [reply["id"] for reply in read_topic(f"{answers}.mine", 1)] == ["elsewhere"]


def test_a_producer_needs_only_kafka_and_creates_its_topics(
    kafka, namespace, read_topic, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with streamer.connect(kafka=kafka.address, namespace=namespace, partitions=2) as producer:
        producer.write([[Observation("m", success=True)] * 500 + [Observation("d", category=6)]])
        with pytest.raises(BadRequest, match="STREAMER_STORE"):
            producer.belief("m")
    assert read_topic(f"{namespace}.coins", 1) == [[{"model": "m", "success": True}] * 500]
    assert read_topic(f"{namespace}.categories", 1) == [[{"model": "d", "category": 6}]]
    admin = KafkaAdminClient(bootstrap_servers=kafka.address)
    assert len(admin.describe_topics([f"{namespace}.coins"])[0]["partitions"]) == 2
    admin.close()
    assert list(tmp_path.iterdir()) == []


def test_waiting_with_no_worker_says_so_and_the_observation_is_kept(
    spawn, stack_env, piped, monkeypatch
):
    piped.observe("m", success=True)
    with monkeypatch.context() as patch, pytest.raises(NotCounted, match="streamer worker"):
        patch.setattr("streamer.client.waiting.Patience.seconds", 0.2)
        piped.flush(wait=True)
    spawn("worker", env=stack_env)
    counts = {f"{n:0100}": n + 1 for n in range(20_000)}  # more than fits one record
    piped.observe("wide", counts=counts)
    piped.flush(wait=True)
    assert piped.model("m").observations == 1
    assert piped.store.read("wide", "default").row == counts


@pytest.mark.parametrize("topic", ["coins", "models", "queries"])
def test_none_of_our_own_topics_can_be_a_source(piped, namespace, topic):
    with pytest.raises(BadRequest, match="streamer's own topics"):
        piped.define("m", source={"topic": f"{namespace}.{topic}", "category": "model"})
    assert piped.models() == []


def test_a_producer_loads_no_library_for_maths(spawn, stack_env):
    script = (
        "import streamer, sys; beliefs = streamer.connect(); beliefs.observe('m', success=True); "
        "beliefs.close(); sys.exit('numpy' in sys.modules)"
    )
    assert (
        spawn("-c", script, program=sys.executable, env=stack_env | {"PYTHONPATH": ROOT}).wait()
        == 0
    )
