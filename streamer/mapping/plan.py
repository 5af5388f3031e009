"""A mapping made ready to run: which fields to take, and how their columns become events."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from streamer.core.keys import join_key
from streamer.core.mappings import FieldMapping, parse_condition
from streamer.core.observations import DEFAULT_KEY, MAX_COUNT, check_model_name, text
from streamer.core.outcomes import Outcome, repeated
from streamer.counting.coded import Coded
from streamer.counting.events import Events
from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.blocks import Block, Fault
from streamer.kinds.coin import FAILURE, SUCCESS, flips
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Converted, Excluded, Sieve
from streamer.mapping.conditions import tests_absence
from streamer.mapping.roles import Role, RoleName, blame, conversion

Shared: TypeAlias = dict[Role, Converted]
"""The columns of one block that have been converted, for the next model that needs them."""

_SPELLING = "missing", "timezone", "date_order", "time_format", "decimal"


class Plan:
    """`separator` is that of a table."""

    def __init__(self, model: str, mapping: FieldMapping, separator: str | None = None) -> None:
        mapping.check()
        try:
            check_model_name(model)
        except BadObservation as error:
            raise BadRequest(str(error)) from None
        self.model, self.mapping = model, mapping
        self.fields: list[str] = []
        self.required: set[str] = set()
        """The fields without which no row counts."""
        self._separator = separator
        self._where = [self._role("condition", spelled) for spelled in mapping.where]
        self._key = [self._role("key", field) for field in mapping.key]
        named: list[tuple[RoleName, str | None]] = [
            ("condition", mapping.success),
            ("category", mapping.category),
            ("count", mapping.successes),
            ("count", mapping.trials),
        ]
        self._outcome = [self._role(name, field) for name, field in named if field is not None]
        self._count = self._role("count", mapping.count) if mapping.count else None
        self._time = self._role("time", mapping.time) if mapping.time else None
        self._id = self._role("id", mapping.id) if mapping.id else None
        self._join, self._weigh = Conversion(_joined, object), Conversion(self._weighed)

    @property
    def compares(self) -> bool:
        success = self.mapping.success
        return success is not None and parse_condition(success).operator is not None

    def chunk(self, block: Block, shared: Shared | None = None) -> Chunk:
        """Fields are judged in the order of the lines below, and the first to object decides."""
        done, sieve = {} if shared is None else shared, Sieve(len(block.places))

        def column(role: Role) -> Any:
            if role not in done:
                done[role] = conversion(role)(block.columns[role.field])
            return sieve.sift(done[role])

        for role in self._where:
            sieve.skip(~column(role), f"where {quoted(role.condition)} is false")
        parts = list(map(column, self._key))
        said = list(map(column, self._outcome))
        if self.mapping.success is not None:
            said = [Coded((FAILURE, SUCCESS), said[0].astype(np.intp))]
        if self._count:
            said.append(column(self._count))
        times, ids = (column(role) if role else None for role in (self._time, self._id))
        for row, why in block.doubts.items():
            sieve.refuse(row, BadObservation(why))
        outcomes = said[0] if len(said) == 1 else sieve.combine(self._weigh, said)
        if len(parts) > 1:
            parts = [sieve.combine(self._join, parts)]

        kept = np.flatnonzero(sieve.kept)
        keys = parts[0] if parts else np.full(len(sieve.kept), DEFAULT_KEY, object)
        columns: list[Any] = [c if c is None else c[kept] for c in (keys, outcomes, times, ids)]
        return Chunk(
            events=[Events(self.model, self.mapping.kind, kept, *columns)],
            faults=block.faults + [block.fault(row, error) for row, error in sieve.bad.items()],
            fault=partial(self._refused, block),
            skipped=sieve.skipped,
        )

    def _role(self, name: RoleName, spelled: str) -> Role:
        condition = parse_condition(spelled) if name == "condition" else None
        field = condition.field if condition else spelled
        if field not in self.fields:
            self.fields.append(field)
        if not (condition and tests_absence(condition)):
            self.required.add(field)
        spelling = FieldMapping(**{each: getattr(self.mapping, each) for each in _SPELLING})
        return Role(name, field, spelled if condition else None, spelling, self._separator)

    def _weighed(self, said: tuple[Any, ...]) -> Outcome | Excluded:
        """The outcome of a row that stands for several events."""
        m = self.mapping
        outcome, times = said[0], said[-1] if m.count else 1
        if m.trials is not None:
            successes, trials = said[:2]
            if successes > trials:
                more = f"which is more than the {trials} of {quoted(m.trials)}"
                return Excluded(f"{blame(str(m.successes), successes)}, {more}", "invalid")
            if trials * times > MAX_COUNT:
                return Excluded(
                    f"{quoted(m.trials)} times {quoted(m.count)} is past 10^12", "limit"
                )
            outcome = flips(successes, trials)
        return repeated(outcome, times)

    def _refused(self, block: Block, row: int, error: BadObservation) -> Fault:
        """A refusal by the model's definition or a limit, in terms of the row's field and value."""
        field, problem = None, ""
        if error.reason == "future":
            field, problem = self.mapping.time, "is more than a day ahead"
        elif error.reason == "unknown_category":
            field = self.mapping.category
            problem = f"is not one of the categories of {quoted(self.model, 128)}"
        if field is not None:
            error = BadObservation(
                f"{blame(field, block.columns[field][row])}, which {problem}", error.reason
            )
        return block.fault(row, error)


def _joined(parts: Sequence[str]) -> str | Excluded:
    try:
        return text("key", join_key(parts))
    except BadObservation as error:
        return Excluded(str(error), error.reason)
