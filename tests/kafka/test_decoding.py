"""Batches, in Kafka's own bytes, into tallies: every way through must give the same counts."""

import json
import random
import struct
from collections import Counter

import pytest
from kafka.record.default_records import DefaultRecordBatchBuilder

from streamer.core.models import Catalog, Entry, Model
from streamer.counting.tally import Tally
from streamer.kafka.batches import Batch, end_of
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane
from streamer.store.changes import Progress
from streamer.worker.decoding import add_batch

PARTITION = Partition("t", "id", 0)
NOW = 1_700_000_000
MODELS = [Model("m", "coin"), Model("timed", "coin", step=60, keep=6_000)]


def as_kafka_sends(values, size):
    data = b""
    for base in range(0, len(values), size):
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
        for delta, value in enumerate(values[base : base + size]):
            builder.append(delta, NOW * 1000 - (base + delta) * 100, None, value, [])
        data += struct.pack(">q", base) + bytes(builder.build())[8:]
    return data


def flip(key, success=True, model="m", **more):
    return json.dumps({"model": model, "key": key, "success": success, **more}).encode()


ODD_ONES = {
    "none": (flip("odd"), {("m", "odd"): 1}, 0),
    "respelled": (flip(0, "1"), {("m", "0"): 1}, 0),
    "tombstone": (None, {}, 0),
    "empty": (b"", {}, 1),
    "junk": (b"junk", {}, 1),
    "invalid": (flip("0", 7), {}, 1),
    "future": (flip("0", time=NOW * 2), {}, 1),
    "array": (b"[%s,1,%s]" % (flip("0"), flip("0")), {("m", "0"): 2}, 1),
    "new model": (flip("0", model="new"), {("new", "0"): 1}, 0),
    "history": (flip("0", model="timed"), {("timed", "0"): 1}, 0),
}


@pytest.mark.parametrize("odd", ODD_ONES)
@pytest.mark.parametrize(("keys", "group"), [(3, 3_000), (40, 7), (10**9, 500)])
def test_any_mix_counts_exactly_from_any_offset(odd, keys, group):
    rng = random.Random(odd)
    names = [str(rng.randrange(keys)) for _ in range(5_000)]
    values = [flip(name) for name in names]
    value, adds, letters = ODD_ONES[odd]
    start, places = rng.randrange(50), [100, 4_500]
    for place in places:
        values[place] = value
    expected = Counter(("m", n) for i, n in enumerate(names) if i >= start and i not in places)
    expected.update({cell: 2 * n for cell, n in adds.items()})

    data = as_kafka_sends(values, group) + as_kafka_sends([b"cut short"], 1)[:-3]
    batch = Batch(PARTITION, 0, end_of(data, 0), data, ())
    tally = Tally(Catalog("", {m.name: Entry(m.name, m, 1) for m in MODELS}), NOW)
    progress = Progress()
    records = sum(add_batch(tally, progress, batch, [Lane("lane", None, start, start)]))

    added = tally.increments(lambda _, ids: [])
    counted = {(i.model.name, key): n for i in added for (key, _), n in i.lifetime.items()}
    assert counted == expected
    assert (records, progress.offsets) == (5_000 - start, {"lane": (start, 5_000)})
    assert tally.accepted == expected.total()
    assert [letter.offset for letter in progress.letters] == places * letters
    if odd == "history":
        (timed,) = (each for each in added if each.model.step)
        assert set(timed.steps) == {(NOW - 10) // 60, (NOW - 450) // 60}
