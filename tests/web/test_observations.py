import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import streamer
from streamer.web import bodies
from streamer.web.bodies import MAX_BYTES
from tests.support import wait_for
from tests.support.serving import connection, refusal, serving

PATH = "/v1/observations"
GOOD = '{"model": "M", "success": true}'
NEGATIVE = '{"model": "M", "successes": -1, "trials": 1}'
MISTYPED = '{"model": "M", "key": [], "success": true}'
HEAD = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
def post(api, namespace):
    """Sends text in which "M" stands for this test's model."""

    def post(text, **options):
        body = text.replace('"M"', f'"{namespace}"').encode(errors="surrogateescape")
        return api.post(PATH, content=body, **options)

    return post


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (GOOD, 1),
        (f"\ufeff{GOOD}\r\n", 1),
        (json.dumps(json.loads(GOOD), indent=2), 1),
        (f"[{GOOD}, {GOOD}]", 2),
        (f"[\n{GOOD},\n{GOOD}\n]\n", 2),
        (f"{GOOD}\n{GOOD}", 2),
        (f"\ufeff\n{GOOD}\r\n \r\n{GOOD}\r\n\r\n", 2),
        (f"[{GOOD}, {GOOD}]\n[]\n{GOOD}\n", 3),
        (f"{GOOD}\n" * 12_001, 12_001),
        (f"[{','.join([GOOD] * 12_001)}]", 12_001),
    ],
    ids=range(10),
)
def test_every_form_of_body(post, embedded, namespace, text, count):
    assert post(text).json() == {"observations": count}
    assert embedded.belief(namespace).counts == {"success": count, "failure": 0}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (" \n", "empty"),
        (MISTYPED, '"key" must be text, a whole number, or an object'),
        (f"[{GOOD}, {MISTYPED}]", 'item 2: "key" must be text'),
        (f"[{GOOD}, 7]", "item 2: an observation is an object with fields, not 7"),
        (f"[{GOOD}, {{}}]", 'item 2: "model" is missing'),
        (f"[{f'{GOOD},' * 6_000}{NEGATIVE}]", "item 6001: successes must be"),
        (f'[{GOOD}, {{"model": "M", "category": "a"}}]', "item 2: "),
        (f"{MISTYPED}\n{GOOD}", 'line 1: "key" must be'),
        (f"{GOOD}\n\n{GOOD[:-1]}\n{GOOD}", "line 3: "),
        (f"[{GOOD}, {GOOD}]\n\n{NEGATIVE}", "line 3: successes must be"),
        (f"{GOOD}\n\n" * 6_000 + NEGATIVE, "line 12001: successes must be"),
        (f'{GOOD}\n{{"model": "M", "success": true, "x": "\udcff"}}', "line 2: not UTF-8"),
        (GOOD + GOOD, "--data-binary"),
        ("model=M&success=true", "not JSON"),
        ('{"model": "M", "x": ' + "[" * 5_000_000, "nested too deeply"),
        ('{"x":' * 1_000_000 + "\n1", "nested too deeply"),
    ],
    ids=range(16),
)
def test_a_bad_one_refuses_all_and_is_named(post, api, namespace, text, says):
    status, code, message = refusal(post(text))
    assert (status, code) == (422, "bad_observation") and says in message
    assert api.get(f"/v1/models/{namespace}").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"content-type": "application/x-www-form-urlencoded"}, 200),
        ({"content-type": "Application/JSON; charset=utf-8"}, 200),
        ({"content-type": "application/x-ndjson"}, 200),
        ({"content-type": "text/csv"}, 415),
        ({"content-type": "multipart/form-data; boundary=x"}, 415),
        ({"content-encoding": "gzip"}, 415),
    ],
)
def test_media_types(post, headers, status):
    assert post(GOOD, headers=headers).status_code == status


def test_the_limit_is_exact(api):
    padded = GOOD.encode().ljust(MAX_BYTES)
    assert api.post(PATH, content=iter([padded])).json() == {"observations": 1}
    assert refusal(api.post(PATH, content=iter([padded, b" "])))[:2] == (413, "too_large")


def test_too_much_is_refused_before_it_has_all_come(api):
    with connection(api, f"{HEAD}Content-Length: {MAX_BYTES + 1}\r\n\r\n") as raw:
        assert raw.recv(12) == b"HTTP/1.1 413"
    with connection(api, f"{HEAD}Transfer-Encoding: chunked\r\n\r\nffffffff\r\n") as raw:
        raw.sendall(b" " * (MAX_BYTES + 1))
        assert raw.recv(12) == b"HTTP/1.1 413"


