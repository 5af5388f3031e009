"""Our own part of the benchmark, small. It checks every count itself, and raises if one is off."""

import json
from collections import Counter

import pytest

from benchmarks import ours
from benchmarks.__main__ import run
from benchmarks.backlog import Backlog, load, with_kafka_python
from benchmarks.measure import Run
from benchmarks.sections import Bench
from benchmarks.targets import show_targets
from benchmarks.workloads import MAIN, Miscounted, check, expected, records


def test_a_backlog_from_plain_kafka_python_is_counted_and_reported(kafka, namespace, capsys):
    bench = Bench(kafka.address, 10_000, 1, namespace, with_kafka_python)
    assert run(bench, ["ours", "in-memory", "history", "latency"])
    said = capsys.readouterr().out
    assert "| streamer | 10,000 |" in said
    assert "| Against Bytewax, stateful | 2× | not run |" in said
    assert bench.runs["history"][0].key_steps == len({key for key, _ in expected(MAIN, 4_000)})
    assert len(bench.p99s) == 1


def test_a_run_with_one_wrong_record_gives_no_figure(kafka, namespace):
    def with_one_flipped(address, topic, chunks):
        [(keys, values)] = chunks
        index = next(i for i, value in enumerate(values) if b"true" in value)
        values[index] = values[index].replace(b"true", b"false")
        with_kafka_python(address, topic, [(keys, values)])

    backlog = load(Backlog(kafka.address, namespace, MAIN, 100), with_one_flipped)
    with pytest.raises(Miscounted, match="1 too many and 1 too few"):
        ours.drain(backlog)


def test_a_short_workload_is_a_prefix_and_comes_to_the_expected_counts():
    [(keys, values)], [(_, longer)] = records(MAIN, 1_000), records(MAIN, 2_000)
    assert longer[:1_000] == values
    flips = [json.loads(value) for value in values]
    assert [flip["key"].encode() for flip in flips] == keys
    counts = Counter((f["key"], "success" if f["success"] else "failure") for f in flips)
    check("json", counts, expected(MAIN, 1_000))


def test_a_target_is_judged_on_medians_against_the_peer_at_its_fastest(capsys):
    seconds = {
        "ours": [1, 2, 9],
        "bytewax": [4],
        "kafka-streams": [3],
        "kafka-streams-threads": [1],
    }
    runs = {name: [Run(100, s, s, keys=1) for s in each] for name, each in seconds.items()}
    show_targets(Bench("", 100, 3, runs=runs))
    said = capsys.readouterr().out
    assert "| 2× | 2.00× | met |" in said
    assert "| 1× | 0.50× | **missed** |" in said
