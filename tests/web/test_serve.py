"""The command: what it refuses at start, and one whole run."""

import socket

import pytest
from typer.testing import CliRunner

from scripts.servers import Redis
from streamer.cli import serve
from streamer.cli.main import app
from streamer.web import server
from tests.support import needed
from tests.support.serving import client_of


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Runs the command in this process, up to where it would serve. Gives the settings too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(serve, "start_logging", lambda *_: None)

    def stop_here(beliefs, access):
        raise SystemExit(f"would serve with kafka_timeout {beliefs.settings.kafka_timeout:g}")

    monkeypatch.setattr("streamer.web.app.create_app", stop_here)

    def run(*flags, port=0, **env):
        return CliRunner().invoke(app, ["serve", "--port", str(port), *flags], env=env)

    return run


def test_beyond_loopback_takes_a_token_or_the_flag(start, monkeypatch):
    bound, create = [], socket.create_server

    def on_loopback(address, **options):  # a test opens no port to the network
        bound.append(address[0])
        return create(("127.0.0.1", 0))

    monkeypatch.setattr(server.socket, "create_server", on_loopback)
    for host in "0.0.0.0", "::", "0":
        refused = start("--host", host, STREAMER_TOKEN=" ")
        assert refused.exit_code == 2 and "--allow-no-token" in refused.stderr
    assert not bound
    assert "would serve" in start().output
    assert "would serve" in start("--host", "0.0.0.0", "--allow-no-token").output
    assert "would serve" in start("--host", "0.0.0.0", STREAMER_READ_TOKEN="r").output
    assert bound == ["127.0.0.1", "0.0.0.0", "0.0.0.0"]


def test_kafka_is_given_less_time_unless_the_user_says(start):
    assert "kafka_timeout 5" in start().output
    assert "kafka_timeout 30" in start("--kafka-timeout", "30").output
    assert "kafka_timeout 30" in start(STREAMER_KAFKA_TIMEOUT="30").output


def test_what_cannot_work_is_refused_at_start(start):
    with needed(), Redis("--maxmemory-policy", "allkeys-lru") as redis:
        evicting = start("--store", redis.url)
        taken = start(port=redis.port)
    assert evicting.exit_code == 1 and "noeviction" in evicting.stderr
    assert taken.exit_code == 1 and f"cannot listen on {redis.address}" in taken.stderr
    assert "cannot use the store" in start("--store", "no/such/folder.db").stderr


def test_a_whole_run(spawn):
    flags = ["--port", 0, "--allow-host", "API", "--json-logs", "--verbose"]
    process = spawn("serve", *flags, env={"STREAMER_TOKEN": "hush-hush\n"})
    with client_of(process) as api:
        api.headers["authorization"] = "Bearer hush-hush"
        assert api.get("/v1/models", headers={"host": "api:8000"}).json() == {"models": []}
        assert api.get("/v1/models", headers={"host": "other"}).status_code == 403
    assert process.stop() == 0
    assert "hush" not in process.logs and "GET /v1/models" in process.logs
    assert all(line.startswith('{"time":') for line in process.logs.splitlines())
