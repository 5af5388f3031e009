"""A mapping made ready to run: which fields to take, and how their columns become events."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from streamer.core.conditions import Condition
from streamer.core.keys import join_key
from streamer.core.mappings import FieldMapping, Source
from streamer.core.observations import DEFAULT_KEY, MAX_COUNT, check_model_name, text
from streamer.core.outcomes import Outcome, repeated
from streamer.counting.amounts import Amounts
from streamer.counting.coded import Coded
from streamer.counting.events import Events, RowNumbers, Seconds
from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.blocks import Block, Fault
from streamer.kinds.amount import AMOUNT
from streamer.kinds.coin import FAILURE, SUCCESS, flips
from streamer.mapping import slips
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Excluded, Sieve, plain_text
from streamer.mapping.logic import Test
from streamer.mapping.needs import Needs
from streamer.mapping.roles import Role, RoleName, blame
from streamer.mapping.rows import MappedRows, Use
from streamer.mapping.rows import Shared as Shared

_SPELLING = "missing", "timezone", "date_order", "time_format", "decimal"


class Plan:
    """`separator` is that of a table."""

    def __init__(self, model: str, mapping: FieldMapping, separator: str | None = None) -> None:
        if isinstance(mapping, Source):
            mapping.check_stored()
        else:
            mapping.check()
        try:
            check_model_name(model)
        except BadObservation as error:
            raise BadRequest(str(error)) from None
        self.model, self.mapping, self.kind = model, mapping, mapping.kind
        self.part: str | None = None
        """Of an experiment."""
        self._needs, self._separator = Needs(mapping), separator
        self.fields = self._needs.fields
        """What to ask a format for. Pass them on as they are: see `formats.wanted`."""
        self.required = self._needs.required
        """The fields without which no row counts."""
        self._needed: slips.Needed = {}
        tests = [self._test(spelled) for spelled in mapping.where]
        self._record_where = [test for test in tests if _is_of_record(test)]
        self._item_where = [test for test in tests if not _is_of_record(test)]
        self._key = self._key_uses()
        self._success = None if mapping.success is None else self._test(mapping.success)
        tests += [self._success] if self._success else []
        self._checks = [check for test in tests for check in slips.checks_of(test)]
        self._category = self._use("category", mapping.category) if mapping.category else None
        self._amount = self._use("amount", mapping.amount) if mapping.amount else None
        counts = mapping.successes, mapping.trials, mapping.count
        self._counts = [self._use("count", field) for field in counts if field]
        self._time = self._use("time", mapping.time) if mapping.time else None
        self._id = self._use("id", mapping.id) if mapping.id else None
        self._labels = [*self._key, self._category] if self._category else self._key
        self._spellings = list(map(slips.Spellings, self._labels))
        self._join, self._weigh = Conversion(_joined, object), Conversion(self._weighed)

    @property
    def compares(self) -> bool:
        """Whether a comparison decides which rows are successes."""
        return self._success is not None and any(part.operator for part in self._success.parts)

    def chunk(self, block: Block, shared: Shared | None = None) -> Chunk:
        """Fields are judged in the order of the lines below, and the first to object decides."""
        rows = MappedRows(block, self._needs.array, {} if shared is None else shared)
        sieve, warnings = Sieve(rows.size), dict[str, bool]()

        def column(use: Use) -> Any:
            return sieve.sift(rows.converted(use))

        def meet(tests: list[Test]) -> None:
            for test in tests:
                sieve.skip(~sieve.sift(test(rows)), f"where {quoted(test.text)} is false")

        meet(self._record_where)
        if self._needs.array:
            sieve.sift(rows.itemless())
        meet(self._item_where)
        parts = list(map(column, self._key))
        said = [column(self._category)] if self._category else []
        labels = parts + said
        if self._success:
            answers = self._success(rows)
            warnings.update(slips.in_success(self._success, answers, rows, sieve.kept))
            said = [Coded((FAILURE, SUCCESS), sieve.sift(answers).astype(np.intp))]
        if amounts := self._amount and Amounts(column(self._amount)):
            said = [Coded((AMOUNT,), np.zeros(rows.size, np.intp))]
        said += map(column, self._counts)
        times, ids = (column(use) if use else None for use in (self._time, self._id))
        if self._id and ids is not None:
            warnings.update(slips.null_words(self._id, ids[sieve.kept].tolist(), "one id"))
            if (depth := len(self._id.origin.arrays)) < len(self._needs.arrays):
                # Items that share their record's id must not pass for repeats of each other.
                ids = sieve.sift(_item_ids(list(map("{}#{}".format, ids, rows.positions(depth)))))
        for row, why in rows.doubts().items():
            sieve.refuse(row, BadObservation(why))
        keys, outcomes = self._combined(sieve, parts, said, times)

        kept = np.flatnonzero(sieve.kept)
        if rows.size:
            warnings.update(self._warnings(rows, labels, kept))
            if isinstance(self.mapping, Source):
                warnings.update(slips.not_in_topic(self._needed, rows))
            elif block.sources is None:
                warnings.update(slips.not_in_cells(self._needed, rows))
        columns: list[Any] = [keys, outcomes, times, ids, amounts]
        columns = [None if each is None else each[kept] for each in columns]
        return Chunk(
            events=[Events(self.model, self.kind, kept, *columns)],
            faults=block.faults + [rows.fault(row, sieve.bad[row]) for row in sorted(sieve.bad)],
            fault=partial(self._refused, rows),
            skipped=sieve.skipped,
            warnings=warnings,
            origins=rows.origins,
        )

    def _key_uses(self) -> list[Use]:
        return [self._use("key", field) for field in self.mapping.key]

    def _combined(
        self, sieve: Sieve, parts: list[Any], said: list[Any], times: Seconds | None
    ) -> tuple[Any, Any]:
        """The keys and the outcomes, from the columns that each is made of."""
        outcomes = said[0] if len(said) == 1 else sieve.combine(self._weigh, said)
        if len(parts) > 1:
            return sieve.combine(self._join, parts), outcomes
        return parts[0] if parts else np.full(len(sieve.kept), DEFAULT_KEY, object), outcomes

    def _use(self, name: RoleName, field: str, condition: Condition | None = None) -> Use:
        spelling = FieldMapping(**{each: getattr(self.mapping, each) for each in _SPELLING})
        role = Role(name, field, condition, spelling, self._separator)
        use = Use(self._needs.origin(field), role)
        if self._needs.is_needed(use.origin):
            self._needed[use] = self._needs.wholes(use.origin)
        return use

    def _test(self, spelled: str) -> Test:
        reading = self.mapping.reading(spelled)
        test = Test(spelled, reading, lambda each: self._use("condition", each.field, each))
        if test.whole:
            self._needed.pop(test.whole, None)
        return test

    def _warnings(self, rows: MappedRows, labels: list[Any], kept: RowNumbers) -> slips.Warnings:
        for check in self._checks:
            yield from check(rows)
        for spellings, column in zip(self._spellings, labels, strict=True):
            if spellings.is_watching:
                some = column[kept]
                labelled = some.compact().values if isinstance(some, Coded) else some.tolist()
                spellings.see(labelled, len(kept))
            yield from spellings.warnings()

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

    def _refused(self, rows: MappedRows, row: int, error: BadObservation) -> Fault:
        """A refusal by the model's definition or a limit, in terms of the row's field and value."""
        use, problem = None, ""
        if error.reason == "future":
            use, problem = self._time, "is more than a day ahead"
        elif error.reason == "unknown_category":
            use = self._category
            problem = f"is not one of the categories of {quoted(self.model, 128)}"
        if use is not None:
            error = BadObservation(
                f"{blame(use.role.field, rows.value(use, row))}, which {problem}", error.reason
            )
        return rows.fault(row, error)


def _is_of_record(test: Test) -> bool:
    return not any(use.origin.arrays for use in test.parts.values())


def _checked(noun: str, value: str) -> str | Excluded:
    try:
        return text(noun, value)
    except BadObservation as error:
        return Excluded(str(error), error.reason)


def _joined(parts: Sequence[str]) -> str | Excluded:
    return _checked("key", join_key(parts))


_item_ids = Conversion(partial(_checked, "id"), object, plain_text)
