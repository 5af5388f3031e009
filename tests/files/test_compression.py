"""A compressed file gives all of its rows or an error, never some of them."""

import bz2
import gzip
import io
import lzma
import tarfile
from contextlib import ExitStack

import pytest
import zstandard

from streamer import BadObservation, BadRequest, StreamerError
from streamer.formats import unpacking
from tests.files.test_files import CLEAN, COUNTS, LINES, MAPPING, zipped
from tests.support.feeding import counts
from tests.support.reading import column, damaged

CODECS = {
    "gzip": gzip.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
}
DATA = CLEAN.encode()
SKIPPABLE = b"\x50\x2a\x4d\x18\x04\0\0\0size"  # pzstd puts one before each frame
each_codec = pytest.mark.parametrize("pack", CODECS.values(), ids=CODECS)


@each_codec
@pytest.mark.parametrize("piece", [1, 1 << 17])
@pytest.mark.parametrize("data", [DATA, LINES.encode()], ids=["csv", "json"])
def test_several_streams_are_one_file(beliefs, file, monkeypatch, pack, piece, data):
    monkeypatch.setattr("streamer.formats.compression.PIECE", piece)
    packed = pack(data[:18]) + pack(b"") + b"\0" * 8 + pack(data[18:]) + b"\0" * 4
    beliefs.feed(file(packed, "data"), **MAPPING)
    assert counts(beliefs) == COUNTS


@each_codec
def test_a_long_file(beliefs, file, pack):
    rows = b"".join(b"%d,%d\n" % (n * 7919 % 100_003, n % 2) for n in range(30_000))
    packed = pack(b"n,odd\n" + rows) + pack(rows)
    assert column(beliefs, file(packed), "odd") == {"0": 30_000, "1": 30_000}


@pytest.mark.parametrize(
    "packed",
    [
        b"".join(SKIPPABLE + CODECS["zstd"](part) for part in (DATA[:9], DATA[9:])),
        gzip.compress(zipped({"a.csv": CLEAN})),
        zipped({"a.csv.bz2": bz2.compress(DATA)}),
        *(pack(DATA) for pack in CODECS.values()),
    ],
    ids=["pzstd", "zip in gzip", "bzip2 in zip", *CODECS],
)
def test_from_a_pipe(beliefs, pipe, packed):
    beliefs.feed(pipe(packed), **MAPPING)
    assert counts(beliefs) == COUNTS


@each_codec
def test_bytes_that_come_one_at_a_time_are_recognised(pack):
    trickle = unpacking._reader(bytes([byte]) for byte in pack(DATA))
    with ExitStack() as stack:
        assert unpacking._unpacked(trickle, "name", stack)[1].read() == DATA


@each_codec
def test_a_file_that_is_cut_anywhere_is_refused(beliefs, file, pack):
    first, second = pack(DATA), pack(b"NA,1,e\n")
    for size in {*range(10, len(first + second))} - {len(first)}:
        with pytest.raises(BadObservation, match="cannot read"):
            beliefs.feed(file((first + second)[:size]), **MAPPING, skip_bad=True)
    assert beliefs.models() == []


@each_codec
def test_damage_never_changes_the_count(beliefs, file, pack):
    refused = 0
    for data in damaged(pack(DATA) + pack(b"NA,1,e\n"), 100):
        try:
            assert column(beliefs, file(data), "city") == {"Köln": 2, "NA": 3}
        except StreamerError:
            refused += 1
    assert refused > 50


def test_text_that_starts_like_a_compressed_file(beliefs, file):
    assert column(beliefs, file("BZh9,PAR1\n1,2\n"), "BZh9") == {"1": 1}
    assert column(beliefs, file("PAR1,BZh9\n1,2\n"), "PAR1") == {"1": 1}


def test_what_is_not_read_is_named(beliefs, file, monkeypatch):
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        archive.add(file(CLEAN), "a.csv")
    monkeypatch.setattr(unpacking, "MAX_COPY", 20)
    for data, cause in [
        (tar.getvalue(), "tar archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "xls workbook, or has a password"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(DATA)))), "more than 3 times"),
        (gzip.compress(zipped({"a.csv": CLEAN})), "past 8 GiB"),
    ]:
        with pytest.raises(BadRequest, match=cause):
            beliefs.feed(file(data), **MAPPING)
