"""Bytewax, with each key's counts in a stateful operator: KAFKA TOPIC"""

import gc
import operator
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
import job
import msgspec
from bytewax.connectors.kafka import KafkaSource, KafkaSourceMessage
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

kafka, topic = sys.argv[1:3]
BATCH = 50_000

started = False
totals: list[tuple[str, int]] = []


def tally(messages: list[KafkaSourceMessage[bytes, bytes]]) -> Iterable[tuple[str, int]]:
    """Adding up each batch first spares the stateful operator most of its calls."""
    global started
    if messages and not started:
        started = True
        print("first record at", time.time(), flush=True)
    values = [message.value for message in messages]
    counts: Counter[job.Cell] = Counter()
    for start in range(0, len(values), 2_000):  # what fits in the processor's cache
        counts.update(job.cells(values[start : start + 2_000]))
    named: list[tuple[str, int]] = job.named(counts)
    return named


def keep(_: str, total: tuple[str, int]) -> None:
    if not totals:
        print("last record", flush=True)
    totals.append(total)


flow = Dataflow("count")
config = {"fetch.queue.backoff.ms": "10", "fetch.wait.max.ms": "10"}
source = KafkaSource([kafka], [topic], tail=False, batch_size=BATCH, add_config=config)
tallies = op.flat_map_batch("tally", op.input("read", flow, source), tally)
op.inspect("keep", op.fold_final("add", tallies, int, operator.add), keep)

init_db_dir(Path(), 1)
gc.freeze()
gc.set_threshold(200_000, 10, 10)
cli_main(flow, epoch_interval=timedelta(seconds=10), recovery_config=RecoveryConfig(Path()))
print("counts", msgspec.json.encode(dict(totals)).decode(), flush=True)
signal.pause()
