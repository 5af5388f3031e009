"""What an operator sees of a worker."""

import json
import sys
from pathlib import Path

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions
from prometheus_client.parser import text_string_to_metric_families

from scripts.servers import free_port
from tests.faults.probes import ask, finished, get
from tests.support import wait_for


def listening(pid):
    """The addresses, as the kernel spells them, on which a process takes connections."""
    process = Path("/proc", str(pid))
    held = {file.resolve().name for file in (process / "fd").iterdir()}
    tables = [table.read_text() for table in (process / "net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_listens_only_if_given_a_port_and_then_on_loopback(rig):
    port = free_port()
    closed, monitored = rig.start_worker(), rig.start_worker("--port", port)
    rig.wait_until_shared_by(closed, monitored)
    assert listening(closed.pid) == []
    assert listening(monitored.pid) == [f"0100007F:{port:04X}"]

    status, said = finished(rig.start_worker("--port", port))
    assert status == 1 and f"cannot listen on 127.0.0.1:{port}" in said


def test_status_metrics_logs_and_group_offsets_agree_with_the_workload(rig):
    rig.send()
    waiting = rig.beliefs.status()
    assert waiting.lag == sum(p.end for p in waiting.partitions) > 0 and not waiting.workers

    port = free_port()
    worker = rig.start_worker("--port", port, "--json-logs")
    rig.assert_exact()
    wait_for(lambda: rig.beliefs.status().rate > 0)
    ends = {(p.topic, p.partition): p.end for p in rig.beliefs.status().partitions}
    assert sum(ends.values()) == waiting.lag
    ask(rig, "q", ask="models")
    letters = rig.workload.dead_letters.total()

    status = json.loads(finished(rig.run("status", "--json"))[1])
    assert (status["lag"], status["dead_letters"], len(status["workers"])) == (0, letters, 1)
    assert {(p["topic"], p["partition"]): p["offset"] for p in status["partitions"]} == ends
    assert "1 worker" in finished(rig.run("status"))[1]

    families = text_string_to_metric_families(get(port, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    metrics = {s.name.removeprefix("streamer_worker_"): s.value for s in samples}
    assert metrics["records_total"] == sum(ends.values())
    assert (metrics["dead_letters_total"], metrics["answers_total"]) == (letters, 1)
    assert [s.value for s in samples if s.name == "streamer_worker_lag"] == [0] * len(ends)
    assert [get(port, path)[0] for path in ("/healthz", "/readyz", "/table")] == [200, 200, 404]

    def group_offsets():
        asked = rig.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(rig.namespace)])
        return {
            (p.topic, p.partition): p.offset for p in asked[rig.namespace].result().topic_partitions
        }

    wait_for(lambda: ends.items() <= group_offsets().items())

    assert worker.stop() == 0
    lines = [json.loads(line) for line in worker.logs.splitlines()]
    assert [(line["level"], line["message"].split()[0]) for line in lines] == [
        ("info", "counting"),
        ("info", "stopping"),
    ]
