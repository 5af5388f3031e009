"""A model's counts and prior as one question sees them, after its time options."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from streamer.core.dates import parse_time
from streamer.core.priors import Prior, parse_prior, pseudo_counts
from streamer.core.times import format_duration, format_time, parse_duration
from streamer.errors import BadRequest, Conflict, quoted, suggestion
from streamer.inference.posterior import Floats
from streamer.kinds import KINDS
from streamer.queries.question import AboutCounts, NotForAmounts, Span
from streamer.store.protocol import Row, Store

Counts = Mapping[str, float]
"""By outcome, without zeros. Integers, unless a half-life has weighted them."""


class View:
    """Reads the store for one question. Name its `key`, if it has one, to save a round trip.

    With `needs_steps`, the question is about history even if it has no time option.
    """

    takes_amounts: ClassVar[bool] = False
    """If it does, an amount model's rows have one outcome, which counts its events."""

    def __init__(
        self, store: Store, question: AboutCounts, key: str | None = None, needs_steps: bool = False
    ) -> None:
        self._store, self._key = store, key
        self._only: str | None = None
        self.reading = store.read(question.model, key, brief=True)
        self.entry, self.model = self.reading.entry, self.reading.model
        self.kind = KINDS[self.model.kind]
        if self.model.kind == "amount" and not self.takes_amounts:
            raise NotForAmounts(
                f'"{self.model.name}" has amounts, and this question is about outcomes; for '
                "amounts there are query, history, drift, top, compare, choose and rate"
            )
        self.warnings: list[str] = []
        """What the asker should know. Every answer carries them."""
        self.prior: Prior = self.model.prior
        if question.prior is not None:
            self.prior = parse_prior(question.prior, self.model.outcomes)
        self.steps: range | None = None
        """The steps that count; step n starts at n × model.step. None: lifetime counts."""
        self.half_life = None if question.half_life is None else parse_duration(question.half_life)
        if needs_steps or self.half_life or question.window is not None or question.at is not None:
            self.steps = self._steps_of(question)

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

    @property
    def outcome_count(self) -> int:
        """How many outcomes the model has, without reading their names."""
        return len(self.model.outcomes) if self.model.outcomes else self.reading.outcome_count

    @cached_property
    def outcomes(self) -> Sequence[str]:
        """Every outcome of the model: as declared, or for an open model sorted."""
        if self.model.outcomes is not None:
            return self.model.outcomes
        listed = self.reading.outcomes
        return sorted(self._store.outcomes(self.entry) if listed is None else listed)

    def outcomes_with(self, *rows: Counts) -> Sequence[str]:
        """`outcomes`, and any that a live stream brought between reading them and these rows."""
        if self.model.outcomes is not None:
            return self.model.outcomes
        newer = set().union(*rows).difference(self.outcomes)
        return sorted([*self.outcomes, *newer]) if newer else self.outcomes

    def prior_of(self, outcomes: Sequence[str]) -> Floats:
        return np.array(pseudo_counts(self.prior, outcomes), dtype=np.float64)

    def row(self, key: str) -> Counts:
        """One key's counts."""
        if self.steps is None:
            is_read = key == self._key and not any(self.reading.unlisted)
            return self.reading.row if is_read else self.rows_of([key])[key]
        total: dict[str, float] = {}
        for step, row in self.history(key).items():
            _add(total, row, self.weight(step))
        return total

    def rows_of(self, keys: Sequence[str]) -> dict[str, Counts]:
        """Some keys' counts, in their order. Short lifetime rows take one trip to the store."""
        if self.steps is None:
            return dict(zip(keys, self._store.rows_of(self.entry, keys, self._only), strict=True))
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
            return self._store.rows(self.entry, only=self._only)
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

    def history(self, key: str, steps: range | None = None) -> dict[int, Row]:
        """One key's unweighted counts in each step that has any, of the view's steps or these."""
        steps = self.steps if steps is None else steps
        assert steps is not None
        return self._store.history(self.entry, key, steps.start, steps.stop - 1, self._only)

    def busy_steps(self) -> list[int]:
        """Those of the view's steps in which any key has counts."""
        assert self.steps is not None
        return [step for step in self._store.steps(self.entry) if step in self.steps]

    def table(self, step: int) -> dict[str, Row]:
        """Every key's unweighted counts in one step."""
        return self._store.rows(self.entry, step, self._only)

    def weight(self, step: int) -> float:
        """2^(−age / half-life), where the last step has age 0."""
        if self.half_life is None or self.steps is None:
            return 1
        return float(2.0 ** ((step - self.steps[-1]) * self._step / self.half_life))

    def start_of(self, step: int) -> str:
        return format_time(step * self._step)

    def yes(self, category: str | int | None) -> str:
        """The outcome that counts as a yes, for a question that needs a yes or no."""
        if category is None:
            if self.kind.yes:
                return self.kind.yes
            raise BadRequest(
                f'"{self.model.name}" is a {self.model.kind} model: '
                "say which category counts as a yes, with --category"
            )
        if (name := str(category)) not in self.outcomes:
            near = suggestion(name, self.outcomes[:5_000])
            raise BadRequest(f'"{self.model.name}" has no outcome {quoted(name)}{near}')
        return name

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
