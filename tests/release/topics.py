"""Saving a release's topics, and putting them on another broker at the same offsets."""

import json
from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from tests.release.frozen import NAMESPACE
from tests.support import wait_for


def encode(value):
    return json.dumps(value).encode()


def wait_until_counted(beliefs):
    wait_for(lambda: beliefs.status().lag == 0, 60, what="the worker to catch up", interval=0.2)


def record(address):
    """By topic: its id, and for each partition the [key, value] at each offset, in Latin-1."""
    with (
        closing(KafkaAdminClient(bootstrap_servers=address)) as admin,
        closing(_consumer(address)) as consumer,
    ):
        names = [name for name in admin.list_topics() if name.startswith(NAMESPACE)]
        return {
            topic["name"]: {
                "id": _id(topic),
                "partitions": [
                    _records(consumer, TopicPartition(topic["name"], number))
                    for number in range(len(topic["partitions"]))
                ],
            }
            for topic in admin.describe_topics(sorted(names))
        }


def replay(address, saved, namespace):
    """Create the topics in `namespace`. Returns what moves a stored text to them.

    A topic's id cannot be chosen, and the stored offsets name it, so the fixtures have to move.
    """
    names = {old: old.replace(NAMESPACE, namespace) for old in saved}
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        sizes = {names[old]: len(topic["partitions"]) for old, topic in saved.items()}
        admin.create_topics(
            {name: {"num_partitions": n, "replication_factor": 1} for name, n in sizes.items()}
        )
        admin.wait_for_topics(list(sizes))
        ids = {topic["name"]: _id(topic) for topic in admin.describe_topics(list(sizes))}

    def moved(text):
        for old, topic in saved.items():
            text = text.replace(topic["id"], ids[names[old]])
        return text.replace(NAMESPACE, namespace)

    with closing(KafkaProducer(bootstrap_servers=address, linger_ms=5)) as producer:
        sent = []
        for old, topic in saved.items():
            for number, records in enumerate(topic["partitions"]):
                for pair in records:
                    key, value = (text and moved(text).encode("latin-1") for text in pair)
                    sent.append(producer.send(names[old], value, key, partition=number))
        for each in sent:
            each.get(30)
    return moved


def by_agent(address, namespace, questions):
    """The query agent's replies, in the order of the questions."""
    with closing(KafkaProducer(bootstrap_servers=address, linger_ms=5)) as producer:
        for number, question in enumerate(questions):
            producer.send(f"{namespace}.queries", encode({"id": number, **question}))
        producer.flush()
    replies = {}
    with closing(_consumer(address)) as consumer:
        consumer.assign([TopicPartition(f"{namespace}.answers", 0)])

        def all_answered():
            for records in consumer.poll(timeout_ms=200).values():
                replies.update((r["id"], r) for r in (json.loads(each.value) for each in records))
            return len(replies) == len(questions)

        wait_for(all_answered, 60)
    return [replies[number] for number in range(len(questions))]


def _records(consumer, partition):
    consumer.assign([partition])
    end = consumer.end_offsets([partition])[partition]
    found = [[None, None]] * end  # a tombstone stands in for a transaction's marker
    while consumer.position(partition) < end:
        for each in consumer.poll(timeout_ms=200).get(partition, []):
            found[each.offset] = [b and b.decode("latin-1") for b in (each.key, each.value)]
    return found


def _consumer(address):
    return KafkaConsumer(
        bootstrap_servers=address,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        allow_auto_create_topics=False,
        fetch_max_wait_ms=50,
    )


def _id(topic):
    return str(topic["topic_id"]).replace("-", "")
