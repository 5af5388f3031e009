"""Which rows meet a text of `where` or `success`.

A row's answer is yes, no, or unknown because a value is missing or bad. One yes decides an `or`
and one no decides an `and`, whatever the other parts are. Their order never matters.
"""

from collections.abc import Callable, Sequence

import numpy as np

from streamer.core.conditions import Condition
from streamer.core.expressions import Expression, Meanings, conditions_in
from streamer.counting.coded import coded
from streamer.counting.events import Objects, objects
from streamer.mapping.columns import Converted, Mask
from streamer.mapping.rows import MappedRows, Use


class Test:
    """`use` makes a condition on one field ready to run."""

    def __init__(self, text: str, reading: Meanings, use: Callable[[Condition], Use]) -> None:
        self.text, self.reading = text, reading
        self.parts = {each: use(each) for each in conditions_in(reading.expression)}
        self.whole = use(reading.whole) if reading.whole else None

    def __call__(self, rows: MappedRows) -> Converted:
        joined = self.joined(rows)
        if not self.whole or not (is_whole := self.whole_rows(rows)).any():
            return joined
        whole = rows.converted(self.whole)
        causes = np.where(is_whole, causes_of(whole), causes_of(joined))
        return _converted(np.where(is_whole, whole.values, joined.values), causes)

    def joined(self, rows: MappedRows, expression: Expression | None = None) -> Converted:
        expression = expression or self.reading.expression
        if isinstance(expression, Condition):
            return rows.converted(self.parts[expression])
        parts = [self.joined(rows, part) for part in expression.parts]
        if expression.operator == "not":
            return parts[0]._replace(values=~parts[0].values)
        return _decided_by(expression.operator == "or", parts)

    def whole_rows(self, rows: MappedRows) -> Mask:
        """Where the text is a condition on one field, with a name like `terms and conditions`."""
        if not self.whole:
            return np.zeros(rows.size, bool)
        has_whole = rows.has(self.whole.origin)
        if not self.reading.is_likely_whole:
            return has_whole
        has_part = np.logical_or.reduce([rows.has(use.origin) for use in self.parts.values()])
        is_whole: Mask = has_whole | ~has_part
        return is_whole


def causes_of(column: Converted) -> Objects:
    """None for a row that has an answer."""
    causes = np.full(len(column.values), None, object)
    causes[column.excluded] = objects(column.causes.tolist(), len(column.excluded))
    return causes


def is_answered(column: Converted) -> Mask:
    answered = np.ones(len(column.values), bool)
    answered[column.excluded] = False
    return answered


def _decided_by(answer: bool, parts: Sequence[Converted]) -> Converted:
    """Where no part gives that answer, a bad value is the cause before a missing one."""
    size = len(parts[0].values)
    is_decided = np.logical_or.reduce([(p.values == answer) & is_answered(p) for p in parts])
    if not any(len(part.excluded) for part in parts):
        return Converted(is_decided == answer)
    causes, weights = np.full(size, None, object), np.zeros(size, np.intp)
    for part in parts:
        own = part.causes.compact()
        weight = np.array([2 if cause.reason else 1 for cause in own.values], np.intp)[own.codes]
        is_worse = (weight > weights[part.excluded]) & ~is_decided[part.excluded]
        rows = part.excluded[is_worse]
        causes[rows] = objects(own.values, len(own.values))[own.codes[is_worse]]
        weights[rows] = weight[is_worse]
    return _converted(is_decided == answer, causes)


def _converted(values: Mask, causes: Objects) -> Converted:
    excluded = np.flatnonzero(causes.astype(bool))
    return Converted(values, excluded, coded(causes[excluded].tolist(), len(excluded)))
