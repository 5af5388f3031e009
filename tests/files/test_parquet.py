"""Parquet gives what the same values give in any other format."""

import gzip
import io
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamer import BadObservation, BadRequest, Unavailable
from tests.files.test_feeding import FRAME
from tests.files.test_files import COUNTS, MAPPING, zipped
from tests.support.feeding import counts, steps
from tests.support.reading import column, damaged, survives

TABLE = {"note": list("abcd"), "City": ["Köln", "Köln", "NA", "NA"], "delay": [20.5, 3, 15, None]}
NOON = datetime(2024, 6, 24, 12)


def parquet(columns, **options):
    pq.write_table(pa.table(columns), written := io.BytesIO(), **options)
    return written.getvalue()


@pytest.mark.parametrize("rows", [3, 10_000])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a": data})])
@pytest.mark.parametrize("way", ["file", "pipe"])
def test_however_it_comes(beliefs, request, monkeypatch, way, pack, rows):
    monkeypatch.setattr("streamer.formats.parquet.ROWS", rows)
    path = request.getfixturevalue(way)(pack(parquet(TABLE, row_group_size=2)))
    fed = beliefs.feed(path, **MAPPING)
    assert (counts(beliefs), fed.skipped) == (COUNTS, {'"delay" is missing': 1})


VALUES = [
    (2**63 - 1, pa.int64(), "9223372036854775807"),
    (0.1, pa.float32(), "0.1"),
    (0.5, pa.float16(), "0.5"),
    (True, pa.bool_(), "true"),
    (" a ", pa.large_string(), " a "),
    ("a", pa.dictionary(pa.int8(), pa.string()), "a"),
    ("é".encode(), pa.binary(), "é"),
    (b"\xff\x00", pa.binary(2), "/wA="),
    (Decimal("1.000"), pa.decimal128(9, 3), "1"),
    (Decimal("19.90"), pa.decimal128(9, 2), "19.90"),
    (Decimal(10**37 + 1), pa.decimal128(38), str(10**37 + 1)),
    (date(2024, 6, 24), pa.date32(), "2024-06-24"),
    (NOON, pa.timestamp("ns"), "2024-06-24T12:00:00"),
    (time(1, 2), pa.time64("ns"), "01:02:00"),
    (timedelta(minutes=1.5), pa.duration("ns"), "90"),
    (UUID(int=1).bytes, pa.uuid(), str(UUID(int=1))),
]


@pytest.mark.parametrize(("value", "kind", "text"), VALUES, ids=[str(each[1]) for each in VALUES])
def test_a_value_of_each_type(beliefs, file, value, kind, text):
    path = file(parquet({"x": pa.array([value, None, value], kind)}))
    assert column(beliefs, path, "x") == {text: 2, None: 1}


@pytest.mark.parametrize(
    ("array", "options", "utc_hour"),
    [
        (pa.array([NOON], pa.timestamp("ms")), {}, 10),
        (pa.array([NOON], pa.timestamp("us", "Asia/Tokyo")), {}, 12),
        (pa.array([1719230400_123456789], pa.timestamp("ns", "+05:30")), {}, 12),
        (pa.array([NOON]), {"use_deprecated_int96_timestamps": True}, 10),
        (pa.array([date(2024, 6, 25)]), {}, 22),
    ],
)
def test_only_a_time_without_a_zone_takes_the_flag(beliefs, file, array, options, utc_hour):
    beliefs.define("m", kind="coin", step="1h")
    path = file(parquet({"ok": [True], "at": array}, **options))
    beliefs.feed(path, "m", success="ok", time="at", timezone="Europe/Paris")
    assert list(steps(beliefs)) == [NOON.replace(hour=utc_hour, tzinfo=UTC).timestamp()]


def test_a_data_frame_that_pandas_saved(beliefs, tmp_path):
    FRAME.astype({"Who": "category", "delay": "Int64"}).to_parquet(tmp_path / "a")
    mapping = {"key": "who", "success": "delay >= 15", "time": "at", "dry_run": True}
    assert beliefs.feed(tmp_path / "a", "m", **mapping) == beliefs.feed(FRAME, "m", **mapping)


