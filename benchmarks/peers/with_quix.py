"""Quix Streams, with each key's counts in its state: KAFKA TOPIC GROUP SIZE"""

import gc
import itertools
import sys
import time
from typing import Any

from quixstreams import Application, State

kafka, topic, group = sys.argv[1:4]
size = int(sys.argv[4])
app = Application(
    kafka,
    consumer_group=group,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=600,
    commit_every=size,
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    producer_extra_config={"transaction.timeout.ms": 900_000},
    broker_availability_timeout=0,
    loglevel="WARNING",
)
numbers = itertools.count(1)


def count(event: dict[str, Any], state: State) -> None:
    number = next(numbers)
    if number == 1:
        print("first record at", time.time(), flush=True)
    if event["env"] == "prod":
        outcome = "success" if event["response"]["status"] >= 500 else "failure"
        cell = f"{outcome} {event['time'][:13]}"
        state.set(cell, state.get(cell, 0) + 1)
    if number == size:
        print("last record", flush=True)


app.dataframe(app.topic(topic, value_deserializer="json")).update(count, stateful=True)
gc.freeze()
gc.set_threshold(200_000, 10, 10)
app.run()
