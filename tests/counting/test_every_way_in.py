"""Any records give the same counts and the same refusals, in any batching and by every way in.

They are held to what they give when each is counted alone, for one model at a time.
"""

import json
import os
import random
import re
import threading
from itertools import count

import pytest

import streamer
from streamer.counting.committing import count_directly
from streamer.counting.tally import Tally
from streamer.files import feeding, inputs
from streamer.kafka.batches import Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane
from streamer.kafka.records import Record, Run
from streamer.kafka.registry import Registry
from streamer.settings import Settings
from streamer.store.changes import Progress
from streamer.worker.decoding import add_slices
from tests.support import odd_records, wait_for
from tests.support.feeding import counts, histograms, steps
from tests.support.kafka_bytes import batch_of, produce
from tests.support.odd_records import MAPPINGS, NOW, OWN_MODELS
from tests.support.serving import serving

SEEDS = range(4)


def mapped_models(topic="log"):
    sources = {
        name: {"time": "at", **mapping, "topic": topic} for name, mapping in MAPPINGS.items()
    }
    return {name: {"source": source, "step": "1h"} for name, source in sources.items()}


@pytest.fixture
def fresh(tmp_path):
    """Gives a new store with these models each time."""
    numbers, opened = count(), []

    def connect(models):
        opened.append(streamer.connect(store=tmp_path / f"{next(numbers)}.db"))
        opened[-1].define_all(models)
        return opened[-1]

    yield connect
    for beliefs in opened:
        beliefs.close()


def everything(beliefs):
    models = beliefs.store.catalog().models.values()
    tables = {m.name: histograms if m.kind == "amount" else steps for m in models}
    return {
        m.name: (m.kind, counts(beliefs, m.name), tables[m.name](beliefs, m.name)) for m in models
    }


def from_topic(beliefs, values, sizes, together=True):
    """Slices of these sizes, in commits of up to 100 slices. Returns the dead letters."""
    records = [Record(offset, NOW * 1000, value) for offset, value in enumerate(values)]
    entries = beliefs.store.catalog().entries.values()
    lanes = [Lane("", entry, 0, 0) for entry in entries if entry.model.source]
    groups = [[lane] for lane in lanes] if lanes and not together else [lanes]
    progress, registry = Progress(), Registry(Settings(), 0)
    while records:
        tally = Tally(beliefs.store.catalog(), NOW)
        for _ in range(sizes() if together else 100):
            size = sizes()
            piece, records = Slice([Run.of(records[:size])], [], 0), records[size:]
            for group in groups:
                readers = group or [Lane("", None, 0, 0)]
                add_slices(tally, progress, {Partition("log", "", 0): piece}, readers, registry)
        count_directly(beliefs.store, tally, None)
    return sorted((d.offset, d.reason, d.message, d.payload) for d in progress.letters)


def from_input(beliefs, data, model=None, **mapping):
    """The position of each bad row, with its reason and message."""
    letters, watcher = [], feeding.Watcher()
    watcher.bad = letters.append
    with inputs.open_input(data, model, mapping) as source:
        feeding.feed(beliefs, source, True, False, watcher)
    found = (re.fullmatch(r"(?:.*?, line|item) (\d+)[,:] (.*)", str(e), re.S) for e in letters)
    return [(int(m[1]) - 1, e.reason, m[2]) for m, e in zip(found, letters, strict=True)]


def through_a_pipe(path, rng):
    pipe = path.with_suffix(".pipe")
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)

    def write(data=path.read_bytes()):  # noqa: B008
        with pipe.open("wb", buffering=0) as out:
            for start in range(0, len(data), size := rng.randrange(100, 5_000)):
                out.write(data[start : start + size])

    threading.Thread(target=write, daemon=True).start()
    return pipe


def alike(letters):
    """A file's message for bytes that are not UTF-8 is about its encoding."""
    return sorted((at, why, "" if why == "not_utf8" else says) for at, why, says, *_ in letters)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_mapped", [False, True], ids=["own", "mapped"])
