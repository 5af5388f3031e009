"""Write a release's fixtures, with the release's own code: python -m tests.release.freeze VERSION

Run it once, on the commit that is released, and commit the new folder beside the others. A folder
never changes afterwards. 0.1.0 is what commit d958561 wrote.
"""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import httpx
import redis
from kafka import KafkaAdminClient, KafkaProducer

import streamer
from scripts.servers import Kafka, Redis, free_port
from tests.release import story, surface, topics
from tests.release.calls import by_command, by_http, by_python, exported
from tests.release.frozen import NAMESPACE, STORES, Frozen
from tests.support import Process
from tests.support.serving import client_of


def freeze_package(frozen):
    archive = ["git", "archive", "HEAD", "streamer"]
    frozen.write("package.tar", subprocess.check_output(archive, cwd=Path(__file__).parents[2]))


def freeze_sqlite(frozen):
    with streamer.connect(store="written.db") as beliefs:
        story.write(beliefs, source=None)
    with closing(sqlite3.connect("written.db")) as db:
        assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    frozen.write("streamer.db", Path("written.db").read_bytes())


def freeze_pipeline(frozen):
    with Kafka() as kafka, Redis() as server:
        settings = {"kafka": kafka.address, "store": server.url, "namespace": NAMESPACE}
        env = {f"STREAMER_{name.upper()}": value for name, value in settings.items()}
        env["STREAMER_PARTITIONS"], port = 2, free_port()
        with (
            closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin,
            closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer,
            Process("worker", "--port", port, env=env) as worker,
            Process("serve", "--port", 0, env=env) as serve,
            client_of(serve) as api,
            streamer.connect(**settings) as beliefs,
        ):
            worker.wait_for_log("counting from")
            admin.create_topics({story.TOPIC: {"num_partitions": 2, "replication_factor": 1}})
            admin.wait_for_topics([story.TOPIC])
            for n, value in enumerate([*map(topics.encode, story.ACCESS), b"{broken"]):
                producer.send(story.TOPIC, value, partition=n % 2).get(30)
            story.write(beliefs, source={"topic": story.TOPIC, **story.MAPPING})
            for value in story.BAD:
                producer.send(f"{NAMESPACE}.coins", value, partition=1).get(30)
            topics.wait_until_counted(beliefs)

            beliefs.export("export.jsonl")
            frozen.write("export.jsonl", Path("export.jsonl").read_bytes())
            with redis.from_url(server.url) as raw:
                raw.save()
            frozen.write("dump.rdb", (server.directory / "dump.rdb").read_bytes())
            frozen.write("topics.json", topics.record(kafka.address))

            questions = [{"ask": n, **placed, **rest} for n, placed, rest in story.QUESTIONS]
            answers = topics.by_agent(kafka.address, NAMESPACE, questions)
            frozen.write("agent.json", list(zip(questions, answers, strict=True)))

            openapi = api.get("/openapi.json").json()
            texts = api.get("/metrics").text, httpx.get(f"http://127.0.0.1:{port}/metrics").text
    facts = {
        "command line": surface.command_line(),
        "routes": surface.routes(openapi),
        "python": surface.python(openapi),
        "metrics": (fact for text in texts for fact in surface.metrics(text)),
    }
    frozen.write("surface.json", {name: sorted(set(each)) for name, each in facts.items()})


def freeze_answers(frozen):
    """From copies of the fixtures, opened just as the tests open them."""
    answers = {}
    for fixture in STORES:
        with frozen.opened(fixture) as beliefs:
            contents = exported(beliefs)
            calls = [(call, by_python(beliefs, *call)) for call in story.python_calls()]
            answers[fixture] = {"contents": contents, "calls": calls}
    with frozen.redis() as server:
        settings = ["--store", server.url, "--namespace", NAMESPACE]
        answers["commands"] = [(line, by_command(settings, line)) for line in story.command_lines()]
    with (
        frozen.redis() as server,
        Process("serve", "--port", 0, "--store", server.url, "--namespace", NAMESPACE) as serve,
        client_of(serve) as api,
    ):
        answers["requests"] = [(call, by_http(api, *call)) for call in story.requests()]
    frozen.write("answers.json", answers)


if __name__ == "__main__":
    (version,) = sys.argv[1:]
    frozen = Frozen(Path(__file__).resolve().with_name(version))
    frozen.folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        freeze_package(frozen)
        freeze_sqlite(frozen)
        freeze_pipeline(frozen)
        freeze_answers(frozen)
