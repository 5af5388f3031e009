"""Conditions joined by `and`, `or`, `not` and parentheses.

Format 1 had none of these, and took them for part of a name or a value. What it accepted keeps its
meaning, so a text may have two readings.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import msgspec

from streamer.core.conditions import (
    ORDERS,
    QUOTED,
    Condition,
    not_a_condition,
    parse_comparison,
    parse_condition,
)
from streamer.core.parsing import number
from streamer.core.patterns import BadPattern
from streamer.errors import BadRequest

MAX_LENGTH = 4096
MAX_DEPTH = 32

_PIECE = re.compile(
    rf"""(?<![^\s<>=(\[,])(?:{QUOTED})|[()\[\]]|(?<=[\s)\]"'])(and|or)(?=[\s(])""", re.I
)
_OPEN, _CLOSE, _NOT = re.compile(r"\s*\("), re.compile(r"\s*\)"), re.compile(r"(?i)\s*not(?=[\s(])")
_JOINS = {word: re.compile(rf"(?i)\s*{word}(?=[\s(])") for word in ("and", "or")}
_QUOTED_PATTERN = re.compile(r"""(?i)\smatches\s+["']""")


class Joined(msgspec.Struct, frozen=True):
    operator: str
    """`and`, `or`, or `not`, which has one part."""
    parts: "tuple[Expression, ...]"


Expression: TypeAlias = Condition | Joined


class Meanings(NamedTuple):
    """What a text in `where` or `success` means."""

    expression: Expression
    format: int
    whole: Condition | None = None
    """What it means instead for a row with a field of this name, such as `terms and conditions`."""
    slip: str | None = None
    """What is wrong with its pattern, because of which it can only be the name of a field."""

    @property
    def is_likely_whole(self) -> bool:
        """Whether that name is only words, as real names are."""
        *before, last = conditions_in(self.expression)
        return (
            self.whole is not None
            and not re.search(r"""^\(|^not\s*\(|"|\s'""", self.whole.field, re.I)
            and all(condition.operator is None for condition in before)
            and last.operator == self.whole.operator
        )


@lru_cache(maxsize=1_024)
def read(spelled: str) -> Meanings:
    """
    >>> read("status == fail or error").expression.values
    ('fail or error',)
    >>> both = read("bot and paid")
    >>> [each.field for each in conditions_in(both.expression)], both.whole.field
    (['bot', 'paid'], 'bot and paid')
    """
    text = spelled.strip()
    if len(text) > MAX_LENGTH:
        raise BadRequest(f"a condition has at most {MAX_LENGTH:,} characters")
    if (single := _in_format_1(text)) is None:
        return Meanings(_Parser(text).whole(), 2)
    try:
        expression = _Parser(text).whole()
    except BadPattern as error:
        return Meanings(single, 1, slip=str(error) if _QUOTED_PATTERN.search(text) else None)
    except BadRequest:
        return Meanings(single, 1)
    if next(conditions_in(expression)).field == single.field:
        return Meanings(single, 1)
    return Meanings(expression, 2, single)


def conditions_in(expression: Expression) -> Iterator[Condition]:
    if isinstance(expression, Condition):
        yield expression
    else:
        for part in expression.parts:
            yield from conditions_in(part)


def _in_format_1(text: str) -> Condition | None:
    """None if format 1 refuses it. There, a bound is a number, a word or an ISO time."""
    try:
        condition = parse_comparison(text)
        if condition.operator in ORDERS:
            (bound,) = condition.values
            if number(bound) is None and not bound[:1].isalpha():
                datetime.fromisoformat(bound)
    except ValueError:
        return None
    return condition


class _Parser:
    """Recursive descent. `not` binds tightest, then `and`, then `or`."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._depth = text, 0, 0

    def whole(self) -> Expression:
        expression = self._any()
        if rest := self._text[self._at :].strip():
            why = "a ) has no (" if rest[0] == ")" else "and or or must follow a )"
            raise not_a_condition(self._text, why)
        return expression

    def _any(self) -> Expression:
        return self._joined("or", lambda: self._joined("and", self._one))

    def _joined(self, word: str, part: Callable[[], Expression]) -> Expression:
        parts = [part()]
        while self._takes(_JOINS[word]):
            parts.append(part())
        return Joined(word, tuple(parts)) if len(parts) > 1 else parts[0]

    def _one(self) -> Expression:
        if self._takes(_NOT):
            return Joined("not", (self._deeper(self._one),))
        if self._takes(_OPEN):
            inner = self._deeper(self._any)
            if not self._takes(_CLOSE):
                raise not_a_condition(self._text, "a ( is never closed")
            return inner
        start, self._at = self._at, self._end_of_condition()
        if not (text := self._text[start : self._at].strip()):
            raise not_a_condition(self._text)
        if re.search(r"\s(and|or)\Z", text) and not re.search(r"[<>=,]\s*(and|or)\Z", text):
            raise not_a_condition(self._text, f"nothing follows {text.split()[-1]}")
        return parse_condition(text)

    def _deeper(self, part: Callable[[], Expression]) -> Expression:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise not_a_condition(self._text, f"it is nested more than {MAX_DEPTH} deep")
        inner = part()
        self._depth -= 1
        return inner

    def _end_of_condition(self) -> int:
        """Brackets that open within it are its own, as in `price (EUR) in (1, 2)`."""
        brackets = 0
        for piece in _PIECE.finditer(self._text, self._at):
            if piece[0] in ("(", "["):
                brackets += 1
            elif brackets:
                brackets -= piece[0] in (")", "]")
            elif piece[0] == ")":
                return piece.start()
            elif piece[1] and self._text[self._at : piece.start()].rstrip()[-1:] not in "<>=,":
                return piece.start()  # but not in `state == OR and …`
        return len(self._text)

    def _takes(self, pattern: re.Pattern[str]) -> bool:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match is not None
