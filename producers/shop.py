"""A shop tries a new checkout for two weeks. Its services log exposures, orders and crashes.

    python -m producers.shop
    streamer experiment checkout

The new checkout makes 15% more visitors buy, and changes nothing else. The logs are as untidy as
real ones: visitors come back, some see both variants, some orders are sent twice, and many come
from people who are not in the experiment.

With Kafka set, the records go to the topics streamer-shop.exposures, .orders and .crashes, for
workers to join. With --files, they are only saved, as CSV.
"""

import csv
import itertools
import json
import random
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kafka import KafkaProducer

import streamer
from producers.running import connected, paced, parser_for

Record = tuple[str, dict[str, Any]]
"""The name of a log, and a value."""

DAY = 86_400
START = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
VISITORS = 60_000
BUYING = {"old": 0.10, "new": 0.115}
EXPOSURES, ORDERS, CRASHES = LOGS = "exposures", "orders", "crashes"


def experiment(prefix: str) -> dict[str, object]:
    """A topic's name is `prefix` and that of its log."""
    seen, order, crash = ({"topic": prefix + log, "unit": "user_id", "time": "at"} for log in LOGS)
    return {
        "control": "old",
        "split": {"old": 50, "new": 50},
        "exposure": seen
        | {"where": "experiment == checkout", "variant": "variant", "segments": ["country"]},
        "metrics": {
            "bought": order | {"within": "7d"},
            "revenue": order | {"amount": "total", "id": "order_id"},
            "crashed": crash | {"lower_is_better": True, "guardrail": "20%"},
        },
    }


def records(visitors: int, seed: int | None, start: float) -> Iterator[Record]:
    """Visitor by visitor. They first come in the two weeks from `start`, and may for one more."""
    rng, orders = random.Random(seed), itertools.count(1)
    for number in range(visitors):
        user, variant = f"user-{number}", rng.choice(["old", "new"])
        first = start + 14 * DAY * number / visitors

        def logged(days: float, first: float = first, user: str = user) -> dict[str, Any]:
            at = datetime.fromtimestamp(first + days * DAY, UTC)
            return {"user_id": user, "at": at.isoformat(timespec="milliseconds")}

        experiment = "checkout" if rng.random() < 0.9 else "banner"
        for days in [0, *(7 * rng.random() for _ in range(rng.choice([0, 0, 0, 1, 2])))]:
            shown = variant if not days or rng.random() < 0.98 else rng.choice(["old", "new"])
            country = rng.choice(["DE", "DE", "FR", "US", "US", "US", None])
            seen = {"experiment": experiment, "variant": shown, "country": country}
            yield EXPOSURES, logged(days) | seen
        bought = [-3 * rng.random()] * (rng.random() < 0.05)
        if rng.random() < BUYING[variant]:
            bought += [min(rng.expovariate(0.5), 7.5) for _ in range(rng.choice([1, 1, 1, 2]))]
        for days in bought:
            order = {
                "order_id": f"o{next(orders)}",
                "total": round(rng.lognormvariate(3.6, 0.8), 2),
            }
            yield from [(ORDERS, logged(days) | order)] * (2 if rng.random() < 0.02 else 1)
        if rng.random() < 0.04:
            yield CRASHES, logged(rng.random())


def save(logs: Iterable[Record], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for log, values in _by_log(logs).items():
        with (folder / f"{log}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, values[0])
            writer.writeheader()
            writer.writerows(values)


def send(logs: Iterable[Record], beliefs: streamer.Beliefs, prefix: str, batch: int) -> None:
    if not beliefs.settings.kafka:
        logs = iter(logs)
        while some := list(itertools.islice(logs, batch)):
            for log, values in _by_log(some).items():
                beliefs.feed(values, as_topic=prefix + log)
        return
    with closing(KafkaProducer(bootstrap_servers=beliefs.settings.kafka, linger_ms=20)) as producer:
        for log, value in logs:
            producer.send(prefix + log, json.dumps(value).encode())
        producer.flush()


def _by_log(logs: Iterable[Record]) -> dict[str, list[dict[str, Any]]]:
    values: dict[str, list[dict[str, Any]]] = {}
    for log, value in logs:
        values.setdefault(log, []).append(value)
    return values


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("shop", __doc__)
    parser.add_argument("--visitors", type=int, default=VISITORS)
    parser.add_argument("--shuffle", action="store_true", help="send the records in any order")
    parser.add_argument("--files", type=Path, metavar="FOLDER", help="save the records there")
    options = parser.parse_args(arguments)

    logs = list(records(options.visitors, options.seed, START))
    if options.shuffle:
        random.Random(options.seed).shuffle(logs)
    if options.files:
        save(logs[: options.count], options.files)
        return
    with connected(options) as beliefs:
        prefix = f"{beliefs.settings.namespace}-shop."
        beliefs.define("checkout", experiment=experiment(prefix))
        batch = max(int(options.rate / 2), 1) if options.rate else 20_000
        send(paced(logs, options.rate, options.count), beliefs, prefix, batch)
        while options.wait and beliefs.status().lag:
            time.sleep(0.1)
    print(f"Records sent: {len(logs[: options.count]):,}", file=sys.stderr)


if __name__ == "__main__":
    main()
