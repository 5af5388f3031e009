"""The broker is late, restarts and crashes, under workers and under the publisher."""

import logging
import re
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from random import Random

import pytest

import streamer
from scripts.servers import Kafka, free_port
from tests.faults.doors import ask, finished
from tests.faults.rig import Rig
from tests.support import needed


def test_the_broker_is_late_then_restarts_then_crashes(own_redis, namespace):
    with ExitStack() as stack, needed():
        broker = Kafka()
        stack.push(broker)
        rig = stack.enter_context(Rig(broker.address, own_redis, namespace, {"kafka_timeout": 120}))
        worker, leaver = rig.start_worker(), rig.start_worker()
        commands = rig.run("observe", "ctr", "--success"), rig.run("status")
        for status, said in map(finished, commands):
            assert status == 1 and f"cannot reach Kafka at {broker.address}" in said
        worker.wait_for_log(f"cannot reach Kafka at {broker.address}")

        broker.start()
        worker.wait_for_log("counting from")
        rig.create_topic(rig.workload.requests)
        rig.define(rig.workload.definitions)

        def publish():
            """Through streamer's own publisher, which has to ride it out too."""
            for _ in range(100):
                rig.beliefs.observe("published", success=True)
            rig.workload.count("published", "default", "success", 100)

        with rig.traffic(), ThreadPoolExecutor(1) as thread:
            rig.wait_until_shared_by(worker, leaver)
            for end in (broker.stop, broker.kill):
                publish()
                rig.beliefs.flush()
                ending = thread.submit(end)
                while wait([ending], timeout=0.02).not_done:
                    publish()
                publish()
                if leaver.running:
                    assert leaver.stop(timeout=10) == 0
                broker.start()
            rig.beliefs.flush()
        rig.assert_exact()
        assert "answer" in ask(rig, "afterwards", ask="belief", model="ctr")
        assert "Traceback" not in worker.logs + leaver.logs


def test_failing_to_connect_leaves_no_thread_behind(own_redis):
    address, before = f"127.0.0.1:{free_port()}", set(threading.enumerate())
    with (
        streamer.connect(kafka=address, store=own_redis.url) as beliefs,
        pytest.raises(streamer.Unavailable, match=f"cannot reach Kafka at {address}.*ECONNREFUSED"),
    ):
        beliefs.status()
    assert set(threading.enumerate()) <= before


def test_the_publisher_reports_every_failure_in_bounded_memory(
    own_kafka, own_redis, namespace, caplog
):
    caplog.set_level(logging.CRITICAL, "kafka")  # or pytest would keep each failure's batch
    random, sent, reported = Random(0), 0, 0

    def attempt(action, *arguments, **options):
        """Whether it was taken. A call that raises reports earlier failures and takes nothing."""
        nonlocal reported
        try:
            action(*arguments, **options)
        except streamer.Unavailable as error:
            assert own_kafka.address in str(error)
            reported += int(re.match(r"[\d,]+", str(error))[0].replace(",", ""))
            return False
        return True

    with Rig(own_kafka.address, own_redis, namespace, {"kafka_timeout": 2}) as rig:
        beliefs = rig.beliefs
        rig.define({"ctr": {"kind": "coin"}})
        beliefs.observe("ctr", success=True)
        beliefs.flush()
        own_kafka.kill()

        tracemalloc.start()
        while sent < 200_000:  # 200 MB
            sent += attempt(beliefs.observe, "ctr", random.randbytes(500).hex(), success=False)
        attempt(beliefs.flush)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert reported == sent
        assert peak < 120e6

        own_kafka.start()
        rig.start_worker().wait_for_log("counting from")
        beliefs.observe("ctr", success=True)
        beliefs.flush(wait=True)
        rig.workload.count("ctr", "default", "success", 2)
        rig.assert_exact()
