import os
import re
import socket
import subprocess

import pytest
import redis

from scripts.programs import find
from scripts.servers.kafka import jars
from tests.support import ROOT, needed, wait_for


@pytest.fixture
def stack(tmp_path):
    def run(action):
        return subprocess.run(
            [ROOT / "scripts/stack", action],
            env={**os.environ, "STACK_DIR": str(tmp_path)},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    yield run
    run("down")


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(port))) == 0


def test_up_prints_only_exports_and_down_stops_both(stack, tmp_path):
    with needed():
        find("redis-server"), find("java"), find("mvn"), jars()
    (tmp_path / "notes").write_text("not the stack's")

    exports = stack("up")
    kafka_port, url, redis_port = re.fullmatch(
        r"export STREAMER_KAFKA=127\.0\.0\.1:(\d+)\n"
        r"export STREAMER_STORE=(redis://127\.0\.0\.1:(\d+)/0)\n",
        exports,
    ).groups()
    assert listening(kafka_port)

    # Another `up` brings back what died, with its data, and leaves the rest running.
    kafka_pid = (tmp_path / "kafka/pid").read_text()
    redis.from_url(url).set("kept", "yes")
    redis.from_url(url).shutdown()
    wait_for(lambda: not listening(redis_port))
    assert stack("up") == exports
    assert redis.from_url(url).get("kept") == b"yes"
    assert (tmp_path / "kafka/pid").read_text() == kafka_pid

    assert stack("down") == ""
    wait_for(lambda: not listening(kafka_port) and not listening(redis_port))
    assert [file.name for file in tmp_path.iterdir()] == ["notes"]


def test_down_spares_a_process_that_has_since_been_given_the_pid(stack, spawn, tmp_path):
    bystander = spawn("60", program="sleep")
    (tmp_path / "redis").mkdir()
    (tmp_path / "redis/port").write_text("1")
    (tmp_path / "redis/pid").write_text(str(bystander.pid))
    stack("down")
    assert bystander.running
    assert not (tmp_path / "redis").exists()
