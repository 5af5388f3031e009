"""A real `streamer serve` while its Redis or Kafka is frozen, dead, and back."""

import signal
from concurrent.futures import ThreadPoolExecutor
from os import kill

from scripts.servers import Kafka, Redis
from tests.support import needed, wait_for
from tests.support.serving import client_of, refusal

FLIP = {"model": "m", "success": True}
# Too many for one record, so that they go in a transaction.
MANY = [{"model": "m", "key": f"{i:0100}", "success": True} for i in range(12_000)]
WRITES = [
    ("POST", "/v1/observations", FLIP),
    ("POST", "/v1/observations?wait=true", FLIP),
    ("PUT", "/v1/models/other", {"kind": "coin"}),
    ("DELETE", "/v1/models/other", None),
]
CHECKS = [("GET", "/readyz", None), ("GET", "/v1/status", None)]
READS = [("GET", f"/v1/{path}", None) for path in ("models/m/belief", "models/m/top", "export")]
PATIENCE = 15
"""Several times less than these requests would take if each waited out a timeout in turn."""


def assert_all_unavailable(api, requests, address):
    def send(request):
        method, path, body = request
        return api.request(method, path, json=body, timeout=PATIENCE)

    with ThreadPoolExecutor(len(requests) + 1) as threads:
        answers = threads.map(send, requests)
        metrics = threads.submit(api.get, "/metrics", timeout=PATIENCE)
        assert api.get("/healthz", timeout=2.5).json() == {"status": "ok"}
        for request, answer in zip(requests, answers, strict=True):
            status, code, message = refusal(answer)
            assert (status, code) == (503, "unavailable"), (request[:2], message)
            assert address in message
            assert answer.headers["retry-after"] == "1"
    assert "\nstreamer_up 0.0\n" in f"\n{metrics.result().text}"
    assert "streamer_workers" not in metrics.result().text


def wait_until_it_takes(api, observations):
    wait_for(lambda: api.get("/readyz").status_code == 200, what="readiness")
    wait_for(lambda: api.post("/v1/observations", json=observations).is_success, what="a write")


def test_redis_away_at_start_then_frozen_then_killed(spawn):
    with needed(), Redis("--requirepass", "hush-hush", "--appendfsync", "always") as redis:
        redis.kill()
        env = {"STREAMER_STORE": redis.url.replace("//", "//:hush-hush@")}
        process = spawn("serve", "--port", 0, "--verbose", env=env)
        with client_of(process) as api:
            everything = [*WRITES, *CHECKS, *READS]
            assert_all_unavailable(api, everything, redis.address)
            redis.start()
            wait_until_it_takes(api, FLIP)

            kill(redis.pid, signal.SIGSTOP)
            assert_all_unavailable(api, [*everything, *READS * 20], redis.address)
            kill(redis.pid, signal.SIGCONT)
            wait_until_it_takes(api, FLIP)

            redis.kill()
            redis.start()
            wait_until_it_takes(api, FLIP)
            assert api.get("/v1/models/m/belief").json()["observations"] == 3
            assert "hush" not in api.get("/v1/status").text
    assert process.stop() == 0
    assert f"answering 503: cannot reach Redis at {redis.address}" in process.logs
    assert "hush" not in process.logs and "Traceback" not in process.logs


def test_kafka_away_at_start_then_frozen_then_killed(spawn, redis_server, namespace, tmp_path):
    with needed():
        kafka = Kafka(directory=tmp_path)
    env = {"STREAMER_KAFKA": kafka.address, "STREAMER_STORE": redis_server.url}
    process = spawn("serve", "--port", 0, "--namespace", namespace, env=env)
    with client_of(process) as api, kafka:
        assert f"cannot reach Kafka at {kafka.address}" in process.logs
        for observations in FLIP, MANY:
            wait_until_it_takes(api, observations)
        wait_for(lambda: api.put("/v1/models/m", json={"kind": "coin"}).is_success)

        kill(kafka.pid, signal.SIGSTOP)
        requests = [*WRITES, *CHECKS] * 10 + [("POST", "/v1/observations", MANY)] * 3
        assert_all_unavailable(api, requests, kafka.address)
        assert api.get("/v1/models/m/belief").status_code == 200

        kafka.kill()
        kafka.start()
        for observations in FLIP, MANY:
            wait_until_it_takes(api, observations)
    assert "Traceback" not in process.logs
