"""What a worker says of itself stays true while Kafka holds it back."""

import time

from prometheus_client.parser import text_string_to_metric_families

from scripts.servers import free_port
from tests.faults.probes import get
from tests.faults.rig import Rig
from tests.faults.workload import BAD_RECORDS, Record
from tests.support import wait_for
from tests.support.kafka_bytes import limit_fetches
from tests.support.serving import serving

FLIP = b'{"model": "ctr", "success": true}'


def lag_metric(port):
    families = text_string_to_metric_families(get(port, "/metrics")[1] or "")
    return sum(s.value for f in families for s in f.samples if s.name == "streamer_worker_lag")


def stays_healthy(port, seconds):
    until = time.monotonic() + seconds
    wait_for(lambda: get(port, "/healthz")[0] != 200 or time.monotonic() > until)
    return get(port, "/healthz")[0] == 200


def test_an_open_transaction_is_lag_but_no_stall(bare):
    topic, port = bare.workload.coins, free_port()
    bare.create_topic(topic, 1)
    bare.start_worker("--port", port, "--stall-after", 1)
    holder = bare.producer(transactional_id=bare.namespace)
    holder.init_transactions()
    holder.begin_transaction()
    bare.produce([Record(topic, FLIP)], holder)
    bare.produce([Record(topic, FLIP)] * 100)

    wait_for(lambda: lag_metric(port) == bare.lag() == 101)
    assert stays_healthy(port, 1.5)
    holder.commit_transaction()
    wait_for(lambda: lag_metric(port) == bare.lag() == 0)


def test_a_quota_is_no_stall_and_a_dead_broker_is_logged_once(own_kafka, own_redis, namespace):
    with Rig(own_kafka.address, own_redis, namespace) as rig:
        topic, port = rig.workload.coins, free_port()
        rig.create_topic(topic, 6)
        worker = rig.start_worker("--port", port, "--stall-after", 1)
        rig.wait_until_shared_by(worker)
        limit_fetches(own_kafka.address, "streamer", 100_000)
        rig.produce([Record(topic, FLIP + b" " * 100_000)] * 40)
        worker.wait_for_log("a quota in Kafka slows")
        wait_for(lambda: lag_metric(port) > 0)
        assert stays_healthy(port, 2)

        own_kafka.kill()
        worker.wait_for_log("trying again until it works")
        time.sleep(4)  # a repeat can only be seen not to come
        warnings = [line.split(maxsplit=2)[2] for line in worker.logs.splitlines()[1:]]
        assert len(warnings) <= 3 and "Traceback" not in worker.logs, warnings
        assert "working again" not in warnings


def test_every_reason_has_a_series_before_its_first_dead_letter(bare):
    with serving(bare.beliefs) as api:
        families = text_string_to_metric_families(api.get("/metrics").text)
    (letters,) = [family for family in families if family.name == "streamer_dead_letters"]
    series = {sample.labels["reason"]: sample.value for sample in letters.samples}
    assert series.items() >= {(reason, 0) for _, reason in [*BAD_RECORDS, (0, "data_loss")]}
