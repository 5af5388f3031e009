"""One mapping with every feature, given as flags, keywords, a models file and JSON."""

import json

import pytest

import streamer
from streamer.cli.main import main
from streamer.counting.committing import count_directly
from streamer.counting.tally import Tally
from streamer.files.models_file import read_models_file
from streamer.formats import items
from streamer.kafka.batches import Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane
from streamer.kafka.records import Record, Run
from streamer.kafka.registry import Registry
from streamer.settings import Settings
from streamer.store.changes import Progress
from streamer.worker.decoding import add_slices
from tests.support.feeding import counts, steps
from tests.support.odd_records import NOW
from tests.support.serving import serving

MAPPING = {
    "each": "calls",
    "key": ["const:web", "url"],
    "success": 'status >= 500 or body.error matches "^time"',
    "where": ["../env not in dev, test"],
    "rewrite": [r"url: \d+ -> :id"],
}
RECORDS = [
    {"env": "prod", "calls": [{"url": "a1", "status": 503}, {"url": "a2", "status": 500}]},
    {"env": "dev", "calls": [{"url": "a3", "status": 503}]},
    {"env": "prod", "calls": [{"url": "b", "status": 200, "body": '{"error": "none"}'}]},
]
COUNTS = {"web/a:id": {"success": 2}, "web/b": {"failure": 1}}


@pytest.fixture
def beliefs(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


def from_topic(beliefs, records):
    """Each arrives an hour after the one before. Returns the dead letters."""
    values = [json.dumps(record).encode() for record in records]
    piece = [Record(n, (NOW + (n - 9) * 3_600) * 1000, value) for n, value in enumerate(values)]
    tally, progress = Tally(beliefs.store.catalog(), NOW), Progress()
    lanes = [Lane("", entry, 0, 0) for entry in tally.catalog.entries.values()]
    add_slices(
        tally,
        progress,
        {Partition("t", "", 0): Slice([Run.of(piece)], [], 0)},
        lanes,
        Registry(Settings(), 0),
    )
    count_directly(beliefs.store, tally, None)
    return [(letter.offset, letter.message) for letter in progress.letters]


def test_flags_and_keywords(beliefs, tmp_path, monkeypatch):
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    lists = {name: v if isinstance(v, list) else [v] for name, v in MAPPING.items()}
    flags = [f"--{name}={value}" for name, values in lists.items() for value in values]
    monkeypatch.setenv("STREAMER_STORE", str(tmp_path / "streamer.db"))
    monkeypatch.setattr("sys.argv", ["streamer", "feed", str(path), "--model=flags", *flags])
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    beliefs.feed(RECORDS, "keywords", **MAPPING)
    assert counts(beliefs, "flags") == counts(beliefs, "keywords") == COUNTS


def test_a_topic_for_models_from_a_file_and_from_http(beliefs, tmp_path, monkeypatch):
    settings = "\n".join(f"{name} = {json.dumps(value)}" for name, value in MAPPING.items())
    (path := tmp_path / "models.toml").write_text(
        f"[models.file]\ntopic = 't'\nstep = '1h'\n{settings}\n"
        "[models.plain]\ntopic = 't'\ncategory = 'calls.0.status'\n"
        "[models.urls]\ntopic = 't'\neach = 'calls'\ncategory = 'url'\ncategories = ['a1', 'b']"
    )
    beliefs.define_all(read_models_file(path))
    with serving(beliefs) as api:
        source = {"topic": "t", **MAPPING}
        assert api.put("/v1/models/http", json={"source": source}).json()["source"] == source
        refused = api.put("/v1/models/x", json={"source": source | {"success": 'a matches "("'}})
        assert "not a regular expression" in refused.json()["error"]["message"]

    opened = []
    monkeypatch.setattr(
        "streamer.mapping.rows.items_of", lambda c: opened.append(c) or items.items_of(c)
    )
    unknown = 'which is not one of the categories of "urls"'
    assert from_topic(beliefs, RECORDS) == [
        (0, f'calls[1]: "url" is "a2", {unknown}'),
        (1, f'calls[0]: "url" is "a3", {unknown}'),
    ]
    assert len(opened) == 1
    assert counts(beliefs, "file") == counts(beliefs, "http") == COUNTS
    assert counts(beliefs, "plain") == {"default": {"503": 2, "200": 1}}
    first = (NOW - 9 * 3_600) // 3_600 * 3_600
    assert {at - first: list(keys) for at, keys in steps(beliefs, "file").items()} == {
        0: ["web/a:id"],
        7_200: ["web/b"],
    }
