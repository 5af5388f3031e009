"""Counting an input: a file as a whole, and a live pipe as it comes."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Protocol

import msgspec

from streamer.core.experiments import EXPOSURE
from streamer.core.outcomes import counts_of
from streamer.counting.events import Events
from streamer.counting.receipt import Receipt
from streamer.errors import BadObservation, StreamerError
from streamer.files.dimensions import Definer, settle_dimensions
from streamer.files.inputs import Input
from streamer.kinds.coin import SUCCESS
from streamer.kinds.experiment import happening
from streamer.mapping.chunks import Chunk
from streamer.mapping.plans import OneModel
from streamer.store.changes import Skips


class Fed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of the rows, lines or items that were fed."""

    counted: int
    skipped: dict[str, int]
    """Those that lack a value or do not meet a `where`, by cause."""
    bad: int
    would_count: dict[str, dict[str, dict[str, int]]] | None = None
    """Of a dry run: by model, key and outcome, before ids are looked up."""
    no_success: bool = False
    """A condition was to mark successes and no row met it, which may be a slip in its spelling."""
    repeats: int = 0
    """Of those counted, how many had an id that was seen before, and so added no observation."""
    more_may_repeat: bool = False
    """Through Kafka, `repeats` has only those within one write. The workers find the others."""
    warnings: list[str] = []
    """What looks like a slip in the data or the mapping."""
    readers: dict[str, int] = {}
    """Fed as a topic: the rows that each mapping counted. The other numbers are their sums."""
    labels: dict[str, list[str]] = {}
    """Of the coins in `would_count`, or of the one with `no_success`, if they have any."""


class Target(Definer, Protocol):
    """What feeding needs of a client."""

    def submit(
        self,
        chunks: Iterable[Chunk],
        checked: Callable[[Chunk], None],
        *,
        dry_run: bool,
        committing: Callable[[], object],
    ) -> object: ...


class Watcher:
    """Is told how a feed goes. This one does nothing about it."""

    def read(self, so_far: Fed) -> None:
        """Another chunk has been checked."""

    def bad(self, error: BadObservation) -> None:
        """A bad row has been left out."""

    def committing(self) -> None:
        """From now on, an interruption may leave the write counted."""

    def committed(self, so_far: Fed) -> None:
        """A write is done."""


def feed(target: Target, source: Input, skip_bad: bool, dry_run: bool, watcher: Watcher) -> Fed:
    """A bad row refuses all of an input, unless it is live or `skip_bad` is set."""
    counted = bad = 0
    no_success = source.has_condition
    skips = Skips()
    preview: dict[str, dict[str, Counter[str]]] = {}
    receipt, readers = Receipt(), Counter[str]()

    def so_far() -> Fed:
        return Fed(
            counted,
            dict(skips.causes),
            bad,
            repeats=receipt.repeats,
            more_may_repeat=receipt.is_partial and receipt.repeats > 0,
            warnings=[warning for warning, stands in skips.warnings.items() if stands],
            readers=dict(readers),
        )

    def committing() -> Receipt:
        watcher.committing()
        return receipt

    def checked(chunk: Chunk) -> None:
        nonlocal counted, bad, no_success
        for place, error, _ in chunk.faults:
            located = error.at(source.describe(place))
            if not (skip_bad or source.live):
                raise located
            bad += 1
            watcher.bad(located)
        counted += chunk.counted
        readers.update({chunk.reader: chunk.counted} if chunk.reader else {})
        skips.add(chunk.skipped, chunk.warnings)
        for events in chunk.events:
            no_success = no_success and not _has_success(events)
            if dry_run and events:
                _add(preview.setdefault(events.model, {}), events)
        watcher.read(so_far())

    if source.definitions and not dry_run:
        target.define_all(source.definitions)
    unsettled = source.target if isinstance(source.target, OneModel) else None
    for chunks in ([chunk] for chunk in source.chunks) if source.live else [source.chunks]:
        target.submit(chunks, checked, dry_run=dry_run, committing=committing)
        if unsettled and counted:
            if warning := settle_dimensions(target, *unsettled, dry_run):
                skips.add({}, {warning: True})
            unsettled = None
        watcher.committed(so_far())
    tables = {model: {k: dict(row) for k, row in keys.items()} for model, keys in preview.items()}
    no_success = no_success and counted > 0
    named = [source.target[0]] if no_success and isinstance(source.target, OneModel) else tables
    return msgspec.structs.replace(
        so_far(),
        would_count=tables if dry_run else None,
        no_success=no_success,
        labels=_labels(target, named),
    )


def _labels(target: Target, models: Iterable[str]) -> dict[str, list[str]]:
    found = {}
    for model in models:
        with suppress(StreamerError):  # it may not exist yet, and a producer may have no store
            found[model] = target.model(model).labels
    return {model: labels for model, labels in found.items() if labels}


def _has_success(events: Events) -> bool:
    return any(SUCCESS in counts_of(outcome) for outcome in events.outcomes.compact().values)


def _add(rows: dict[str, Counter[str]], events: Events) -> None:
    if events.kind == "experiment":  # its keys are units, which are many and say little
        for outcome, times in Counter(events.outcomes.tolist()).items():
            for name, n in counts_of(outcome).items():
                what = happening(name)
                rows.setdefault(what.metric or EXPOSURE, Counter())[what.variant or "event"] += (
                    n * times
                )
        return
    cells = Counter(zip(events.keys.tolist(), events.outcomes.tolist(), strict=True))
    for (key, outcome), times in cells.items():
        for name, n in counts_of(outcome).items():
            rows.setdefault(key, Counter())[name] += n * times
