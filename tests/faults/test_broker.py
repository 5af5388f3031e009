"""The broker is late, restarts and crashes, under workers and under the publisher."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress

import pytest

import streamer
from scripts.servers import Kafka, free_port
from tests.faults.probes import ask, finished
from tests.faults.rig import Rig
from tests.support import needed, wait_for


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


def test_the_publisher_without_a_broker(own_kafka, own_redis, namespace):
    """One that is patient makes its caller wait, and one that is not reports every failure."""
    key, taken, reported = "k" * 1_000, 0, []

    def flood():
        nonlocal taken
        while taken < 80_000:
            rig.beliefs.observe("ctr", key, success=False)
            taken += 1
        rig.beliefs.flush()

    def is_held_up():
        before = taken
        return before and wait([flooding], timeout=1) and taken == before

    with (
        ThreadPoolExecutor(1) as thread,
        Rig(own_kafka.address, own_redis, namespace, {"kafka_timeout": 120}) as rig,
        streamer.connect(**rig.settings | {"kafka_timeout": 2}) as hasty,
    ):
        for beliefs in (rig.beliefs, hasty):
            beliefs.observe("ctr", success=True)
            beliefs.flush()
        own_kafka.kill()

        flooding = thread.submit(flood)
        for n in (1, 700):  # the first times out on its way, and the others find no broker
            with pytest.raises(streamer.Unavailable, match=own_kafka.address) as failure:
                for _ in range(n):
                    hasty.observe("lost", success=True)
                hasty.flush()
            reported.append(str(failure.value).partition(" may not have been counted")[0])
        assert reported == ["1 observation", "700 observations"]
        wait_for(is_held_up)
        assert taken < 60_000  # 32 MiB on their way, and two batches

        own_kafka.start()
        rig.start_worker()
        flooding.result()
        hasty.observe("ctr", success=True)
        hasty.flush()
        rig.workload.count("ctr", "default", "success", 3)
        rig.workload.count("ctr", key, "failure", taken)
        rig.assert_exact()


def test_a_write_that_kafka_does_not_confirm_says_that_it_may_count(own_kafka, namespace):
    """Of one record, and of a transaction. A frozen broker may act on the request later."""
    flip = streamer.Observation(model="ctr", success=True)
    roll = streamer.Observation(model="die", category="6")

    def freeze():
        os.kill(own_kafka.pid, signal.SIGSTOP)

    def is_told(beliefs, observations):
        """On a busy machine an attempt may time out before its write has left."""
        with suppress(streamer.Unavailable):
            beliefs.write([observations])
            try:
                with pytest.raises(streamer.Unavailable, match=own_kafka.address) as failure:
                    beliefs.write([observations], committing=freeze)
            finally:
                os.kill(own_kafka.pid, signal.SIGCONT)
            return "may still count" in str(failure.value)

    with streamer.connect(kafka=own_kafka.address, namespace=namespace, kafka_timeout=3) as beliefs:
        wait_for(lambda: is_told(beliefs, [flip]), what="the doubt about a record")
        wait_for(lambda: is_told(beliefs, [flip, roll]), what="the doubt about a transaction")
