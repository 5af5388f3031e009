"""Whatever bytes a fetch brings, reading them raises nothing and takes bounded memory."""

import random
import tracemalloc

import pytest

from streamer.errors import Unavailable
from streamer.kafka import careful_parser
from streamer.kafka.batches import MAX_VALUE_BYTES, Batch, end_of
from streamer.kafka.cluster import Partition
from tests.support.kafka_bytes import CODECS, batch, batch_of, old_record, record

LOG_APPEND_TIME = 0x08
LATIN_1 = [(b"cl\xe9", b"1")]


def slices(data, start=0):
    return Batch(Partition("t", "", 0), start, end_of(data, start), data, ()).slices(start)


def read(data, start=0):
    """The records, and the offset and reason of each refusal."""
    pieces = list(slices(data, start))
    records = [(r.offset, r.timestamp, r.value) for piece in pieces for r in piece.records]
    assert [value for piece in pieces for value in piece.values] == [v for _, _, v in records]
    return records, [(r.offset, r.error.reason) for piece in pieces for r in piece.refusals]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("way", ["ordinary", "odd header", "large"])
def test_every_way_of_reading_gives_the_same_records(codec, way):
    rng = random.Random(codec)
    values = [rng.choice([None, b"", b"x" * 70, b"y" * 3_000]) for _ in range(1_200)]
    values[7] = b"z" * (3 << 20 if way == "large" else 1)
    headers = LATIN_1 if way == "odd header" else [(b"trace", None)]
    spelled = [record(n, value, -n, b"key", headers) for n, value in enumerate(values)]
    data = batch(spelled, codec, first=50, timestamp=9_000)
    data += batch(spelled[:2], codec, first=2_000, timestamp=7, attributes=LOG_APPEND_TIME)

    expected = [(50 + n, 9_000 - n, value) for n, value in enumerate(values)]
    expected += [(2_000, 7, values[0]), (2_001, 7, values[1])]
    assert read(data + data[:100]) == (expected, [])
    assert read(data, 1_100) == (expected[1_050:], [])


@pytest.mark.parametrize("first", [-(2**63), -1, 0, 2**63 - 1])
@pytest.mark.parametrize("delay", [-(2**63), -1, 1, 2**63 - 1])
def test_a_timestamp_wraps_round_in_every_way_of_reading(first, delay):
    ordinary, odd = (
        read(batch([record(0, b"a", delay, None, headers)], timestamp=first))
        for headers in ((), LATIN_1)
    )
    assert ordinary == odd and -(2**63) <= odd[0][0][1] < 2**63


@pytest.mark.parametrize("codec", ["gzip", "xerial"])
def test_the_formats_from_before_kafka_0_11(codec):
    absolute = b"".join(old_record(n, b"%d" % n, 0) for n in (2, 3))
    relative = b"".join(old_record(n, b"%d" % (n + 4), 1, 70 + n) for n in (0, 1))
    data = old_record(0, b"0", 0) + old_record(1, None, 1, 60)
    data += old_record(3, absolute, 0, codec=codec) + old_record(5, relative, 1, codec=codec)
    expected = [(0, -1, b"0"), (1, 60, None), (2, -1, b"2"), (3, -1, b"3")]
    expected += [(4, 70, b"4"), (5, 71, b"5")]
    assert read(data) == (expected, [])
    assert read(data, 3) == (expected[3:], [])


@pytest.mark.parametrize("codec", ["gzip", "xerial", "lz4", "zstd"])
def test_a_record_past_the_limit_costs_only_itself(codec):
    huge = b"x" * (3 * MAX_VALUE_BYTES)
    spelled = [record(0, b"a"), record(1, huge), record(2, b"b", key=huge), record(3, b"c")]
    data = batch(spelled, codec)
    assert read(data) == ([(0, 0, b"a"), (3, 0, b"c")], [(1, "limit"), (2, "limit")])


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_is_never_unpacked_whole_nor_past_its_limit(codec, monkeypatch):
    monkeypatch.setattr(careful_parser, "MAX_BATCH_BYTES", 40 << 20)
    data = batch_of([b"x" * 100_000] * 500, codec=codec)
    tracemalloc.start()
    try:
        sizes = [(len(piece.records), piece.refusals) for piece in slices(data)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 << 20
    assert 400 <= sum(n for n, _ in sizes) <= 419
    assert [(r.offset, r.error.reason) for _, some in sizes for r in some] == [(499, "limit")]


def test_a_wrong_checksum_is_fetched_again_and_not_passed_over():
    for data in (batch_of([b"abc"]), old_record(0, b"abc", 1)):
        with pytest.raises(Unavailable, match="corrupt"):
            read(data.replace(b"abc", b"abd"))


@pytest.mark.parametrize("codec", CODECS)
def test_damage_never_raises_and_never_reaches_the_next_batch(codec):
    rng = random.Random(codec)

    def spoil(data):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 1, 2, 9, 999])
        return (
            data[:at] + rng.choice([b"", b"\xff" * 9, rng.randbytes(size % 7)]) + data[at + size :]
        )

    reasons = set()
    for _ in range(2_000):
        spelled = [record(n, b"value", n, b"k", [(b"h", b"v")]) for n in range(4)]
        match rng.randrange(4):
            case 0:
                data = batch(spelled, codec, spoil=spoil)
            case 1:
                data = batch([spoil(each) for each in spelled], codec)
            case 2:
                data = batch(spelled, codec, attributes=rng.getrandbits(7))
            case _:
                inner = spoil(b"".join(old_record(n, b"value", 1) for n in range(4)))
                data = old_record(3, inner, 1, codec=codec)
        records, refusals = read(data + batch_of([b"next"], first=4))
        assert records[-1] == (4, 0, b"next")
        assert all(offset == 3 for offset, _ in refusals)
        reasons |= {reason for _, reason in refusals}
    assert "unreadable" in reasons
