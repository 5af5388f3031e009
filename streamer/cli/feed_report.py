"""What `streamer feed` tells its user: progress, bad rows, a summary and a dry run's table."""

import heapq
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType

from streamer.cli import output
from streamer.errors import BadObservation
from streamer.files.feeding import Fed, Watcher
from streamer.files.inputs import Input
from streamer.kinds.coin import COIN_OUTCOMES

_REPORTED = 20
"""Of a file's bad rows. A live pipe's are all reported."""

_PREVIEW_KEYS, _PREVIEW_OUTCOMES = 20, 5


class Terminal(Watcher):
    """Shows progress, and holds an interruption back until it is known what was counted."""

    def __init__(self) -> None:
        self.source = Input(iter(()))
        self.done = Fed(0, {}, 0)
        self._is_committing = self._is_interrupted = self._is_showing = False
        self._reported = 0
        self._next_progress = time.monotonic() + (0.3 if sys.stderr.isatty() else 5)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        before = {number: signal.signal(number, self._interrupt) for number in numbers}
        try:
            yield
        finally:
            self._erase()
            for number, handler in before.items():
                signal.signal(number, handler)

    def read(self, so_far: Fed) -> None:
        if self.source.live:
            for cause in so_far.skipped.keys() - self.done.skipped.keys():
                self._tell(f"Skipping rows: {cause}")
        if time.monotonic() < self._next_progress:
            return
        rows = output.plural(so_far.counted + so_far.bad + sum(so_far.skipped.values()), "row")
        fraction = self.source.fraction()
        progress = f"Read {rows}" + ("" if fraction is None else f" ({fraction:.0%})")
        self._is_showing = sys.stderr.isatty()
        sys.stderr.write(f"\r{progress}\x1b[K" if self._is_showing else f"{progress}\n")
        sys.stderr.flush()
        self._next_progress = time.monotonic() + (0.1 if self._is_showing else 10)

    def bad(self, error: BadObservation) -> None:
        self._reported += 1
        if self.source.live or self._reported <= _REPORTED:
            self._tell(str(error))
        elif self._reported == _REPORTED + 1:
            self._tell("More bad rows follow; they are not shown.")

    def committing(self) -> None:
        self._is_committing = True

    def committed(self, so_far: Fed) -> None:
        self.done, self._is_committing = so_far, False
        if not self.source.live:
            self._erase()
        elif self._is_interrupted:
            raise KeyboardInterrupt

    def _interrupt(self, *_: object) -> None:
        self._is_interrupted = True
        if not self._is_committing:
            raise KeyboardInterrupt

    def _tell(self, message: str) -> None:
        self._erase()
        output.tell(message)

    def _erase(self) -> None:
        if self._is_showing:
            self._is_showing = False
            sys.stderr.write("\r\x1b[K")


def summary(fed: Fed, verb: str) -> Iterator[str]:
    rows = output.plural(fed.counted, "row") if fed.counted else "nothing"
    for reader, n in fed.readers.items():
        yield f"{verb} {output.plural(n, 'row')} for {reader}."
    if not fed.readers:
        yield f"{verb} {rows}."
    if fed.repeats:
        yield _repeats(fed)
    for cause, n in fed.skipped.items():
        yield f"Skipped {output.plural(n, 'row')}: {cause}."
    if fed.no_success:
        called = next((f'count as "{no}"' for _, no in fed.labels.values()), "are failures")
        yield f"No row met --success, so all {called}. Is its value spelled as in the data?"
    if fed.bad:
        yield f"Left out {output.plural(fed.bad, 'bad row')}."
    for warning in fed.warnings:
        yield f"Warning: {warning}{'' if warning.endswith(('.', '?')) else '.'}"


def _repeats(fed: Fed) -> str:
    how_many = f"{'at least ' if fed.more_may_repeat else ''}{output.number(fed.repeats)}"
    were = "was a repeat" if fed.repeats == 1 else "were repeats"
    return f"Of those, {how_many} {were}: an id counts only once."


def preview(fed: Fed) -> RenderableType:
    cells = [
        (model, key, row)
        for model, keys in (fed.would_count or {}).items()
        for key, row in keys.items()
    ]
    busiest = heapq.nsmallest(_PREVIEW_KEYS, cells, key=lambda c: (-sum(c[2].values()), c[:2]))
    rows = [
        (m, key, _outcomes(row, fed.labels.get(m, [])), output.number(sum(row.values())))
        for m, key, row in busiest
    ]
    table = output.table(["model", "key", "outcomes", "observations"], rows, left=3)
    more = len(cells) - len(busiest)
    return Group(table, output.line(f"and {output.plural(more, 'more key')}")) if more else table


def _outcomes(row: dict[str, int], labels: list[str]) -> str:
    names = dict(zip(COIN_OUTCOMES, labels, strict=False))
    row = {names.get(name, name): n for name, n in row.items()}
    commonest = heapq.nsmallest(_PREVIEW_OUTCOMES, row, key=lambda name: (-row[name], name))
    rest = ", …" if len(row) > len(commonest) else ""
    return ", ".join(f"{name} {output.number(row[name])}" for name in commonest) + rest
