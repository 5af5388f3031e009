"""A topic that gets its first id, as in an upgrade of the brokers, is the same topic."""

import json
from contextlib import closing

from msgspec.structs import replace

from streamer.store import lanes
from streamer.stream.catalog_topic import CatalogTopic
from streamer.stream.cluster import Cluster
from streamer.stream.ledger import Ledger
from streamer.stream.publisher import Publisher
from tests.faults.doors import records_in
from tests.faults.workload import Record

FLIP = b'{"model": "again", "success": true}'


def store_without_ids(rig, blank):
    """Leave Redis and the models topic as workers do on brokers that give `blank` for an id."""
    store, key = rig.beliefs.store, f"{{{rig.namespace}}}:offsets"
    offsets, catalog = store.offsets(), store.catalog()
    rig.redis.delete(key)
    rig.redis.hset(key, mapping={lanes.with_id(lane, blank): at for lane, at in offsets.items()})
    entries = [
        replace(
            entry,
            revision=entry.revision + 1,
            starts={lanes.with_id(name, blank): at for name, at in entry.starts.items()},
        )
        for entry in catalog.entries.values()
    ]
    store.put(entries, catalog.stamp)
    rig.define({})  # which copies them to the topic


def test_counts_go_on_exactly_and_a_deleted_model_stays_deleted(live):
    live.produce([Record(live.workload.coins, FLIP)] * 10)
    live.settle()
    live.delete("again")
    assert live.workers[0].stop() == 0

    for blank, is_wiped in ("", False), ("0" * 32, True):
        store_without_ids(live, blank)
        if is_wiped:
            live.redis.flushall()
        live.send(500)
        workers = [live.start_worker(), live.start_worker("--accept-data-loss")]
        for worker in workers:
            worker.wait_for_log("counting from", 60)
        live.assert_exact()
        assert [worker.stop() for worker in workers] == [0, 0]

        mirrored = {r.key(): r.value() for r in records_in(live, f"{live.namespace}.models")}
        starts = [p for v in mirrored.values() for p in json.loads(v)["entry"].get("starts", ())]
        names = [*live.beliefs.store.offsets(), *starts]
        assert starts and all(lanes.is_id(lanes.topic_of(name)[1]) for name in names)


def test_a_broker_that_still_gives_no_id_changes_nothing(live, monkeypatch):
    partitions = Cluster.partitions

    def without_ids(cluster, topics):
        found = partitions(cluster, topics).items()
        return {topic: [p._replace(topic_id="") for p in each] for topic, each in found}

    monkeypatch.setattr(Cluster, "partitions", without_ids)  # here, and not in the worker
    beliefs, offsets = live.beliefs, live.beliefs.store.offsets()
    with closing(Cluster(beliefs.settings)) as cluster, closing(Publisher(cluster)) as publisher:
        ledger = Ledger(beliefs.store, cluster, CatalogTopic(cluster, publisher), False)
        ledger.refresh()
    assert {lane.partition("/")[0] for lane in offsets} <= {
        partition.name for partition in ledger.partitions.values()
    }
    assert beliefs.store.offsets() == offsets and beliefs.status().lag == 0

    beliefs.observe("again", success=True)
    beliefs.flush(wait=True)
    assert beliefs.model("again").observations == 1
    live.delete("again")
    live.redis.flushall()
    live.assert_exact()
