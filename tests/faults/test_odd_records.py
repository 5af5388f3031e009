"""No record that Kafka takes, on any topic that a worker reads, stops the worker or bloats it."""

import json
import os
import random
import time
from collections import Counter

import psutil

from tests.faults.probes import answers, ask
from tests.faults.rig import Rig
from tests.faults.workload import Record
from tests.support import wait_for
from tests.support.kafka_bytes import CODECS, batch, produce, record

FLIP = b'{"model": "ctr", "success": true}'
LATIN_1 = [(b"cl\xe9", b"1")]


def peak_megabytes(worker, while_doing):
    process, peak = psutil.Process(worker.pid), 0

    def is_done():
        nonlocal peak
        peak = max(peak, process.memory_info().rss)
        return while_doing()

    wait_for(is_done, 90, interval=0.01)
    return peak / 1e6


def odd_batches(value, rng):
    """Each holds `value` twice, unless the damage that Kafka may well refuse has reached it."""
    now = int(time.time() * 1000)
    for codec in CODECS:
        for timestamp, headers in [(now, LATIN_1), (-1, ()), (0, [(b"", None)] * 2_000)]:
            key = rng.choice([None, b"", b"\xff"])
            yield batch([record(n, value, 0, key, headers) for n in (0, 1)], codec, 0, timestamp)


def unsound_entries():
    model = {"name": "bad", "kind": "coin"}
    for entry in [
        {"model": model | {"step": 0, "keep": 5}},
        {"model": model | {"step": 60}},
        {"model": model | {"prior": -1}},
        {"model": model | {"name": "other"}},
        {"model": model | {"source": {"topic": "a b", "success": "ok"}}},
        {"model": model | {"source": {"topic": "t", "success": "a <"}}},
        {"model": None, "starts": {"no colon": 1}},
        {"model": None, "name": "{*}"},
    ]:
        yield json.dumps({"format": 1, "entry": {"name": "bad", "revision": 1, **entry}}).encode()
    yield from (b"", b"\xff", b"[" * 100_000)


def test_odd_batches_on_every_topic(live, kafka):
    (worker,), workload, rng = live.workers, live.workload, random.Random(0)
    request = b'{"request": {"path": "/odd"}, "status": 200}'
    question = b'{"id": "odd", "ask": "models"}'
    for topic, value in [
        (workload.coins, FLIP),
        (workload.requests, request),
        (f"{live.namespace}.queries", question),
    ]:
        assert {produce(kafka.address, topic, data) for data in odd_batches(value, rng)} == {0}
    sent = 2 * 3 * len(CODECS)
    workload.count("ctr", "default", "success", sent)
    workload.count("errors", "/odd", "failure", sent)
    workload.count("statuses", "/odd", "200", sent)
    unsound = [record(n, value, 0, b"bad", LATIN_1) for n, value in enumerate(unsound_entries())]
    assert produce(kafka.address, f"{live.namespace}.models", batch(unsound, "zstd")) == 0

    live.assert_exact()
    worker.wait_for_log(f"has {len(unsound)} records that are not definitions")
    live.define({"afterwards": {"kind": "coin"}})
    assert "answer" in ask(live, "last", ask="model", model="afterwards")
    # Those stamped 1970 are too old, and the log says so.
    wait_for(lambda: Counter(a["id"] for a in answers(live))["odd"] == sent * 2 // 3)
    assert "set the asker's clock right" in worker.logs


def test_what_unpacks_to_a_great_deal_takes_little_memory(bare, kafka):
    topic = bare.workload.coins
    bare.create_topic(topic, 1)
    worker = bare.start_worker()
    bare.produce([Record(topic, FLIP)])
    at_rest = peak_megabytes(worker, lambda: bare.lag() == 0)

    padded = [record(n, FLIP + b" " * 400_000) for n in range(500)]
    huge = [record(0, FLIP), record(1, FLIP + b" " * (100 << 20)), record(2, FLIP)]
    for records in (padded, huge):
        assert produce(kafka.address, topic, batch(records, "zstd")) == 0
    bare.produce([Record(topic, b"[" + b"1," * 489_999 + b"1]")])
    assert (
        produce(kafka.address, topic, batch([record(0, b"[" + b"[]," * 3**14 + b"1]")], "zstd"))
        == 0
    )
    # One wide character makes Python take four bytes for each of the others.
    wide = '{"model": "ctr", "note": "🙂'.encode() + b"x" * (15 << 20)
    for end in (b"", b'", "success": []}'):
        assert produce(kafka.address, topic, batch([record(0, wide + end)], "zstd")) == 0
    bare.workload.count("ctr", "default", "success", 503)
    bare.workload.dead_letters.update(limit=2, invalid=490_001, not_json=1)

    assert peak_megabytes(worker, lambda: bare.lag() == 0) < at_rest + 120
    bare.assert_exact()
    assert len(bare.beliefs.store.dead_letters(1_000)) == 104


def test_a_batch_that_is_corrupt_on_disk_holds_up_only_its_partition(
    own_kafka, own_redis, namespace
):
    with Rig(own_kafka.address, own_redis, namespace).prepare() as rig:
        produce(own_kafka.address, rig.workload.coins, batch([record(0, FLIP)]))
        [log] = own_kafka.directory.glob(f"**/{rig.workload.coins}-0/*.log")
        with log.open("r+b", buffering=0) as file:
            at = file.read().index(b"true")
            os.pwrite(file.fileno(), b"TRUE", at)
            worker = rig.start_worker()
            rig.produce(rig.workload.request() for _ in range(500))
            worker.wait_for_log("is corrupt before offset 1")
            wait_for(lambda: rig.lag() == 1, 60)
            assert not rig.differences()
            os.pwrite(file.fileno(), b"true", at)
        rig.workload.count("ctr", "default", "success")
        rig.assert_exact()
