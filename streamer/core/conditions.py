"""A condition on one field: `FIELD OP VALUE`, or a yes/no field alone."""

import re

import msgspec

from streamer.core.patterns import compiled
from streamer.errors import BadRequest, quoted

QUOTED = r""""[^"]*"|'[^']*'"""
ORDERS = ("<", "<=", ">", ">=")

_FIELD = rf"""({QUOTED}|[^"'<>=][^<>=]*?)(?<!\s)"""
_COMPARISON = re.compile(rf"{_FIELD}\s*(==|!=|<=|>=|<|>)(.*)", re.S)
_MEMBERSHIP = re.compile(rf"{_FIELD}\s+(in)\s(.*)", re.S | re.I)
_EXCLUSION = re.compile(rf"{_FIELD}\s+not\s+in(?=[\s(\[])(.*)", re.S | re.I)
_SEARCH = re.compile(rf"""{_FIELD}\s+(not\s+)?matches\s+({QUOTED}|[^\s"'<>=]+)""", re.S | re.I)
_LIST_ITEM = re.compile(rf"(?:^|,)\s*({QUOTED}|[^,]*)\s*(?=,|$)")

_JOINING = re.compile(r"(^|\s)(and|or)[\s(]|&&|\|\|", re.I)
_LISTING = re.compile(r"[,|]|^[(\[{][^)\]}]*$")
_NULL = re.compile(r"null|none|nil", re.I)


class Condition(msgspec.Struct, frozen=True):
    """A yes/no field has no operator."""

    field: str
    operator: str | None = None
    values: tuple[str, ...] = ()
    in_quotes: frozenset[str] = frozenset()
    """The values that were written only in quotes."""

    @property
    def tests_absence(self) -> bool:
        """Whether it compares with "" or null, so that an absent value has an answer."""
        is_equality = self.operator in ("==", "!=", "in", "not in")
        return is_equality and not {"", "null"}.isdisjoint(self.values)

    def doubt(self, value: str) -> str | None:
        """Advice, if one of its values looks as if it was not meant as plain text."""
        if value in self.in_quotes or self.operator in ("matches", "not matches"):
            return None
        several = (
            "is read as one value; for several values, write FIELD in A, B or FIELD not in A, B"
        )
        if _JOINING.search(value):
            return f"{several}; for several conditions, put the first in parentheses: (a == 1) or b"
        if self.operator in ORDERS:
            return None
        if value.startswith(("“", "‘")):
            return "has curly quotes; write straight ones"
        if _NULL.fullmatch(value) and not self.tests_absence:
            return "is read as text; for a missing value, write null"
        return several if _LISTING.search(value) else None


def parse_condition(text: str) -> Condition:
    """Quotes protect a field or a value that looks like an operator.

    >>> parse_condition("status not in 404, 499").values
    ('404', '499')
    >>> parse_condition('path matches "^/a=b"').values
    ('^/a=b',)
    """
    text = text.strip()
    if search := _SEARCH.fullmatch(text):
        compiled(pattern := unquoted(search[3]))
        operator = "not matches" if search[2] else "matches"
        return Condition(_checked(search[1], text), operator, (pattern,))
    exclusion = _EXCLUSION.fullmatch(text)
    if exclusion and _is_list(exclusion[2], text):
        return _of(exclusion[1], "not in", _items(exclusion[2]), text)
    return parse_comparison(text)


def parse_comparison(text: str) -> Condition:
    """The conditions of format 1, which has neither `not in` nor `matches`.

    >>> parse_comparison("city in Paris, 'Washington, DC'").values
    ('Paris', 'Washington, DC')
    """
    listed = _MEMBERSHIP.fullmatch(text)
    if listed and (not _COMPARISON.fullmatch(text) or listed[3].lstrip().startswith(("'", '"'))):
        if listed[1].lower().endswith(" not"):
            raise not_a_condition(text)
        return _of(listed[1], "in", _items(listed[3]), text)
    if match := _COMPARISON.fullmatch(text):
        return _of(match[1], match[2], [match[3]], text)
    return Condition(_checked(text, text))


def unquoted(part: str) -> str:
    part = part.strip()
    return part[1:-1] if re.fullmatch(QUOTED, part) else part


def not_a_condition(text: str, why: str | None = None) -> BadRequest:
    why = why or (
        "write FIELD OP VALUE, with OP one of == != < <= > >= in, not in, matches; join several "
        "with and, or; put quotes around a field or value that holds <, > or ="
    )
    return BadRequest(f"{quoted(text)} is not a condition: {why}")


def _is_list(rest: str, text: str) -> bool:
    """`days not in office > 3` compares a field of that name."""
    return not _COMPARISON.fullmatch(text) or rest.lstrip(" ([").startswith(("'", '"'))


def _items(text: str) -> list[str]:
    text = text.strip()
    return _LIST_ITEM.findall(text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text)


def _of(field: str, operator: str, spelled: list[str], text: str) -> Condition:
    values = tuple(_checked(value, text) for value in spelled)
    bare = {value for value, given in zip(values, spelled, strict=True) if value == given.strip()}
    return Condition(_checked(field, text), operator, values, frozenset(values) - bare)


def _checked(part: str, text: str) -> str:
    part = part.strip()
    if not re.fullmatch(QUOTED, part) and (not part or re.search(r"""[<>=]|^["']""", part)):
        raise not_a_condition(text)
    return unquoted(part)
