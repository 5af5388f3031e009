"""What format 1 stores, spelled out, so that no later version can fail to read it unnoticed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import redis

import streamer
from streamer import Conflict, Unavailable

COIN = (
    '{"name":"ctr","model":{"name":"ctr","kind":"coin","prior":{"success":2.0,"failure":3.0},'
    '"categories":null,"step":3600,"keep":36000,"remember":3000000000,"source":null},"revision":1}'
)
DIE = '{"name":"die","model":{"name":"die","kind":"category"},"revision":2,"generation":1}'
HASHES = {
    "meta": {"format": "1", "stamp": "0123"},
    "models": {"ctr": COIN, "die": DIE},
    "model:ctr:0:state": {"observations": "3", "oldest": "5", "newest": "5"},
    "model:ctr:0:outcomes": {"success": "1", "failure": "2"},
    "model:ctr:0:keys": {"a": "3"},
    "model:ctr:0:successes": {"a": "1"},
    "model:ctr:0:steps": {"5": "3"},
    "model:ctr:0:step:5:keys": {"a": "3"},
    "model:ctr:0:step:5:successes": {"a": "1"},
    "model:ctr:0:ids": {"1:a:u7": "1700000000:f:5"},
    "model:die:1:state": {"observations": "4"},
    "model:die:1:outcomes": {"six": "4"},
    "model:die:1:keys": {"k": "4"},
    "model:die:1:row:k": {"six": "4"},
}


def check_opens_whole(beliefs):
    assert beliefs.belief("ctr", "a").posterior == {"success": 3, "failure": 5}
    assert beliefs.belief("die", "k").counts == {"six": 4}
    beliefs.observe("ctr", "a", success=True, id="u7", time=6 * 3600)
    for options in ({}, {"window": "1h", "at": 5 * 3600}):
        assert beliefs.belief("ctr", "a", **options).counts == {"success": 2, "failure": 1}


@pytest.fixture
def raw(redis_server):
    with redis.from_url(redis_server.url, decode_responses=True) as client:
        yield client


def test_redis_format_1_opens_whole(raw, redis_server, namespace):
    for name, fields in HASHES.items():
        raw.hset(f"{{{namespace}}}:{name}", mapping=fields)
    with streamer.connect(store=redis_server.url, namespace=namespace) as beliefs:
        check_opens_whole(beliefs)


def test_sqlite_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with streamer.connect(store=tmp_path / "db") as beliefs:
        check_opens_whole(beliefs)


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


def test_a_newer_format_is_refused(store_url, namespace, request):
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        beliefs.observe("m", success=True)
    if store_url.startswith("redis"):
        request.getfixturevalue("raw").hset(f"{{{namespace}}}:meta", "format", 2)
    else:
        with closing(sqlite3.connect(store_url)) as db:
            db.execute("PRAGMA user_version = 2")
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        for use in (beliefs.belief, beliefs.delete, lambda m: beliefs.observe(m, success=True)):
            with pytest.raises(Conflict, match=r"format 2.*upgrade streamer"):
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
