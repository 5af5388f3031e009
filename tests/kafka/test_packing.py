import json

import pytest

from streamer import BadObservation, Observation
from streamer.kafka.cluster import Topics
from streamer.kafka.packing import MAX_RECORD_BYTES, pack

WIDE = {f"{n:01000}": 1 for n in range(2_000)}


def test_records_stay_under_the_limit_and_lose_nothing():
    observations = [Observation("m", f"{n:01000}", category=n) for n in range(3_000)]
    records = list(pack([*observations, Observation("m", counts=WIDE)], Topics.of("t")))
    items = [item for record in records for item in json.loads(record.value)]
    assert max(len(record.value) for record in records) <= MAX_RECORD_BYTES
    assert [item["category"] for item in items[:3_000]] == list(range(3_000))
    assert sorted(name for item in items[3_000:] for name in item["counts"]) == list(WIDE)


def test_one_that_cannot_be_split_takes_no_neighbour_with_it():
    small, sent = Observation("m", category="a"), []
    with pytest.raises(BadObservation, match="must fit one Kafka record"):
        for record in pack([small, Observation("m", counts=WIDE, id=1), small], Topics.of("t")):
            sent.append(record.observations)
    assert sum(sent) == 2
