"""Our own part of the benchmark, small. It checks every count itself, and raises if one is off."""

import json
from collections import Counter
from datetime import datetime

import pytest

from benchmarks import ours
from benchmarks.__main__ import run
from benchmarks.access_log import REALISTIC
from benchmarks.backlog import Backlog, load, partitions, with_kafka_python
from benchmarks.measure import Run
from benchmarks.own_format import REPEATING
from benchmarks.sections import Bench
from benchmarks.targets import show_targets
from benchmarks.workloads import Miscounted, check, expected


def test_a_backlog_from_plain_kafka_python_is_counted_and_reported(kafka, namespace, capsys):
    bench = Bench(kafka.address, 6_000, 1, namespace, with_kafka_python)
    assert run(bench, ["five", "bad", "amounts", "experiment", "feed", "in-memory", "latency"])
    said = capsys.readouterr().out
    assert "| streamer, five models | 6,000 |" in said
    assert "| The same, beside Bytewax | 3× | not run |" in said
    assert len(bench.p99s) == 1
    assert len(partitions(bench.backlog(REALISTIC))) == 6


def test_a_run_with_one_wrong_record_gives_no_figure(kafka, namespace):
    def with_one_flipped(backlog, chunks):
        [(keys, values)] = chunks
        index = next(i for i, value in enumerate(values) if b"true" in value)
        values[index] = values[index].replace(b"true", b"false")
        with_kafka_python(backlog, [(keys, values)])

    backlog = load(Backlog(kafka.address, namespace, REPEATING, 100), with_one_flipped)
    with pytest.raises(Miscounted, match="1 too many and 1 too few"):
        ours.drain(backlog)


def test_a_short_workload_is_a_prefix_and_comes_to_the_expected_counts():
    [(keys, values)], [(_, longer)] = REALISTIC.records(1_000), REALISTIC.records(2_000)
    assert longer[:1_000] == values
    assert 400 < sum(map(len, values)) / 1_000 < 440
    events = [json.loads(value) for value in values]
    assert [event["request"]["path"].encode() for event in events] == keys
    assert len({event["event_id"] for event in events}) == 1_000
    counts = Counter(
        (
            event["request"]["path"],
            "success" if event["response"]["status"] >= 500 else "failure",
            int(datetime.fromisoformat(event["time"]).timestamp() // 3_600),
        )
        for event in events
        if event["env"] == "prod"
    )
    check("json", counts, expected(REALISTIC, 1_000)["errors"])


def test_a_target_is_judged_on_medians_against_the_faster_peer(capsys):
    seconds = {"ours": [1, 2, 9], "bytewax": [6], "kafka-streams": [3], "flink": [1]}
    runs = {name: [Run(100, s, s, keys=1) for s in each] for name, each in seconds.items()}
    show_targets(Bench("", 100, 3, runs=runs))
    said = capsys.readouterr().out
    assert "| 3× | 3.00× | met |" in said
    assert "| 1.25× | 0.50× | **missed** |" in said
    del runs["flink"]
    show_targets(Bench("", 100, 3, runs=runs))
    assert "Kafka Streams and Flink | 1.25× | not run |" in capsys.readouterr().out
