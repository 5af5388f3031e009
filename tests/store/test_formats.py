"""What a store holds, and which it refuses. tests/release/ opens those that releases wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
import redis

import streamer
from scripts.servers import Redis
from streamer import Conflict, Unavailable
from streamer.store.formats import FORMAT
from tests.support import needed


@pytest.fixture
def raw(redis_server):
    with redis.from_url(redis_server.url, decode_responses=True) as client:
        yield client


def test_redis_holds_only_hashes_under_the_tag_and_frees_them(raw, redis_server, namespace):
    def names():
        return {name.split("}:")[1] for name in raw.scan_iter(f"*{namespace}*", count=10_000)}

    with streamer.connect(store=redis_server.url, namespace=namespace) as beliefs:
        beliefs.define("m", kind="category", step="1h", keep="1h")
        for hour in range(3):
            beliefs.observe("m", f"k{hour}", category="a", time=hour * 3600, id=hour)
            beliefs.flush()
        assert {raw.type(f"{{{namespace}}}:{name}") for name in names()} == {"hash"}
        steps = {name for name in names() if ":step:" in name}
        assert steps == {"model:m:0:step:2:keys", "model:m:0:step:2:row:k2"}
        beliefs.delete("m")
        assert names() == {"meta", "models"}


def test_a_redis_that_evicts_only_keys_with_a_ttl_fills_up_and_loses_nothing():
    with (
        needed(),
        Redis("--maxmemory-policy", "volatile-lru") as server,
        redis.from_url(server.url) as admin,
        streamer.connect(store=server.url) as beliefs,
    ):
        beliefs.define("m", kind="category", step="1h")
        beliefs.observe("m", "a", counts={str(n): 1 for n in range(1100)}, id="once")
        beliefs.flush()
        ours = set(admin.keys())
        admin.set("someone else's", "x", ex=3600)
        admin.config_set("maxmemory", 1)
        with pytest.raises(Unavailable, match="is full"):
            beliefs.write([[streamer.Observation("m", category="0")]])
        admin.config_set("maxmemory", 0)
        assert set(admin.keys()) == ours
        assert beliefs.belief("m", "a").observations == 1100


def test_a_newer_format_is_refused(store_url, namespace, request):
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        beliefs.observe("m", success=True)
    if store_url.startswith("redis"):
        request.getfixturevalue("raw").hset(f"{{{namespace}}}:meta", "format", FORMAT + 1)
    else:
        with closing(sqlite3.connect(store_url)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        for use in (beliefs.belief, beliefs.delete, lambda m: beliefs.observe(m, success=True)):
            with pytest.raises(Conflict, match=rf"format {FORMAT + 1}.*upgrade streamer"):
                use("m")


def test_another_file_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    (tmp_path / "notes.txt").write_text("not a database, and long enough to show it" * 9)
    for name, error in [("other.db", Conflict), ("notes.txt", Unavailable)]:
        before = (tmp_path / name).read_bytes()
        with streamer.connect(store=tmp_path / name) as beliefs, pytest.raises(error, match=name):
            beliefs.define("m", kind="coin")
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "newer",
    [
        {"where": ["a == 1 or b == 2"]},
        {"each": "items"},
        {"key": ["kafka:key"]},
        {"schema": '{"type": "record", "name": "R", "fields": []}'},
    ],
)
def test_a_store_and_its_exports_stay_in_format_1_until_they_need_2(
    beliefs, store_url, namespace, request, tmp_path, newer
):
    def formats():
        beliefs.export(tmp_path / "export")
        version = json.loads((tmp_path / "export").read_text().splitlines()[0])["version"]
        if store_url.startswith("redis"):
            return int(
                request.getfixturevalue("raw").hget(f"{{{namespace}}}:meta", "format")
            ), version
        with closing(sqlite3.connect(store_url)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0], version

    source = {"topic": "t", "success": "status == fail or error"}
    beliefs.define("m", source=source)
    assert formats() == (1, 1)
    defined = beliefs.define("m", source=source | newer)
    beliefs.observe("other", success=True)
    beliefs.define("third", kind="coin")
    assert formats() == (2, 2)
    with streamer.connect(store=tmp_path / "copy.db") as copy:
        copy.feed(tmp_path / "export")
        assert copy.model("m") == defined
    beliefs.delete("m")
    assert formats() == (2, 1)


def test_the_models_topic_has_each_entry_in_its_own_format(kafka, redis_server, namespace):
    with streamer.connect(
        kafka=kafka.address, store=redis_server.url, namespace=namespace
    ) as piped:
        piped.define("new", source={"topic": "t", "success": "(a) or (b == 1)"})
        piped.define("old", source={"topic": "t", "success": "a"})
        records = piped.peek(f"{namespace}.models").records
    assert {record.key: record.value["format"] for record in records} == {"new": 2, "old": 1}
