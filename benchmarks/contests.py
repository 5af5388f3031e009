"""Who runs on which records. Those of one contest take turns, round by round."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import contenders, ours
from benchmarks.access_log import REALISTIC, AccessLog
from benchmarks.backlog import Backlog
from benchmarks.encoded_log import EncodedLog, decoding_alone
from benchmarks.measure import Run
from benchmarks.own_format import REPEATING, OwnFormat
from benchmarks.shop_log import ShopLog, join
from benchmarks.workloads import Workload


class Entrant(NamedTuple):
    title: str
    workload: Workload
    run: Callable[[Backlog], Run] = ours.drain
    share: float = 1
    """How much of the full size it reads, so that a round stays short."""


class Contest(NamedTuple):
    title: str
    entrants: dict[str, Entrant]


_THREADS = min(os.cpu_count() or 1, 6)
_KAFKA_STREAMS = partial(contenders.kafka_streams, threads=_THREADS)
_DISTINCT = OwnFormat("distinct", timed=True)
_IDS = OwnFormat("ids", ids=True)
_MILLION = OwnFormat("million", keys=10**6, skewed=False)
_AVRO, _PROTOBUF = EncodedLog("avro"), EncodedLog("protobuf")
_JOINED = ShopLog("joined", is_joined=True)
_FACES = tuple(f"face-{n}" for n in range(20))

CONTESTS = {
    "realistic": Contest(
        "The realistic job",
        {
            "ours": Entrant("streamer", REALISTIC),
            "workers": Entrant(
                f"streamer, {_THREADS} workers",
                REALISTIC,
                partial(ours.drain_together, workers=_THREADS),
            ),
            "kafka-streams": Entrant(
                f"Kafka Streams, {_THREADS} threads", REALISTIC, _KAFKA_STREAMS
            ),
            "flink": Entrant(
                f"Flink SQL, parallelism {_THREADS}",
                REALISTIC,
                partial(contenders.flink, threads=_THREADS),
            ),
            "five": Entrant("streamer, five models", AccessLog("five", models=5)),
            "amounts": Entrant(
                "streamer, latencies as amounts", AccessLog("amounts", amounts=True)
            ),
            "bad": Entrant("streamer, 1% bad records", AccessLog("bad", bad=0.01)),
            "lacking": Entrant(
                "streamer, a tenth lacking the status", AccessLog("lacking", lacking=0.1)
            ),
            "feed": Entrant("streamer, `feed` from a file", REALISTIC, ours.feed),
            "bytewax": Entrant("Bytewax", REALISTIC, contenders.bytewax),
            "quix": Entrant("Quix Streams", REALISTIC, contenders.quix, 0.08),
            "faust": Entrant("Faust, `take()` and a pipeline", REALISTIC, contenders.faust, 0.016),
            "in-memory": Entrant(
                "msgspec and `Counter`, in memory", REALISTIC, contenders.in_memory, 0.3
            ),
        },
    ),
    "schemas": Contest(
        "The realistic job with a schema",
        {
            "avro": Entrant("streamer, Avro", _AVRO, share=1 / 3),
            "avro-alone": Entrant("fastavro alone", _AVRO, decoding_alone, 0.05),
            "protobuf": Entrant("streamer, Protobuf", _PROTOBUF, share=1 / 3),
            "protobuf-alone": Entrant("Protobuf's parser alone", _PROTOBUF, decoding_alone, 0.1),
        },
    ),
    "own-format": Contest(
        "Our own format",
        {
            "distinct": Entrant("streamer, no two records alike", _DISTINCT),
            "distinct-kafka-streams": Entrant("Kafka Streams on those", _DISTINCT, _KAFKA_STREAMS),
            "repeating": Entrant("streamer, small records that repeat", REPEATING),
            "repeating-kafka-streams": Entrant("Kafka Streams on those", REPEATING, _KAFKA_STREAMS),
            "history": Entrant(
                "streamer, distinct records with hourly history",
                OwnFormat("history", timed=True, history=True),
            ),
            "categories": Entrant(
                "streamer, 20 categories", OwnFormat("categories", outcomes=_FACES)
            ),
            "batched": Entrant(
                "streamer, from our own producer", OwnFormat("batched", batched=True)
            ),
        },
    ),
    "joining": Contest(
        "An experiment",
        {
            "experiment": Entrant("Exposures and two metrics", _JOINED, join, 1 / 3),
            "experiment-workers": Entrant(
                f"The same, by {_THREADS} workers", _JOINED, partial(join, workers=_THREADS), 1 / 3
            ),
            "experiment-ids": Entrant(
                "A coin with ids, on those records", ShopLog("shop"), share=1 / 3
            ),
        },
    ),
    "release": Contest(
        "Where Redis does the most",
        {
            "ids": Entrant("An id on each", _IDS, share=1 / 3),
            "ids-release": Entrant("The same, by 0.1.0", _IDS, ours.drain_with_release, 1 / 3),
            "million": Entrant("1,000,000 uniform keys", _MILLION),
            "million-release": Entrant("The same, by 0.1.0", _MILLION, ours.drain_with_release),
        },
    ),
}
ENTRANTS = {name: e for contest in CONTESTS.values() for name, e in contest.entrants.items()}
