"""What a store holds, and which it refuses. tests/release/ opens those that releases wrote."""

import sqlite3
from contextlib import closing

import pytest
import redis

import streamer
from scripts.servers import Redis
from streamer import Conflict, Unavailable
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
