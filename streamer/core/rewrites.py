"""A rule that rewrites a field: `FIELD: PATTERN -> REPLACEMENT`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from streamer.core.conditions import QUOTED, unquoted
from streamer.core.expressions import MAX_LENGTH
from streamer.core.patterns import compiled
from streamer.errors import BadRequest, quoted

MAX_REWRITES = 100

_TARGET = re.compile(rf"({QUOTED}|\S.*?)(?:(?<!\s)\s+as\s+({QUOTED}|\S.*))?", re.S)
_HEAD = re.compile(rf"((?:{QUOTED})?.*?):\s(.*)", re.S)
_CHANGE = re.compile(rf"\s*({QUOTED}|\S.*?)(?<!\s)\s+->(?:\s(.*))?", re.S)
_SPECIAL = re.compile(r"(\\.?|\$\{?\d)", re.S)


class Rewrite(NamedTuple):
    field: str
    name: str
    """Of the result. It is that of the field, unless `FIELD as NAME` gives another."""
    pattern: str
    replacement: tuple[str | int, ...]
    """Texts, and the numbers of the pattern's groups."""


@lru_cache(maxsize=1_024)
def parse_rewrite(spelled: str) -> Rewrite:
    r"""
    >>> parse_rewrite(r"status as class: ^(.)..$ -> \1xx")
    Rewrite(field='status', name='class', pattern='^(.)..$', replacement=(1, 'xx'))
    """
    if len(spelled) > MAX_LENGTH:
        raise BadRequest(f"a rewrite has at most {MAX_LENGTH:,} characters")
    head = _HEAD.fullmatch(spelled.strip())
    target = head and _TARGET.fullmatch(head[1].strip())
    change = head and _CHANGE.fullmatch(head[2])
    if not target or not change:
        raise BadRequest(
            f"{quoted(spelled)} is not a rewrite: write FIELD: PATTERN -> REPLACEMENT, "
            "with a space after the colon and around the arrow"
        )
    field, pattern = unquoted(target[1]), unquoted(change[1])
    replacement = _replacement(unquoted(change[2] or ""), compiled(pattern).groups)
    return Rewrite(field, unquoted(target[2]) if target[2] else field, pattern, replacement)


def traced(name: str, rules: Sequence[Rewrite]) -> tuple[str, tuple[Rewrite, ...]]:
    """The record's field that a name comes from, and the rules that lead from there to it."""
    applied = []
    for rule in reversed(rules):
        if rule.name == name:
            applied.append(rule)
            name = rule.field
    return name, tuple(reversed(applied))


def _replacement(text: str, groups: int) -> tuple[str | int, ...]:
    parts: list[str | int] = []
    for at, part in enumerate(_SPECIAL.split(text)):
        if at % 2 == 0:
            parts += [part] if part else []
        elif part in ("\\\\", "\\$"):
            parts.append(part[1])
        elif not re.fullmatch(r"\\[0-9]", part):
            raise BadRequest(
                f"in the replacement {quoted(text)}, write \\1 for a group, \\\\ for \\ "
                "and \\$ for $"
            )
        elif int(part[1]) > groups:
            raise BadRequest(f"the replacement {quoted(text)} has {part}, but no such group exists")
        else:
            parts.append(int(part[1]))
    return tuple(parts)
