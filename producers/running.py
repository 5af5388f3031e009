"""What the producers share: their flags, their pace, and how they end."""

import argparse
import itertools
import math
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import streamer

T = TypeVar("T")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_TRIALS = 10_000


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m producers.{name}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--rate", type=_rate, help="events a second (default: flat out)")
    parser.add_argument("--count", type=whole_number, help="stop after this many events")
    parser.add_argument("--seed", type=int, help="the same seed gives the same events")
    parser.add_argument("--wait", action="store_true", help="end only when a query shows them")
    for setting in ("store", "kafka", "namespace"):
        parser.add_argument(f"--{setting}", help=f"instead of STREAMER_{setting.upper()}")
    return parser


def trials(options: argparse.Namespace) -> int | None:
    """The count for an endless source: paced, it may go on for ever, but flat out it may not."""
    count: int | None = options.count
    return _TRIALS if count is None and options.rate is None else count


def whole_number(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 18):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _rate(text: str) -> float:
    try:
        if 0 < (rate := float(text)) < math.inf:
            return rate
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


@contextmanager
def connected(options: argparse.Namespace) -> Iterator[streamer.Beliefs]:
    """A client that is flushed at the end. An error is one line and an exit status."""
    try:
        with streamer.connect(
            store=options.store, kafka=options.kafka, namespace=options.namespace
        ) as beliefs:
            yield beliefs
            beliefs.flush(wait=options.wait)
    except streamer.StreamerError as error:
        print(f"streamer: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, streamer.BadRequest) else 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def paced(events: Iterable[T], rate: float | None, count: int | None = None) -> Iterator[T]:
    """The first `count` events, `rate` a second.

    Ctrl-C and SIGTERM take effect between two events, so none is left half sent.
    """
    caught: list[int] = []
    before = [signal.signal(s, lambda number, _: caught.append(number)) for s in _STOP_SIGNALS]
    due = time.monotonic()
    try:
        for event in itertools.islice(events, count):
            if rate:
                while not caught and (early := due - time.monotonic()) > 0:
                    time.sleep(min(early, 0.1))
                # After a stall, catch up on one second at most.
                due = max(due, time.monotonic() - 1) + 1 / rate
            if caught:
                sys.exit(128 + caught[0])
            yield event
    finally:
        for number, handler in zip(_STOP_SIGNALS, before, strict=True):
            signal.signal(number, handler)
