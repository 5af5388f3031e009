"""A year of flights through Kafka, two workers and Redis, and out of every interface."""

import json

import httpx
import msgspec
from pytest import approx

import streamer
from scripts.servers.server import free_port
from tests.support import wait_for

WEEK = {"window": "7d", "at": "2013-06-30"}
QUESTIONS = [
    ("belief", {"model": "late", "key": "UA"}),
    ("belief", {"model": "late", "key": "OO"}),
    ("belief", {"model": "destination", "key": "JFK"}),
    ("belief", {"model": "late", "key": "UA", **WEEK}),
    ("belief", {"model": "late", "key": "UA", "hdi": True, "next": 3, "evidence": True}),
    ("busiest", {"model": "late"}),
    ("history", {"model": "destination", "key": "LGA", **WEEK}),
    ("drift", {"model": "late", "at": "2013-12-31"}),
    ("compare", {"model": "late", "keys": ["UA", "AA", "DL"], **WEEK}),
    ("choose", {"model": "late", "seed": 1, "draws": 100}),
    ("top", {"model": "destination", "category": "LAX"}),
    ("fit-prior", {"model": "late"}),
    ("table", {"model": "late"}),
    ("classify", {"model": "destination", "given": ["LAX", "SFO"]}),
    ("score", {"model": "destination"}),
    ("models", {}),
]


def test_every_door_gives_the_reference_figures_and_the_embedded_answers(
    spawn, stack_env, piped, namespace, plain_producer, read_topic, tmp_path
):
    port = free_port()
    spawn("serve", "--port", port, env=stack_env)
    for _ in range(2):
        spawn("worker", env=stack_env)
    embedded_run = spawn("--store", tmp_path / "db", module="producers.flights")
    wait_for(lambda: sum(bool(w.partitions) for w in piped.status().workers) == 2, 90)
    assert spawn("--wait", module="producers.flights", env=stack_env).wait(180) == 0
    assert embedded_run.wait(180) == 0
    wait_for(lambda: sum(w.observations for w in piped.status().workers) == 336_776 + 327_346)
    assert all(worker.observations for worker in piped.status().workers)

    with streamer.connect(store=tmp_path / "db") as embedded:
        expected = [
            json.loads(msgspec.json.encode(embedded.ask(name, **fields)))
            for name, fields in QUESTIONS
        ]
    united, skywest, jfk, week = expected[:4]
    assert (united["counts"]["success"], united["observations"]) == (13_004, 57_782)
    assert united["predictive"]["success"] == approx(0.225062, abs=1e-6)
    assert united["interval"]["success"] == approx([0.221666, 0.228476], abs=1e-6)
    assert (skywest["counts"]["success"], skywest["observations"]) == (7, 29)
    assert skywest["interval"]["success"] == approx([0.122795, 0.422837], abs=1e-6)
    assert (jfk["counts"]["LAX"], jfk["observations"], len(jfk["counts"])) == (11_262, 111_279, 105)
    assert jfk["predictive"]["LAX"] == approx(0.10111865, abs=1e-8)
    assert (week["counts"]["success"], week["observations"]) == (545, 1_147)
    assert sum(key["counts"]["success"] for key in expected[5]["keys"]) == 80_100

    for (_, fields), answer in zip(QUESTIONS[:3], expected, strict=False):
        command = spawn("query", fields["model"], fields["key"], "--json", env=stack_env)
        assert (command.wait(), json.loads(command.logs)) == (0, answer)

    for (name, fields), answer in zip(QUESTIONS, expected, strict=True):
        options = dict(fields)
        path = f"models/{options.pop('model')}/{name}" if fields else name
        response = httpx.get(f"http://127.0.0.1:{port}/v1/{path}", params=options, timeout=60)
        assert response.json() == answer, name

    for number, (name, fields) in enumerate(QUESTIONS):
        question = json.dumps({"id": number, "ask": name, **fields})
        plain_producer.send(f"{namespace}.queries", question.encode())
    replies = read_topic(f"{namespace}.answers", len(QUESTIONS))
    assert {reply["id"]: reply["answer"] for reply in replies} == dict(enumerate(expected))
