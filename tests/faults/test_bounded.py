"""Forgetting, idle keys, caps and mass deletion with real workers, on one Redis and on shards."""

import json
import signal
import time
from contextlib import contextmanager

import pytest
from confluent_kafka import Consumer, TopicPartition

from streamer.errors import Unavailable
from tests.faults.rig import Rig
from tests.support.background import repeated
from tests.support.sharding import ShardKeys

HOT = b'{"model": "own", "key": "hot/JFK", "success": true}'


@pytest.fixture(params=[1, 3], ids=["one", "shards"])
def rig(request, kafka, own_redis, namespace):
    with Rig(kafka.address, own_redis, namespace, {"shards": request.param}) as rig:
        yield rig
    for worker in rig.workers:
        assert "Traceback" not in worker.logs


def totals(rig, name):
    store = rig.beliefs.store
    try:
        reading = store.read(name)
    except (Unavailable, LookupError):
        return None
    return store.totals(reading.entry)


def send(rig, topic, records, **options):
    producer = rig.producer()
    for record in records:
        producer.produce(topic, json.dumps(record), **options)
    assert not producer.flush(60)


@contextmanager
def flowing(rig, value, every):
    """The same record again and again. It gives the list of those sent."""
    sent = []

    def send_one():
        rig.produce([(f"{rig.namespace}.coins", value)])
        sent.append(value)

    with repeated(send_one, every):
        yield sent


def through_every_loss(rig, snapshots, check):
    """`check` holds now, and after the last shard goes back in time, and after Redis is wiped."""
    last = ShardKeys(rig.beliefs.settings, rig.beliefs.settings.shards - 1)
    for fault in (lambda: None, lambda: last.restore(snapshots[-1]), rig.redis.flushall):
        fault()
        rig.wait(lambda: rig.beliefs.store.catalog().models)
        rig.settle()
        check()


def snapshots_of(rig):
    settings = rig.beliefs.settings
    return [ShardKeys(settings, number).snapshot() for number in range(settings.shards)]


def test_forgotten_keys_stay_away(rig):
    beliefs, topic = rig.beliefs, f"{rig.namespace}-flights"
    rig.create_topic(topic)
    beliefs.define("own", kind="coin", step="1h", dimensions=["carrier", "origin"])
    source = {"topic": topic, "each": "legs", "key": ["carrier", "origin"], "success": "late"}
    beliefs.define("mapped", source=source)
    legs = [{"carrier": c, "origin": o} for c in ("UA", "AA") for o in ("JFK", "EWR")]

    def fly(first):
        ids = range(first, first + 10)
        own = [[{"model": "own", "key": leg, "success": 1, "id": n} for leg in legs] for n in ids]
        send(rig, f"{rig.namespace}.coins", own)
        send(rig, topic, [{"legs": [leg | {"late": True} for leg in legs]}] * 10)

    worker = rig.start_worker()
    rig.wait_until_shared_by(worker)
    fly(0)
    rig.settle()
    snapshots = snapshots_of(rig)

    with rig.redis_full():  # so these are in Kafka, and not yet counted
        fly(10)
        assert beliefs.forget("mapped", "UA/JFK", "AA/JFK").observations == 20
        worker.signal(signal.SIGSTOP)  # or it might finish the removal first
        killed = rig.run("own", "origin=JFK", module="tests.support.removals").wait()
        worker.signal(signal.SIGCONT)
        assert killed == -signal.SIGKILL
        rig.wait(lambda: totals(rig, "own") == {"UA/EWR": 10, "AA/EWR": 10})
    fly(0)  # the forgotten keys' ids count again, and the others' do not

    def check():
        assert totals(rig, "own") == {"UA/JFK": 10, "AA/JFK": 10, "UA/EWR": 20, "AA/EWR": 20}
        assert totals(rig, "mapped") == {"UA/JFK": 10, "AA/JFK": 10, "UA/EWR": 30, "AA/EWR": 30}
        assert sum(beliefs.store.steps(beliefs.store.read("own").entry).values()) == 60

    through_every_loss(rig, snapshots, check)
    beliefs.recount("mapped", wait=True)
    check()

    with flowing(rig, HOT, 0.002):
        for _ in range(5):
            rig.wait(lambda: totals(rig, "own").get("hot/JFK"))
            beliefs.forget("own", "hot/JFK")
    rig.settle()
    live = totals(rig, "own")
    rig.redis.flushall()
    rig.wait(lambda: beliefs.store.catalog().models)
    rig.settle()
    assert totals(rig, "own") == live


