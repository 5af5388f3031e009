"""What a store does. It adds integers and keeps definitions; it knows no statistics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import msgspec

from streamer.core.models import Catalog, Entry, Model
from streamer.kinds.coin import SUCCESS
from streamer.store.changes import Changes, DeadLetter, Mark, Seen, Skips

if TYPE_CHECKING:  # it imports NumPy, which a producer never needs
    from streamer.store.histogram_table import HistogramTable

LISTED = 1_000
"""A reading names an open model's categories when there are no more than this."""

Row: TypeAlias = dict[str, int]
"""One key's counts by outcome, without zeros."""
History: TypeAlias = dict[int, Row]
"""One key's rows by step, in order."""
Outcomes: TypeAlias = tuple[str, ...]
"""From 1 to MOST_AS_ONE distinct categories."""
MOST_AS_ONE = 100


class Stale(Exception):
    """The catalog, or whatever else a write was based on, has changed. Nothing was written."""


class IdsChanged(Exception):
    """Another writer got to one of the ids or units first. Nothing was written."""


class Claimed(Exception):
    """Commits are paused, or another writer has the next turn at a model. Nothing was written."""


class OverLimit(Exception):
    """A model would pass its limit of observations or categories. Nothing was written."""


class Fenced(Exception):
    """The stored offset is not where the batch starts. Nothing was written."""


class Reading(msgspec.Struct, frozen=True):
    """A model's size, and one key's lifetime counts, at one moment unless they are over LISTED."""

    entry: Entry
    model: Model
    observations: int
    keys: int
    """One that is in several shards counts for each. `Store.key_count` is exact."""
    outcome_count: int
    """How many outcomes have been seen."""
    outcomes: list[str] | None
    """An open model's categories in no order, unless there are more than LISTED."""
    oldest: int | None
    newest: int | None
    """The bounds of the steps held. Some may have expired and not yet be freed."""
    row: Row
    unlisted: tuple[int, int] = (0, 0)
    """The categories and the observations that a brief reading left out of `row`."""
    has_ids: bool = False
    """Whether observations with ids have come. It may turn false once they are all forgotten."""
    counted_to: float | None = None
    """By the store's clock, all that Kafka had for the model by then is counted. It is 0 if the
    workers have never caught up, and None if the store has never had any."""
    has_workers: bool = False
    """Whether any has left a report, as it does until it is stopped."""
    had_ids: bool = False
    """Whether `has_ids` has turned false with keys left, which may then be in several shards."""

    @property
    def extent(self) -> tuple[int, bool]:
        """What must stay as it is for the model to count as `unchanged` in a `put`."""
        return self.outcome_count, self.newest is not None

    def horizon(self, now: float) -> int | None:
        """The first step that still counts, or None if there are no steps."""
        if self.newest is None or not self.model.step:
            return None
        return self.model.horizon(self.newest, now)


class Flips(NamedTuple):
    keys: list[str]
    trials: list[int]
    successes: list[int]

    @classmethod
    def of(cls, rows: Mapping[str, Row]) -> "Flips":
        trials = list(map(sum, map(dict.values, rows.values())))
        return cls(list(rows), trials, [row.get(SUCCESS, 0) for row in rows.values()])


class Reader(Protocol):
    """What questions about counts read.

    A large read may span several moments: docs/storage.md says which. With `only`, a category
    model's rows are given as a coin's, where those categories are a success and others a failure.
    """

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        """If `brief`, an open model's row stops at its LISTED commonest, with ties by name.

        Raises UnknownModel.
        """

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        """Lifetime totals of the outcomes seen: all, or those `among` these."""

    def totals(self, entry: Entry) -> dict[str, int]:
        """Each key's lifetime total."""

    def rows(
        self, entry: Entry, step: int | None = None, only: Outcomes | None = None
    ) -> dict[str, Row]:
        """Every key's counts, for life or in one step."""

    def flips(self, entry: Entry, step: int, only: Outcomes | None = None) -> Flips:
        """The `rows` of a coin, or of `only` some categories, as columns."""

    def rows_of(
        self,
        entry: Entry,
        keys: Sequence[str],
        only: Outcomes | None = None,
        step: int | None = None,
    ) -> list[Row]:
        """These keys' counts, for life or in one step. A few short rows are read at one moment."""

    def steps(self, entry: Entry) -> dict[int, int]:
        """Each step's total, in order. It may include expired steps that are not yet freed."""

    def histories(
        self, entry: Entry, keys: Sequence[str], steps: range, only: Outcomes | None = None
    ) -> list[History]:
        """For each of these distinct keys, its counts in those of `steps` that have any."""

    def histograms(
        self, entry: Entry, keys: Sequence[str] | None = None, steps: range | None = None
    ) -> "HistogramTable":
        """An amount model's: of these keys or all, in each of these steps or else for life."""


