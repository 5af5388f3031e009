"""Counting an input: a file as a whole, and a live pipe as it comes."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import msgspec

from streamer.core.mappings import FieldMapping, listed
from streamer.core.observations import Observation, outcomes_of
from streamer.core.parsing import parse
from streamer.errors import BadObservation, BadRequest
from streamer.files.inputs import Input, open_file, plan_for
from streamer.formats.blocks import Fault, describe
from streamer.formats.python import batches_of, named_columns
from streamer.mapping.batches import Batch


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


class Target(Protocol):
    """What feeding needs of a client."""

    def write(
        self,
        chunks: Iterable[Sequence[Observation]],
        *,
        dry_run: bool,
        on_bad: Callable[[int, BadObservation], None],
        committing: Callable[[], object],
    ) -> object: ...

    def define_all(self, definitions: dict[str, dict[str, object]]) -> object: ...


class Watcher:
    """Is told how a feed goes. This one does nothing about it."""

    def read(self, so_far: Fed) -> None:
        """Another batch has been checked."""

    def bad(self, error: BadObservation) -> None:
        """A bad row has been left out."""

    def committing(self) -> None:
        """From now on, an interruption may leave the write counted."""

    def committed(self, so_far: Fed) -> None:
        """A write is done."""


def open_input(
    data: Any, model: str | None, options: dict[str, Any]
) -> AbstractContextManager[Input]:
    """The input of `Beliefs.feed`. `options` has a mapping's fields, and a file's two."""
    layout = {name: options.pop(name) for name in ("encoding", "separator") if name in options}
    if data is None:
        data, options = named_columns(options)
    mapping = parse(listed(options), FieldMapping) if options else None
    if isinstance(data, str | os.PathLike):
        return open_file(data, model, mapping, **layout, merge=True)
    if layout:
        raise BadRequest(f"{next(iter(layout))} is for files")
    plan = plan_for(model, mapping)
    return nullcontext(Input(batches_of(data, plan), has_condition=bool(plan and plan.compares)))


def feed(target: Target, source: Input, skip_bad: bool, dry_run: bool, watcher: Watcher) -> Fed:
    """A bad row refuses all of an input, unless it is live or `skip_bad` is set."""
    counted = bad = 0
    no_success = source.has_condition
    skipped: Counter[str] = Counter()
    preview: dict[str, dict[str, Counter[str]]] = {}
    refusals: dict[int, BadObservation] = {}

    def so_far() -> Fed:
        return Fed(counted, dict(skipped), bad)

    def leave_out(faults: list[Fault]) -> None:
        nonlocal bad
        for place, error in sorted(faults, key=_position):
            located = error.at(describe(place, source.name))
            if not (skip_bad or source.live):
                raise located
            bad += 1
            watcher.bad(located)

    def chunks(batches: Iterable[Batch]) -> Iterator[Sequence[Observation]]:
        nonlocal counted, no_success
        for batch in batches:
            yield batch.observations  # `write` has judged these by the time that it asks for more
            refused = [row for i, error in refusals.items() for row in batch.refused(i, error)]
            leave_out(batch.faults + refused)
            counted += batch.rows - len(refused)
            skipped.update(batch.skipped)
            no_success = no_success and not any(
                o.success or o.successes for o in batch.observations
            )
            if dry_run:
                _add(preview, (o for i, o in enumerate(batch.observations) if i not in refusals))
            refusals.clear()
            watcher.read(so_far())

    if source.definitions and not dry_run:
        target.define_all(source.definitions)
    for batches in ([batch] for batch in source.batches) if source.live else [source.batches]:
        target.write(
            chunks(batches),
            dry_run=dry_run,
            on_bad=refusals.__setitem__,
            committing=watcher.committing,
        )
        watcher.committed(so_far())
    tables = {model: {k: dict(row) for k, row in keys.items()} for model, keys in preview.items()}
    return Fed(counted, dict(skipped), bad, tables if dry_run else None, no_success and counted > 0)


def _position(fault: Fault) -> tuple[int, int]:
    place = fault[0]
    return place if isinstance(place, tuple) else (place, 0)


def _add(preview: dict[str, dict[str, Counter[str]]], observations: Iterable[Observation]) -> None:
    for o in observations:
        keys = preview.setdefault(o.model, {})
        for outcome, n in outcomes_of(o).items():
            if (key := str(o.key)) not in keys:
                keys[key] = Counter()
            keys[key][outcome] += n
