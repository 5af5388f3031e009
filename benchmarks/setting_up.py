"""The flags and the broker of the benchmarks that count backlogs."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.sections import Bench
from scripts.servers import Kafka


def parse(parser: argparse.ArgumentParser, fewest_records: int) -> argparse.Namespace:
    parser.add_argument("--records", type=int, default=3_000_000, help="in a full backlog")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--kafka", help="a scratch broker, which keeps backlogs for the next run")
    options = parser.parse_args()
    if options.records < fewest_records or options.rounds < 1:
        parser.error(f"it takes at least {fewest_records:,} records and 1 round")
    return options


@contextmanager
def bench_for(options: argparse.Namespace) -> Iterator[Bench]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    with ExitStack() as stack:
        kafka = options.kafka or stack.enter_context(Kafka(full_speed=True)).address
        yield Bench(kafka, options.records, options.rounds)