NESTED = {
    "request": [{"url": {"path": "/a"}, "items": [{"sku": 1}, {"sku": 2}]}, {"items": []}, None],
    "http.status": [200, 200, 500],
    "tags": pa.array([[("env", "prod")], [], None], pa.map_(pa.string(), pa.string())),
}


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("Request.url.path", {"/a": 1, None: 2}),
        ("request.items.1.sku", {"2": 1, None: 2}),
        ("http.status", {"200": 2, "500": 1}),
        ("tags.env", {"prod": 1, None: 2}),
    ],
)
def test_paths(beliefs, file, field, expected):
    assert column(beliefs, file(parquet(NESTED)), field) == expected


def test_a_struct_is_there_or_missing(beliefs, file):
    fed = beliefs.feed(file(parquet(NESTED)), "m", category="request", skip_bad=True)
    assert (fed.bad, fed.skipped) == (2, {'"request" is missing': 1})


def test_values_deep_in_a_list_are_read_like_the_others(beliefs, file):
    item = pa.struct({"at": pa.timestamp("ns"), "p": pa.map_(pa.string(), pa.float32())})
    spans = pa.array([[{"at": 1719230400_000000001, "p": [("a", 0.1)]}]], pa.list_(item))
    path = file(parquet({"spans": spans}))
    assert column(beliefs, path, "spans.0.at") == {"2024-06-24T12:00:00": 1}
    assert column(beliefs, path, "spans.0.p.a") == {"0.1": 1}


def test_a_mistaken_mapping(beliefs, file):
    with pytest.raises(
        BadRequest, match=r'no column "request.url.pth"; did you mean "request.url.p'
    ):
        column(beliefs, file(parquet(NESTED)), "request.url.pth")
    with pytest.raises(BadRequest, match="is a Parquet file; say what to count"):
        beliefs.feed(file(parquet(NESTED)))


@pytest.mark.parametrize("kind", [pa.timestamp("us"), pa.duration("s")], ids=str)
def test_an_odd_value_is_one_bad_row(beliefs, file, kind):
    odd = pa.array([0, 2**62, 0], kind)
    with pytest.raises(BadObservation, match='row 2: "x" '):
        column(beliefs, file(parquet({"x": odd})), "x")
    assert list(column(beliefs, file(parquet({"x": odd})), "x", skip_bad=True).values()) == [2]


def test_only_the_needed_columns_are_read(beliefs, file):
    rows = [{"good": "a", "spoiled": "SPOILED"}]
    options = {"compression": None, "write_page_checksum": True, "write_statistics": False}
    path = file(parquet({"s": rows}, **options).replace(b"SPOILED", b"spoiled"))
    assert column(beliefs, path, "s.good") == {"a": 1}
    with pytest.raises(BadObservation, match=r"cannot read .*checksum"):
        column(beliefs, path, "s.spoiled")


def test_no_rows_and_a_cut_file(beliefs, file):
    assert column(beliefs, file(parquet({"x": pa.array([], pa.int8())})), "x") == {}
    with pytest.raises(BadObservation, match="cannot read"):
        beliefs.feed(file(parquet(TABLE)[:-1]), **MAPPING)


def test_without_pyarrow(beliefs, file, monkeypatch):
    path = file(parquet(TABLE))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(Unavailable, match=r"pip install 'streamer\[parquet\]'"):
        beliefs.feed(path, **MAPPING)


def test_damage_gives_counts_or_an_error_of_ours(beliefs, file):
    sample = parquet({**NESTED, "at": [NOON] * 3}, compression=None, store_schema=False)
    mapping = {"key": ["request.items.0.sku", "tags.env"], "category": "request.url.path"}
    survives(beliefs, file, damaged(sample, 300), **mapping, time="at")
