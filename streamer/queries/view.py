"""A model's counts and prior as one question sees them, after its time options and segment."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, TypeVar

from streamer.core.dates import parse_time
from streamer.core.groups import Groups
from streamer.core.times import format_duration, format_time, parse_duration
from streamer.errors import BadRequest, Conflict
from streamer.queries.outcomes import OutcomeView
from streamer.queries.question import AboutCounts, NotForAmounts, Span
from streamer.queries.segments import named_keys, segment_of, segmented
from streamer.store.protocol import Flips, History, Outcomes, Reader, Reading, Row
from streamer.store.segmented import SegmentedStore

K = TypeVar("K")

Counts = Mapping[str, float]
"""By outcome, without zeros. Integers, unless a half-life has weighted them."""


class View(OutcomeView):
    """Reads the store for one question. Name its `key`, if it has one, to save a round trip.

    With `needs_steps`, the question is about history even if it has no time option. A caller that
    has just taken the brief `reading` of that key may pass it on.
    """

    takes_amounts: ClassVar[bool] = False
    """If it does, an amount model's rows have one outcome, which counts its events."""

    def __init__(
        self,
        store: Reader,
        question: AboutCounts,
        key: str | None = None,
        needs_steps: bool = False,
        reading: Reading | None = None,
    ) -> None:
        self._store, self._key = store, key
        self._only: Outcomes | None = None
        reading = reading or store.read(question.model, key, brief=True)
        if reading.model.experiment:
            raise BadRequest(
                f'"{question.model}" is an experiment; ask for its results with: '
                f"streamer experiment {question.model}"
            )
        if reading.model.kind == "amount" and not self.takes_amounts:
            raise NotForAmounts(
                f'"{question.model}" has amounts, and this question is about outcomes; for '
                "amounts there are query, history, drift, top, compare, choose and rate"
            )
        super().__init__(store, reading, question)
        self.steps: range | None = None
        """The steps that count; step n starts at n × model.step. None: lifetime counts."""
        self.half_life = None if question.half_life is None else parse_duration(question.half_life)
        if needs_steps or self.half_life or question.window is not None or question.at is not None:
            self.steps = self._steps_of(question)
        self.segment = segment_of(self.model, question)
        if self.segment:
            self._store, warnings = segmented(store, reading, self.segment, named_keys(question))
            self.warnings += warnings
            self.reading = self._store.read(question.model, key if self.steps is None else None)

    @property
    def span(self) -> Span | None:
        """What an answer says of the time that it covers. None for lifetime counts."""
        if self.steps is None:
            return None
        return Span(
            start=self.start_of(self.steps.start),
            end=self.start_of(self.steps.stop),
            step=format_duration(self._step),
            steps=len(self.steps),
            half_life=format_duration(self.half_life) if self.half_life else None,
        )

    def row(self, key: str) -> Counts:
        """One key's counts."""
        if self.steps is None:
            is_read = key == self._key and not any(self.reading.unlisted)
            return self.named(self.reading.row) if is_read else self.rows_of([key])[key]
        total: dict[str, float] = {}
        if self.half_life is None:  # whole numbers add up alike in any order
            for row in self.history(key).values():
                for outcome, n in row.items():
                    total[outcome] = total.get(outcome, 0) + n
            return dict(sorted(total.items()))
        for step, row in self.history(key).items():
            _add(total, row, self.weight(step))
        return total

    def rows_of(self, keys: Sequence[str]) -> dict[str, Counts]:
        """Some keys' counts, in their order. Short lifetime rows take one trip to the store."""
        if self.steps is None:
            rows = self._store.rows_of(self.entry, keys, self._only)
            return {**self._named(dict(zip(keys, rows, strict=True)))}
        return {key: self.row(key) for key in keys}

    def head(self, key: str) -> tuple[Counts, tuple[int, int]]:
        """Enough of `row` to hold the likeliest, and the categories and observations left out."""
        if self.steps is not None or not isinstance(self.prior, float):
            return self.row(key), (0, 0)
        is_read = key == self._key
        reading = self.reading if is_read else self._store.read(self.model.name, key, brief=True)
        return reading.row, reading.unlisted

    def rows(self) -> Mapping[str, Counts]:
        """The counts of every key that has any."""
        if self.steps is None:
            return self._named(self._store.rows(self.entry, only=self._only))
        totals: dict[str, dict[str, float]] = {}
        for step in self.busy_steps():
            if weight := self.weight(step):
                for key, row in self.table(step).items():
                    _add(totals.setdefault(key, {}), row, weight)
        return totals

    def totals(self) -> Counts:
        """How many observations each key has."""
        if self.steps is None:
            return self._store.totals(self.entry)
        return {key: sum(row.values()) for key, row in self.rows().items()}

    def history(self, key: str, steps: range | None = None) -> History:
        """One key's unweighted counts in each step that has any, of the view's steps or these."""
        steps = self.steps if steps is None else steps
        assert steps is not None
        return self.histories([key], steps)[0]

    def histories(self, keys: Sequence[str], steps: range) -> list[History]:
        """The `history` of each of these distinct keys, read together."""
        return list(map(self._named, self._store.histories(self.entry, keys, steps, self._only)))

    def busy_steps(self) -> list[int]:
        """Those of the view's steps in which any key has counts, in the segment or not."""
        assert self.steps is not None
        return [step for step in self._whole.steps(self.entry) if step in self.steps]

    def table(self, step: int) -> dict[str, Row]:
        """Every key's unweighted counts in one step."""
        return self._named(self._store.rows(self.entry, step, self._only))

    @property
    def has_flips(self) -> bool:
        """Whether its rows have just a success and a failure."""
        return self._only is not None or (self.model.kind == "coin" and not self.several)

    def flips(self, step: int) -> Flips:
        """The `table` of a view that `has_flips`, as columns."""
        return self._store.flips(self.entry, step, self._only)

    def as_counted(self, events: dict[str, Row]) -> dict[str, Row]:
        """Counts that are not in the store, under the keys and outcomes that `rows` has."""
        if self.segment:
            groups = Groups(self.model, self.segment, events)
            self.warnings += [f"of the events, {text}" for text in groups.left_out()]
            events = groups.added_up({key: events[key] for key in groups.of_key})
        self._fold_unseen(events.values())
        return {key: self.named(row) for key, row in events.items()}

    def keys_in(self, keys: Iterable[str]) -> int:
        """How many of the model's own keys are read for these."""
        if not isinstance(self._store, SegmentedStore):
            return len(list(keys))
        return sum(len(self._store.groups.members.get(key, ())) for key in keys)

    def weight(self, step: int) -> float:
        """2^(−age / half-life), where the last step has age 0."""
        if self.half_life is None or self.steps is None:
            return 1
        return float(2.0 ** ((step - self.steps[-1]) * self._step / self.half_life))

    def start_of(self, step: int) -> str:
        return format_time(step * self._step)

    def _named(self, rows: dict[K, Row]) -> dict[K, Row]:
        if self._only or not self.several:
            return rows
        return {place: self.named(row) for place, row in rows.items()}

    @property
    def _step(self) -> int:
        if not self.model.step:
            raise Conflict(
                f'"{self.model.name}" keeps no history; turn it on, for events from then on, with: '
                f"streamer define {self.model.name} --step 1h --keep 30d"
            )
        return self.model.step

    def _steps_of(self, question: AboutCounts) -> range:
        step, now = self._step, time.time()
        at = "now" if question.at is None else question.at
        last = int((now if at == "now" else parse_time(at)) // step)
        first = self.reading.horizon(now)
        if first is None:
            first = self.model.horizon(last, now)
        elif last < first:
            raise Conflict(
                f'the history of "{self.model.name}" goes back only to {self.start_of(first)}'
            )
        if question.window is not None:
            first = max(first, last + 1 + parse_duration(question.window) // -step)
        return range(first, last + 1)


def _add(total: dict[str, float], row: Row, weight: float) -> None:
    if weight:  # it underflows to 0 after 1,075 half-lives
        for outcome, n in sorted(row.items()):  # so that later sums do not depend on the store
            total[outcome] = total.get(outcome, 0) + n * weight
