"""The estimates of memory, against what Redis and the file really grow by."""

import random
import time

import pytest
from redis import Redis

import streamer
from scripts import servers
from streamer import Observation
from tests.support import needed, wait_for
from tests.support.removals import fill

NOW = time.time()
# In a script, so that no client's buffer grows between the two measurements.
DELETE = "for _, name in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', name) end"
draw = random.Random(1)
MODELS = {
    "coins": ({"kind": "coin", "idle": "1d"}, lambda n: {"key": f"pod-{n}", "success": n % 3 > 0}),
    "ids": ({"kind": "coin"}, lambda n: {"success": True, "id": f"order-{n:020}"}),
    "rows": (
        {"kind": "category", "step": "1h"},
        lambda n: {"key": n % 700, "category": draw.randrange(40), "time": NOW - n % 23 * 3600},
    ),
    "amounts": ({"kind": "amount"}, lambda n: {"key": n % 3_000, "amount": draw.randrange(9_000)}),
}


def filled(beliefs, name):
    definition, event = MODELS[name]
    beliefs.define(name, **definition)
    fill(beliefs, [Observation(name, **event(n)) for n in range(15_000)])


@pytest.fixture(scope="module")
def server():
    with needed(), servers.Redis("--appendonly", "no") as own:
        yield own


@pytest.mark.parametrize("shards", [1, 3])
def test_an_estimate_is_near_what_redis_frees_with_the_model(server, namespace, shards):
    beliefs = streamer.connect(store=server.url, namespace=namespace, shards=shards)
    with beliefs, Redis.from_url(server.url) as admin:

        def used():
            wait_for(lambda: not admin.info("memory")["lazyfree_pending_objects"])
            return admin.info("memory")["used_memory"]

        for name in MODELS:
            filled(beliefs, name)
            estimate = beliefs.status().memory[name]
            admin.client_kill_filter(_type="normal", skipme=True)  # their buffers shrink later
            before = used()
            admin.eval(DELETE, 0, f"*:model:{name}:*")
            assert estimate == pytest.approx(before - used(), rel=0.3), name


def test_a_user_who_may_not_run_memory_gets_the_rest_of_the_status(server, namespace):
    with Redis.from_url(server.url) as admin:
        admin.execute_command("ACL", "SETUSER", "u", "on", ">p", "~*", "+@all", "-memory")
    with streamer.connect(store=f"redis://u:p@{server.address}", namespace=namespace) as beliefs:
        beliefs.define("m", kind="coin")
        status = beliefs.status()
    assert (status.memory, status.dead_letters) == (None, 0)


def test_an_estimate_is_near_what_a_model_adds_to_the_file(tmp_path):
    with streamer.connect(store=tmp_path / "s.db") as beliefs:
        grown = {}
        for name in MODELS:
            before = sum(beliefs.status().memory.values())
            filled(beliefs, name)
            grown[name] = sum(beliefs.status().memory.values()) - before
        assert beliefs.status().memory == pytest.approx(grown, rel=0.3)
    assert sum(grown.values()) == pytest.approx((tmp_path / "s.db").stat().st_size, rel=0.05)