def test_a_body_that_stops_or_breaks_off_counts_nothing(api, monkeypatch, caplog):
    start = f'{HEAD}Content-Length: 99\r\n\r\n{{"model": "half", "success": true}}'
    with connection(api, start):
        pass
    wait_for(lambda: 'status="499"' in api.get("/metrics").text)
    monkeypatch.setattr(bodies, "MAX_SILENCE", 0.05)
    with connection(api, start) as raw:
        assert raw.recv(12) == b"HTTP/1.1 408"
    assert api.get("/v1/models/half").status_code == 404
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_bodies_in_progress_share_a_limit_that_frees_itself(api, post, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_HELD", 300_000)
    large, received = GOOD.ljust(100_000), []
    # Another large body sent before all of this one is in could be the one that gets the room.
    monkeypatch.setattr(bodies, "_check_size", received.append)
    with connection(api, f"{HEAD}Content-Length: 999999\r\n\r\n") as raw:
        raw.sendall(b" " * 200_001)
        wait_for(lambda: 200_001 in received)
        assert post(large).status_code == 503
        assert post(GOOD).is_success
    wait_for(lambda: post(large).is_success)


@pytest.mark.parametrize(
    ("start", "unit", "end"), [(b"[", b"1,", b"1]"), (b"[", b"{},", b"{}]"), (b"", b"1\n", b"")]
)
def test_memory_is_bounded_for_many_bodies_of_tiny_bad_items(api, start, unit, end):
    block, senders = unit * ((1 << 16) // len(unit)), 8
    parts = [start, *[block] * 255, end]
    tracemalloc.start()
    try:
        with ThreadPoolExecutor(senders) as threads:
            answers = list(
                threads.map(
                    lambda _: api.post(PATH, content=iter(parts), timeout=300), range(senders)
                )
            )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [answer.status_code for answer in answers] == [422] * senders
    assert peak < 5 * MAX_BYTES


def test_through_kafka_with_and_without_a_worker(stack_env, spawn, monkeypatch):
    for name, value in stack_env.items():
        monkeypatch.setenv(name, value)
    with streamer.connect() as beliefs, serving(beliefs) as api:
        assert api.post(PATH, content=GOOD).json() == {"observations": 1}
        with monkeypatch.context() as patch:
            patch.setattr("streamer.client.waiting.Patience.seconds", 0.1)
            assert refusal(api.post(f"{PATH}?wait=true", content=GOOD))[:2] == (504, "not_counted")
        assert api.get("/v1/status").json()["lag"] == 2
        lags = [line for line in api.get("/metrics").text.split("\n") if "streamer_lag{" in line]
        assert sum(float(line.split()[1]) for line in lags) == 2

        # Only a worker can find that these two contradict each other.
        api.post(PATH, json={"model": "N", "success": True})
        api.post(PATH, json={"model": "N", "category": "a"})
        spawn("worker", env=stack_env)
        assert api.post(f"{PATH}?wait=true", content=GOOD).is_success
        wait_for(lambda: api.get("/v1/status").json()["lag"] == 0)
        assert api.get("/v1/models/M/belief").json()["observations"] == 3
        ((reason, total),) = api.get("/v1/dead-letters").json()["reasons"].items()
        assert total == 1
        assert f'streamer_dead_letters_total{{reason="{reason}"}} 1.0' in api.get("/metrics").text


def test_requests_that_wait_for_workers_hold_nothing_that_others_need(
    stack_env, spawn, monkeypatch
):
    for name, value in stack_env.items():
        monkeypatch.setenv(name, value)
    large = GOOD + " " * 100_000
    sent = [large] * 3 + [GOOD] * 70  # more of each than there are threads
    monkeypatch.setattr(bodies, "MAX_HELD", 350_000)
    with (
        streamer.connect() as beliefs,
        serving(beliefs) as api,
        ThreadPoolExecutor(len(sent) + 1) as threads,
    ):
        waits = [threads.submit(api.post, f"{PATH}?wait=true", content=body) for body in sent]
        wait_for(lambda: beliefs.status().lag == len(sent), 20)
        flushing = threads.submit(beliefs.flush, wait=True)
        assert api.post(PATH, content=large).is_success
        assert not any(wait.done() for wait in [*waits, flushing])
        spawn("worker", env=stack_env)
        assert all(wait.result().is_success for wait in waits)
        flushing.result()
