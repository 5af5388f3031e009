"""Warnings about rows that count as the mapping says, though its author likely meant otherwise.

Each is a text with whether this block bears it out; see `Chunk.warnings`. No text holds a value
of a record, beyond a few fixed words.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from streamer.core.conditions import Condition
from streamer.errors import quoted
from streamer.formats.values import Value, not_available, yes_or_no
from streamer.mapping.columns import Converted, Mask
from streamer.mapping.conditions import BOOLEANS
from streamer.mapping.logic import Test, causes_of, is_answered
from streamer.mapping.rows import MappedRows, Use

Warnings: TypeAlias = Iterator[tuple[str, bool]]

_NULL_WORDS = frozenset(
    [r"\N", "NULL", "Null", "null", "(null)", "undefined", "None", "nil", "NaN", "nan", "N/A", "NA"]
)
_JOINING = re.compile(r"\s(and|or)[\s(]|&&|\|\|", re.I)
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}(\.0{1,30})?")
_WATCHED = 100_000


def in_test(test: Test, rows: MappedRows) -> Warnings:
    is_whole = test.whole is not None and bool(rows.has(test.whole.origin).any())
    for use in [test.whole] if test.whole and is_whole else test.parts.values():
        if condition := use.role.condition:
            yield from _never_equal(condition, use, rows)
            if condition.tests_absence:
                yield from null_words(use, rows.values(use), "a value", condition.values)
            elif condition.values and all(value.lower() in BOOLEANS for value in condition.values):
                yield from _neither_yes_nor_no(use, rows.values(use))
    if test.reading.slip:
        yield test.reading.slip, rows.is_absent(next(iter(test.parts.values())).origin)
    if test.whole and test.reading.whole and test.reading.whole.tests_absence:
        whole, joined = rows.converted(test.whole), test.joined(rows)
        differs = (whole.values != joined.values) | ~is_answered(joined)
        if is_whole or (test.whole_rows(rows) & differs).any():
            warning = (
                f"{quoted(test.whole.role.field)} was taken for one field in rows that have none "
                f"of its parts; if it is several, put {quoted(test.text)} in parentheses"
            )
            yield warning, not is_whole


def in_success(test: Test, answers: Converted, rows: MappedRows, kept: Mask) -> Warnings:
    """With `a or b`, a row without b counts if it is a success, and is skipped if it may not be."""
    if len(test.parts) < 2 or not len(answers.excluded):
        return
    parts = {use.role.field: rows.converted(use) for use in test.parts.values()}
    has_answer = np.logical_or.reduce([is_answered(part) for part in parts.values()])
    unknown = kept & has_answer & ~is_answered(answers)
    is_skipped = np.array([not cause.reason for cause in causes_of(answers)[unknown]], bool)
    for field, part in parts.items():
        if not is_answered(part)[unknown][is_skipped].all():
            warning = (
                f"rows without {quoted(field)} count only if the rest of the condition decides, "
                f"which tilts the rate; to count them all, add {quoted(f'{field} != null and', 99)}"
                " before its test"
            )
            yield warning, True


def not_in_cells(uses: Iterable[Use], rows: MappedRows) -> Warnings:
    """A table's header cannot tell whether a path into its cells is misspelled."""
    for use in uses:
        warning = f"no row has {quoted(use.role.field)}; is it spelled as in the cells' JSON?"
        yield warning, rows.is_absent(use.origin)


def null_words(use: Use, values: Iterable[Value], noun: str, meant: Sequence[str] = ()) -> Warnings:
    for word in sorted(_NULL_WORDS.intersection(values)):
        if word not in meant and word not in use.role.spelling.missing:
            warning = (
                f"{quoted(use.role.field)} is {quoted(word)} in some rows, which counts as {noun}; "
                f"if it means none, give --missing '{word}'"
            )
            yield warning, True


class Spellings:
    """Notices labels like 1 and 1.0 in one field, which may come blocks apart.

    It gives up on a field whose first rows hold no number, or that holds too many.
    """

    def __init__(self, use: Use) -> None:
        self._field = use.role.field
        self._numbers: set[str] = set()
        self._pointed: set[str] = set()
        """The numbers that were seen with .0, without it."""
        self._rows = 0
        self._is_mixed = False

    @property
    def is_watching(self) -> bool:
        is_worth_it = len(self._numbers) < _WATCHED if self._numbers else self._rows < _WATCHED
        return is_worth_it and not self._is_mixed

    def see(self, labels: Iterable[str], rows: int) -> None:
        self._rows += rows
        new = set(filter(_WHOLE_NUMBER.fullmatch, set(labels) - self._numbers))
        pointed = {label.partition(".")[0] for label in new if "." in label}
        self._numbers |= new
        self._pointed |= pointed
        self._is_mixed = not (pointed.isdisjoint(self._numbers) and new.isdisjoint(self._pointed))

    def warnings(self) -> Warnings:
        if self._is_mixed:
            rule = quoted(rf"{self._field}: \.0+$ ->", 200)[1:-1]
            warning = (
                f"{quoted(self._field)} has values like 1 and 1.0, which are counted apart; "
                f"to join them, give --rewrite '{rule}'"
            )
            yield warning, True


def _never_equal(condition: Condition, use: Use, rows: MappedRows) -> Warnings:
    if condition.operator in ("matches", "not matches"):
        return
    for value in condition.values:
        if value in condition.in_quotes:
            continue
        if _JOINING.search(value):
            advice = "for several conditions, put each in parentheses: (a == 1) or (b)"
            advice = f"for one of several values, write FIELD in A, B; {advice}"
        elif "," in value:
            advice = "for one of several values, write FIELD in A, B or FIELD not in A, B"
        else:
            continue
        equal = Condition(condition.field, "==", (value,))
        found = rows.converted(Use(use.origin, use.role._replace(condition=equal)))
        warning = f"{quoted(condition.field)} is never {quoted(value)}, which is read as one value"
        yield f"{warning}; {advice}", not (found.values & is_answered(found)).any()


def _neither_yes_nor_no(use: Use, values: Sequence[Value]) -> Warnings:
    texts = {value for value in set(values) if isinstance(value, str)}
    for text in texts.difference(use.role.spelling.missing):
        if yes_or_no(text) is None and not not_available(text):
            warning = (
                f"{quoted(use.role.field)} has values that are neither yes nor no, "
                "so they equal neither true nor false"
            )
            yield warning, True
            return