class Store(Reader, Protocol):
    """Safe to share between threads. Every method may raise Unavailable."""

    address: str
    """Where it is, with no secret in it."""

    @property
    def shards(self) -> Sequence["Shard"]:
        """The stores that take its commits. Most have just themselves."""

    def check(self) -> None:
        """Raise unless the store answers, has a known format and will keep what it is given."""

    def now(self) -> float:
        """The store's clock in Unix seconds, which is the same for all who use the store."""

    def key_count(self, reading: Reading) -> int:
        """How many keys the model has."""

    def catalog(self) -> Catalog:
        """Read anew only if the stamp has changed."""

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
        is_restored: bool = False,
    ) -> str:
        """Replace entries, free the counts of older generations, and return the new stamp.

        The entries that one of these `clears` are removed, with their counts.

        Stale unless the catalog has `stamp`, the models of `unchanged` have seen no new outcome
        and no first step, and the stored offsets are `offsets`.

        Shards refuse a change of keys or ids while one is behind the others, unless it
        `is_restored`: it was made before, and the store has lost it.
        """

    def totals_of(self, entry: Entry, keys: Sequence[str]) -> dict[str, int]:
        """The lifetime totals of those of these keys that have any."""

    def paused(self, stamp: str) -> AbstractContextManager[Callable[[], bool]]:
        """Commits wait until the block ends or the catalog loses `stamp`, for some seconds at most.

        It gives a function that tells whether that has held so far.
        """

    def finish_removals(self, name: str) -> None:
        """Carry out the forgettings in a model's entry, and any removal that was cut short."""

    def drop_quiet(self, entry: Entry, clock: float) -> int:
        """Remove the keys that had no event in the model's `idle` before `clock`, and count them.

        It may do nothing if someone has looked within a tenth of `idle`.
        """

    def memory(self, entries: Sequence[Entry], samples: int) -> list[int] | None:
        """All the models' bytes, from so many keys of each. None if the store will not tell."""

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        """Every (key, id) still held, once each. Some may be older than the model's `remember`."""

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        """Every name and record, once each."""

    def journal(self, names: Sequence[str]) -> list[str | None]:
        """Texts that notifiers keep, by name. journal.py says what they hold."""

    def amend_journal(self, name: str, before: str | None, texts: Mapping[str, str | None]) -> bool:
        """If `name` still has the text `before`, set these texts, or with None remove them."""

    # Only workers write what follows, so the embedded store has none of it.

    def offsets(self) -> dict[str, int]:
        """By lane, the offset of the next record to count."""

    def dead_letters(self, limit: int) -> list[DeadLetter]:
        """The newest first."""

    def dead_letter_totals(self) -> dict[str, int]:
        """By reason, of all time."""

    def skips(self, entry: Entry) -> Skips:
        """What a model has left out of its topic, with the warnings about today's mapping."""

    def reports(self) -> dict[str, str]:
        """What each worker last said of itself."""

    def close(self) -> None: ...


class Shard(Store, Protocol):
    """A store that is not made of others."""

    def commit(self, changes: Changes) -> str:
        """Apply all or nothing, and return the catalog's stamp after it."""

    def expire(self, entry: Entry, floor: int) -> None:
        """Free the steps below `floor`."""

    def recall(self, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
        """What is remembered of each id, by the name that `id_names` gives it."""

    def recall_units(self, entry: Entry, names: Sequence[str]) -> list[str | None]:
        """The records of an experiment's units, by name."""


class WorkerStore(Store, Protocol):
    """What Redis does beside, for workers."""

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
        is_restored: bool = False,
        moved_lanes: Sequence[tuple[str, str]] = (),
    ) -> str:
        """It also renames these lanes."""

    def forget_offsets(self, names: Sequence[str]) -> None: ...

    def floors(self) -> dict[str, int]:
        """By lane, the offset before which counting again is not exact. See shards/floors.py."""

    def set_floors(self, stamp: str, offsets: Mapping[str, int]) -> None:
        """Replace them all, by plain lane. Raises Stale as `put` does."""

    def note_counted(self, stamp: str, marks: Sequence[tuple[Entry | None, Mark]]) -> None:
        """For the topics that a model maps, or with None for our own. See `Reading.counted_to`."""

    def report(self, worker: str, text: str | None) -> None:
        """Replace a worker's report, or with None remove it."""
