"""A topic that gets its first id, as in an upgrade of the brokers, is the same topic."""

import json
from contextlib import closing

from msgspec.structs import replace

from streamer.kafka.cluster import Cluster
from streamer.kafka.models_topic import ModelsTopic
from streamer.kafka.publisher import Publisher
from streamer.store import lanes
from streamer.worker.ledger import Ledger
from tests.faults.probes import records_in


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


def use_a_broker_that_gives_no_id(live, monkeypatch):
    """As during a rolling upgrade, while the worker is told the ids."""
    partitions = Cluster.partitions

    def without_ids(cluster, topics):
        found = partitions(cluster, topics).items()
        return {topic: [p._replace(topic_id="") for p in each] for topic, each in found}

    monkeypatch.setattr(Cluster, "partitions", without_ids)
    beliefs, offsets = live.beliefs, live.beliefs.store.offsets()
    with closing(Cluster(beliefs.settings)) as cluster, closing(Publisher(cluster)) as publisher:
        ledger = Ledger(beliefs.store, cluster, ModelsTopic(cluster, publisher), False)
        ledger.refresh()
    assert {lane.partition("/")[0] for lane in offsets} <= {
        partition.name for partition in ledger.partitions.values()
    }
    assert beliefs.store.offsets() == offsets and beliefs.status().lag == 0

    beliefs.observe("again", success=True)
    beliefs.flush(wait=True)
    assert beliefs.model("again").observations == 1
    live.delete("again")
    starts = beliefs.store.catalog().entries["again"].starts
    written = [partition for partition, at in starts.items() if at]  # only these have a known id
    assert written and all(lanes.is_id(lanes.topic_of(partition)[1]) for partition in written)


def test_counts_go_on_exactly_and_a_deleted_model_stays_deleted(live, monkeypatch):
    with monkeypatch.context() as patch:
        use_a_broker_that_gives_no_id(live, patch)
    assert live.workers[0].stop() == 0

    for blank, is_wiped in ("", False), ("0" * 32, True):
        store_without_ids(live, blank)
        assert live.beliefs.status().lag == 0
        if is_wiped:
            live.redis.flushall()
        live.send(500)
        workers = [live.start_worker() for _ in range(1 if is_wiped else 2)]
        for worker in workers:
            worker.wait_for_log("counting from", 60)
        live.assert_exact()
        assert all(worker.stop() == 0 for worker in workers)

        mirrored = {r.key(): r.value() for r in records_in(live, f"{live.namespace}.models")}
        starts = [p for v in mirrored.values() for p in json.loads(v)["entry"].get("starts", ())]
        names = [*live.beliefs.store.offsets(), *starts]
        assert starts and all(lanes.is_id(lanes.topic_of(name)[1]) for name in names)
