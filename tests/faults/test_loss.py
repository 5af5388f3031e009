"""Records that Kafka no longer has are never passed over in silence."""

import pytest
from confluent_kafka import TopicPartition

from tests.faults.probes import finished


def delete_records(rig, topic):
    """What retention does, at once."""
    partitions = [TopicPartition(topic, n, -1) for n in range(rig.partitions(topic))]
    for deleting in rig.admin.delete_records(partitions).values():
        deleting.result()


def accept_the_loss(rig, letters):
    worker = rig.start_worker("--accept-data-loss")
    worker.wait_for_log("going on, as --accept-data-loss allows")
    rig.workload.dead_letters["data_loss"] += letters
    rig.send()
    rig.assert_exact()


def test_retention_deletes_records_that_were_not_yet_counted(live):
    topic = live.workload.coins
    delete_records(live, topic)  # all counted, so nothing is lost
    live.send()
    live.assert_exact()
    assert live.workers[0].stop() == 0

    (at,) = [
        p.offset for p in live.beliefs.status().partitions if (p.topic, p.partition) == (topic, 1)
    ]
    producer = live.producer()
    for _ in range(10):
        producer.produce(topic, b'{"model": "ctr", "success": true}', partition=1)
    producer.flush()
    delete_records(live, topic)

    status, said = finished(live.start_worker())
    assert status == 1 and "--accept-data-loss" in said
    assert f"{topic}[1]: offsets {at} to {at + 9} were deleted before they were counted" in said
    accept_the_loss(live, letters=1)


@pytest.mark.parametrize("which", ["coins", "requests"])
def test_a_rebuild_stops_if_retention_has_taken_the_past(live, which):
    topic = getattr(live.workload, which)
    delete_records(live, topic)
    live.redis.flushall()
    status, said = finished(live.workers[0])
    assert status == 1 and topic in said and "offsets 0 to" in said


@pytest.mark.parametrize("which", ["coins", "requests"])
def test_a_topic_is_recreated_and_filled_past_the_stored_offsets(rig, which):
    topic, worker = getattr(rig.workload, which), rig.start_worker()
    rig.send(200)
    rig.assert_exact()
    assert worker.stop() == 0
    rig.delete_topic(topic)
    rig.create_topic(topic)
    rig.send()

    status, said = finished(rig.start_worker())
    assert status == 1 and "--accept-data-loss" in said
    assert f"the topic {topic} was deleted and created again" in said
    accept_the_loss(rig, letters=1)


def test_a_topic_is_deleted_under_a_live_worker(live):
    live.admin.delete_topics([live.workload.coins])[live.workload.coins].result()
    status, said = finished(live.workers[0])
    assert status == 1 and "was deleted and created again" in said