def test_topics_files_and_pipes(fresh, tmp_path, monkeypatch, seed, is_mapped):
    rng = random.Random(seed)
    models = mapped_models() if is_mapped else OWN_MODELS
    values = odd_records.records(rng, odd_records.logged if is_mapped else odd_records.own, 300)
    letters = from_topic(alone := fresh(models), values, lambda: 1, together=False)
    expected = everything(alone)
    assert len({reason for _, reason, *_ in letters}) > 3
    assert sum(bool(rows) for _, rows, _ in expected.values()) >= len(models)

    monkeypatch.setattr("streamer.formats.json_documents._ROWS", rng.choice([2, 2_000]))
    for most in (5, 40, 1_000):
        found = from_topic(batched := fresh(models), values, lambda: rng.randint(1, most))  # noqa: B023
        assert (set(found) ^ set(letters), found) == (set(), letters)
        assert everything(batched) == expected

    (path := tmp_path / "records").write_bytes(b"\n".join(values))
    monkeypatch.setattr("streamer.formats.text.PIECE", rng.choice([300, 10_000]))
    feeds = [{"model": m, "time": "at", **MAPPINGS[m]} for m in MAPPINGS] if is_mapped else [{}]
    for data in (lambda: path, lambda: through_a_pipe(path, rng)):
        fed = fresh(models)
        assert alike(f for feed in feeds for f in from_input(fed, data(), **feed)) == alike(letters)
        assert everything(fed) == expected


def single_objects(values):
    """Those that Python's data and a request of their own can stand for."""
    texts = (value.decode(errors="replace") for value in values if value not in odd_records.BROKEN)
    return [text.encode() for text in texts if text[0] == "{" and "\\ud83d" not in text]


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_pythons_data_and_http(fresh, seed):
    rng = random.Random(seed)
    values = single_objects(odd_records.records(rng, odd_records.own, 300))
    letters = alike(from_topic(alone := fresh(OWN_MODELS), values, lambda: 1))
    assert alike(from_input(fed := fresh(OWN_MODELS), map(json.loads, values))) == letters
    assert everything(fed) == everything(alone)

    bad = {at: says for at, _, says in letters}
    with serving(served := fresh(OWN_MODELS)) as api:
        good = b"\n".join(value for at, value in enumerate(values) if at not in bad)
        assert api.post("/v1/observations", content=good).status_code == 200
        for at, says in bad.items():
            refused = api.post("/v1/observations", content=values[at])
            assert refused.json()["error"]["message"] == f"the body: {says}"
    assert everything(served) == everything(alone)

    values = single_objects(odd_records.records(rng, odd_records.logged, 300))
    letters = alike(from_topic(alone := fresh(mapped_models()), values, lambda: 1))
    fed, found = fresh(mapped_models()), []
    for model, mapping in MAPPINGS.items():
        found += from_input(fed, map(json.loads, values), model, **{"time": "at"} | mapping)
    assert (alike(found), everything(fed)) == (letters, everything(alone))


def test_a_worker(fresh, spawn, stack_env, kafka, redis_server, namespace):
    rng, topic = random.Random(0), f"{namespace}-log"
    own, logged = (odd_records.records(rng, m, 600) for m in (odd_records.own, odd_records.logged))
    letters = from_topic(ours := fresh(OWN_MODELS), own, lambda: 1)
    letters += from_topic(theirs := fresh(mapped_models()), logged, lambda: 1, together=False)

    settings = {"kafka": kafka.address, "store": redis_server.url, "namespace": namespace}
    with streamer.connect(**settings) as beliefs:
        beliefs.define_all(OWN_MODELS | mapped_models(topic))
        beliefs._writer.cluster.ensure([topic, f"{namespace}.coins"])
        for name, values in [(f"{namespace}.coins", own), (topic, logged)]:
            for at in range(0, len(values), 70):
                data = batch_of(values[at : at + 70], codec="lz4", timestamp=NOW * 1000)
                wait_for(lambda: produce(kafka.address, name, data) == 0)  # noqa: B023
        spawn("worker", env=stack_env)
        wait_for(lambda: beliefs.status().lag == 0, 60)
        assert everything(beliefs) == everything(ours) | everything(theirs)
        found = beliefs.dead_letters(limit=10_000).dead_letters
    assert sorted((d.offset, d.reason, d.message, d.payload) for d in found) == sorted(letters)
