import json
import time

import pytest
from kafka import KafkaConsumer, KafkaProducer

import streamer


@pytest.fixture
def piped(kafka, redis_server, namespace):
    """A client that writes through Kafka."""
    with streamer.connect(
        kafka=kafka.address, store=redis_server.url, namespace=namespace
    ) as client:
        yield client


@pytest.fixture
def plain_producer(kafka):
    producer = KafkaProducer(bootstrap_servers=kafka.address, linger_ms=5)
    yield producer
    producer.close()


@pytest.fixture
def read_topic(kafka):
    """`read_topic(topic, n)` gives a topic's first n values, as JSON."""

    def read(topic, n):
        consumer = KafkaConsumer(
            topic,
            bootstrap_servers=kafka.address,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=50,
        )
        values, deadline = [], time.monotonic() + 60
        while len(values) < n and time.monotonic() < deadline:
            batches = consumer.poll(timeout_ms=200).values()
            values += [json.loads(record.value) for batch in batches for record in batch]
        consumer.close()
        return values

    return read
