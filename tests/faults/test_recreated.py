"""A writer outlives the topics that it writes to."""

from contextlib import closing

import pytest

from streamer import Observation
from streamer.errors import DataLoss
from streamer.kafka.cluster import Cluster
from streamer.kafka.publisher import Outgoing, Publisher
from tests.support import wait_for
from tests.support.serving import serving

FLIP, ROLL = Observation("flips", success=True), Observation("rolls", category="a")


def recreate(rig, partitions):
    rig.delete_topic(rig.workload.coins)
    rig.create_topic(rig.workload.coins, partitions)


@pytest.fixture(autouse=True)
def _no_pause_is_needed_after_recreating(monkeypatch):
    monkeypatch.setattr("streamer.kafka.destinations._TRUST_TOPICS_FOR", 0)


def test_waits_work_after_a_topic_is_recreated_with_fewer_partitions_or_more(bare):
    beliefs, total = bare.beliefs, 0
    bare.create_topic(bare.workload.coins, 3)
    with serving(beliefs) as api:
        for partitions in None, 1, 4:
            if partitions:
                assert bare.workers[-1].stop() == 0  # or it would create the topic first
                recreate(bare, partitions)
            bare.start_worker("--accept-data-loss")
            for _ in range(3):
                beliefs.observe("flips", success=True)
                beliefs.flush(wait=True)
                assert beliefs.model("flips").observations == total + 1
                beliefs.write([[FLIP, ROLL]], wait=True)  # in a transaction
                assert beliefs.model("flips").observations == total + 2
                body = {"model": "flips", "success": True}
                assert api.post("/v1/observations?wait=true", json=body).is_success
                assert beliefs.model("flips").observations == (total := total + 3)


def test_a_wait_for_records_that_went_with_the_old_topic_fails_once(bare):
    beliefs = bare.beliefs
    bare.create_topic(bare.workload.coins, 1)
    beliefs.observe("flips", success=True)
    beliefs.flush()
    recreate(bare, 1)
    beliefs.observe("flips", success=False)  # at the same offset
    bare.start_worker()
    with pytest.raises(DataLoss, match=f"{bare.workload.coins} was deleted and created again"):
        beliefs.flush(wait=True)
    beliefs.flush(wait=True)
    assert beliefs.belief("flips").counts == {"success": 0, "failure": 1}


def test_a_deleted_topic_comes_back_as_we_make_it_and_not_by_the_brokers_defaults(bare):
    with closing(Cluster(bare.beliefs.settings)) as cluster, closing(Publisher(cluster)) as sender:
        topic = bare.workload.coins
        sender.confirm(sender.send(Outgoing(topic, b"[]")))
        bare.delete_topic(topic)
        for _ in range(3):  # as the producer does by itself every few minutes
            refreshed = sender._producer._metadata.request_update()
            wait_for(lambda: refreshed.is_done)  # noqa: B023
        assert len(cluster.ensure([topic])[topic]) == bare.beliefs.settings.partitions > 1
