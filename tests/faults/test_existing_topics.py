"""Models that map somebody else's topic."""

from collections import Counter

from tests.faults.workload import Record
from tests.support import ROOT, wait_for

MODELS = """
[models.errors]
topic = "{topic}"
key = "request.path"
success = "status >= 500"

[models.statuses]
topic = "{topic}"
key = "request.path"
category = "status"
"""

SMALL_COMMITS = "import streamer.worker.drafts as drafts; drafts._MOST_CELLS = 7"


def send_requests(rig, n):
    rig.produce(rig.workload.request() for _ in range(n))


def start_with_models(rig, directory):
    (directory / "models.toml").write_text(MODELS.format(topic=rig.workload.requests))
    return rig.start_worker("--models", directory / "models.toml")


def test_a_source_topic_is_awaited_and_never_created(bare, tmp_path):
    topic, worker = bare.workload.requests, start_with_models(bare, tmp_path)
    worker.wait_for_log(f"waiting for the topic {topic}")
    bare.wait_until_shared_by(worker)
    assert not bare.partitions(topic)

    bare.create_topic(topic)
    send_requests(bare, 1_000)
    bare.assert_exact()

    bare.delete_topic(topic)
    wait_for(lambda: worker.logs.count(f"waiting for the topic {topic}") == 2)
    wait_for(lambda: len(bare.beliefs.status().workers[0].partitions) == 12)
    bare.produce([Record(bare.workload.coins, b'{"model": "ctr", "success": true}')])
    bare.workload.count("ctr", "default", "success")
    bare.assert_exact()
    assert worker.stop() == 0 and not bare.partitions(topic)


def test_a_topic_that_only_a_deleted_model_has_read_may_be_recreated(bare):
    topic, worker = bare.workload.requests, bare.start_worker()
    for _ in range(2):
        bare.create_topic(topic, 1)
        bare.produce([Record(topic, b'{"ok": true}')])
        bare.beliefs.define("m", source={"topic": topic, "success": "ok"})
        wait_for(lambda: bare.beliefs.model("m").observations == 1)
        bare.beliefs.delete("m")
        bare.delete_topic(topic)
    assert worker.stop() == 0


def test_a_bad_record_is_a_dead_letter_for_each_model_that_cannot_read_it(bare, tmp_path):
    topic = bare.workload.requests
    bare.create_topic(topic, 1)
    for value in (b"GET /", b"\xff", b'{"request": {"path": "/"}}', None):
        send_requests(bare, 10)
        bare.produce([Record(topic, value)])
    bare.workload.dead_letters.update(not_json=2, not_utf8=2)  # a missing value is only skipped
    start_with_models(bare, tmp_path).wait_for_log("counting from")
    bare.assert_exact()


def test_a_model_added_later_catches_up_and_disturbs_no_other(live):
    workload = live.workload
    with live.traffic():
        live.define({"later": workload.definitions["errors"]})
        wait_for(lambda: live.beliefs.model("later").observations)
    workload.expected["later"] = Counter(workload.expected["errors"])
    live.assert_exact()

    live.redis.flushall()
    live.assert_exact()


def test_a_long_catch_up_does_not_hold_the_other_models_back(bare, proxy, tmp_path):
    workload = bare.workload
    bare.create_topic(workload.requests, 1)
    requests = (workload.request() for _ in range(200))
    bare.produce(Record(topic, value + b" " * 100_000) for topic, value in requests)  # 5 fetches
    worker = start_with_models(bare, tmp_path)
    worker.wait_for_log("counting from")
    bare.assert_exact()
    assert worker.stop() == 0

    bare.define({"later": workload.definitions["errors"]})
    send_requests(bare, 1)
    caught = proxy.trap()
    (tmp_path / "sitecustomize.py").write_text(SMALL_COMMITS)
    bare.start_worker("--store", proxy.url, PYTHONPATH=f"{ROOT}:{tmp_path}")
    while (commit := caught.get(timeout=60)) and bare.beliefs.model("errors").observations < 201:
        caught, delivered = proxy.trap(), caught
        proxy.deliver(delivered, commit)
    assert bare.beliefs.model("later").observations < 150

    proxy.deliver(caught, commit)
    workload.expected["later"] = Counter(workload.expected["errors"])
    bare.assert_exact()