def test_quiet_keys_go_by_the_time_that_is_counted(rig):
    beliefs, coins = rig.beliefs, f"{rig.namespace}.coins"
    beliefs.define("m", kind="coin", idle="4s")
    worker = rig.start_worker()
    rig.wait_until_shared_by(worker)
    live = json.dumps({"model": "m", "key": "live", "success": True}).encode()
    send(rig, coins, [{"model": "m", "key": n, "success": True, "id": n} for n in range(50)])
    with flowing(rig, live, 0.2) as sent:
        rig.wait(lambda: len(totals(rig, "m")) == 51)
        with rig.redis_full():  # the workers fall behind by more than idle
            stalled = time.monotonic()
            rig.wait(lambda: time.monotonic() > stalled + 7)
            assert "live" in totals(rig, "m")
        rig.wait(lambda: totals(rig, "m").keys() == {"live"})
        rig.redis.flushall()
        rig.wait(lambda: rig.lag() == 0 and (totals(rig, "m") or {}).keys() == {"live"})
    rig.settle()
    assert totals(rig, "m") == {"live": len(sent)}

    # A replay with old timestamps is new all the same. After it no event comes at all.
    send(rig, coins, [{"model": "m", "key": "replayed", "success": True}], timestamp=10**12)
    rig.settle()
    assert "replayed" in totals(rig, "m")
    rig.wait(lambda: "live" not in totals(rig, "m"))
    rig.wait(lambda: totals(rig, "m") == {})


def test_workers_keep_to_the_cap_and_to_defined_models(rig):
    beliefs, coins = rig.beliefs, f"{rig.namespace}.coins"
    beliefs.define("m", kind="coin", max_keys=40)
    rig.wait_until_shared_by(rig.start_worker(STREAMER_DEFINED_ONLY="true"))
    known = [{"model": "m", "key": n % 30, "success": True, "id": n} for n in range(300)]
    send(rig, coins, known)
    rig.settle()
    snapshots = snapshots_of(rig)
    flood = [{"model": "m", "key": f"new-{n}", "success": True} for n in range(3_000)]
    send(rig, coins, [*flood, {"model": "typo", "success": True}])
    send(rig, coins, [{"model": "m", "key": n, "success": True} for n in range(30)])

    def check():
        found = totals(rig, "m")
        assert len(found) == 40 and [found[str(n)] for n in range(30)] == [11] * 30
        assert beliefs.dead_letters().reasons == {"limit": 2_990, "undefined_model": 1}

    rig.settle()
    check()
    ShardKeys(beliefs.settings, len(snapshots) - 1).restore(snapshots[-1])
    rig.settle()
    check()


def test_a_flood_of_names_is_cleared_for_good(rig):
    beliefs = rig.beliefs
    beliefs.define("kept", kind="coin")
    rig.wait_until_shared_by(rig.start_worker())
    beliefs.feed([{"model": f"order-{n}", "success": True} for n in range(300)], wait=True)
    rig.wait(lambda: len(mirrored(rig)) == 301)
    snapshots = snapshots_of(rig)
    assert len(beliefs.delete_all(undefined=True)) == 300
    beliefs.feed([{"model": "order-7", "category": "x"}], wait=True)
    rig.wait(lambda: len(mirrored(rig)) == 3)

    def check():
        assert len(beliefs.store.catalog().entries) == 3
        found = [(info.name, info.kind, info.observations) for info in beliefs.models()]
        assert found == [("kept", "coin", 0), ("order-7", "category", 1)]
        assert not rig.redis.keys("*order-1*") and not beliefs.dead_letters().total

    through_every_loss(rig, snapshots, check)


def mirrored(rig):
    """The names that compaction will leave in the models topic."""
    consumer = Consumer(rig.client | {"group.id": "reader", "enable.partition.eof": True})
    consumer.assign([TopicPartition(f"{rig.namespace}.models", 0, 0)])
    last = {}
    while not (message := consumer.poll(30)).error():
        last[message.key()] = message.value()
    consumer.close()
    return [name for name, value in last.items() if value]
