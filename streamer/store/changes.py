"""What one commit writes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from streamer.core.models import Entry, Model

Cell: TypeAlias = tuple[str, str]
"""A key and an outcome."""

MAX_DEAD_LETTERS = 10_000


class Seen(msgspec.Struct, frozen=True, gc=False):
    """What the store remembers of an id."""

    arrived: int
    success: bool | None
    """The outcome so far, if it was a single coin flip."""
    step: int | None


class Ids(NamedTuple):
    """For each (key, id): what the store must still remember, and what to remember instead."""

    names: Sequence[tuple[str, str]] = ()
    before: Sequence[Seen | None] = ()
    after: Sequence[Seen] = ()


class Increments:
    """What to add to one model: to its lifetime counts and, with history, to its steps."""

    def __init__(self, entry: Entry) -> None:
        assert entry.model
        self.entry = entry
        self.model: Model = entry.model
        self.lifetime: dict[Cell, int] = {}
        self.steps: defaultdict[int, dict[Cell, int]] = defaultdict(dict)
        self.ids = Ids()
        self.clock: int | None = None
        """When the latest of those ids arrived."""

    def add(self, cell: Cell, step: int | None, n: int) -> None:
        self.lifetime[cell] = self.lifetime.get(cell, 0) + n
        if step is not None:
            table = self.steps[step]
            table[cell] = table.get(cell, 0) + n

    def add_table(self, table: Mapping[Cell, int], step: int | None) -> None:
        """Even an empty one makes its step known."""
        for into in [self.lifetime] if step is None else [self.lifetime, self.steps[step]]:
            both = {cell: into[cell] + table[cell] for cell in into.keys() & table.keys()}
            into |= table
            into |= both

    def kept_steps(self, now: float) -> dict[int, dict[Cell, int]]:
        """The steps, less those that the newest of them has already pushed out of history."""
        horizon = self.model.horizon(max(self.steps), now) if self.steps else 0
        return {step: table for step, table in self.steps.items() if step >= horizon}


def by_outcome(table: Mapping[Cell, int]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for (_, outcome), n in table.items():
        totals[outcome] = totals.get(outcome, 0) + n
    return totals


def by_key(table: Mapping[Cell, int]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for (key, _), n in table.items():
        totals[key] = totals.get(key, 0) + n
    return totals


class DeadLetter(msgspec.Struct, frozen=True):
    """A record from Kafka, or one item of it, that could not be counted."""

    reason: str
    message: str
    topic: str
    partition: int
    offset: int
    payload: str
    """The start of the record."""
    time: str
    """When a worker refused it."""


class Mark(msgspec.Struct, frozen=True):
    """Everything written before `time` is counted, once the lanes have reached these offsets."""

    time: float
    ends: dict[str, int] = {}


class Progress(msgspec.Struct):
    """A worker's part of a commit: how far it has read, and what it refused on the way."""

    offsets: dict[str, tuple[int | None, int]] = {}
    """By lane: the offset that the store must still hold, and the one to hold instead."""
    letters: list[DeadLetter] = []
    reasons: dict[str, int] = {}
    marks: dict[str, Mark] = {}
    """By model. Without one, none of its ids is freed."""

    def refuse(self, letter: DeadLetter) -> None:
        self.reasons[letter.reason] = self.reasons.get(letter.reason, 0) + 1
        self.letters.append(letter)
        if len(self.letters) >= 2 * MAX_DEAD_LETTERS:
            del self.letters[:-MAX_DEAD_LETTERS]


class Changes(msgspec.Struct, frozen=True):
    """One commit. It applies whole, and only if the catalog still has this `stamp`."""

    stamp: str
    now: float
    created: list[Entry]
    increments: list[Increments]
    progress: Progress | None = None
    based_on: Mapping[str, Entry | None] | None = None
    """If given, any stamp will do while these names have these entries and the models fit."""
