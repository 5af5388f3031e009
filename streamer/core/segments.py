"""A segment: the keys that have certain values in their dimensions, and how they are added up."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import msgspec

from streamer.core.models import Model
from streamer.errors import BadRequest, Conflict, quoted, suggestion

Only: TypeAlias = str | Sequence[str] | Mapping[str, str | int | Sequence[str | int]]
"""Texts like origin=JFK, or values by dimension."""


class Segment(msgspec.Struct, frozen=True):
    """The keys that have one of the values of each dimension in `only`.

    Keys that agree in the dimensions of `group_by` are added up, and named by those values. An
    empty list adds up all of them, under the key "default". With null, the keys stay as they are.
    """

    only: dict[str, list[str]]
    group_by: list[str] | None

    def __str__(self) -> str:
        """
        >>> print(Segment({"origin": ["JFK", "LGA"], "month": ["6"]}, ["carrier"]))
        only origin = JFK or LGA, month = 6; grouped by carrier
        """
        words = []
        if self.only:
            each = (f"{name} = {' or '.join(values)}" for name, values in self.only.items())
            words.append(f"only {', '.join(each)}")
        if self.group_by:
            words.append(f"grouped by {', '.join(self.group_by)}")
        elif self.group_by is not None:
            words.append("keys added up")
        return "; ".join(words)


def parse_segment(
    model: Model, only: Only | None, group_by: str | Sequence[str] | None
) -> Segment | None:
    """The segment that these options name, or None if they leave the model as it is.

    >>> late = Model("late", "coin", dimensions=("carrier", "origin"))
    >>> parse_segment(late, ["origin=JFK", "origin=a=b"], "origin,carrier")
    Segment(only={'origin': ['JFK', 'a=b']}, group_by=['origin', 'carrier'])
    """
    if not only and group_by is None:
        return None
    return Segment(_values(model, only or ()), None if group_by is None else _by(model, group_by))


def _values(model: Model, only: Only) -> dict[str, list[str]]:
    pairs: list[tuple[str, str | int]] = []
    if isinstance(only, Mapping):
        for name, values in only.items():
            if not (listed := [values] if isinstance(values, str | int) else values):
                raise BadRequest.of_option("only", f"gives no value for {quoted(name)}")
            pairs += ((name, value) for value in listed)
    else:
        pairs += (_pair(model, text) for text in ([only] if isinstance(only, str) else only))
    found: dict[str, dict[str, None]] = {}
    for name, value in pairs:
        found.setdefault(_dimension(model, name), {})[str(value)] = None
    return {name: list(values) for name, values in found.items()}


def _pair(model: Model, text: str) -> tuple[str, str]:
    """A dimension's name may hold an equals sign too, so the known names are tried first."""
    for name in sorted(model.key_parts, key=len, reverse=True):
        if text.startswith(f"{name}="):
            return name, text[len(name) + 1 :]
    name, sign, value = text.partition("=")
    if not sign and model.key_parts:
        wanted = f"DIMENSION=VALUE, not {quoted(text)}; {_dimensions(model)}"
        raise BadRequest.of_option("only", f"is written {wanted}")
    return name, value


def _by(model: Model, group_by: str | Sequence[str]) -> list[str]:
    names = [
        _dimension(model, name)
        for text in filter(None, [group_by] if isinstance(group_by, str) else group_by)
        for name in ([text] if text in model.key_parts else text.split(","))
    ]
    if len(set(names)) < len(names):
        raise BadRequest.of_option("group_by", "names a dimension twice")
    return names


def _dimension(model: Model, name: str) -> str:
    if not model.key_parts:
        raise Conflict(
            f'"{model.name}" has no dimensions; name the parts of its keys with: '
            f"streamer define {model.name} --dimensions carrier,origin"
        )
    for spelling in (name, name.strip()):
        if spelling in model.key_parts:
            return spelling
    hint = suggestion(name, model.key_parts) or f"; {_dimensions(model)}"
    raise BadRequest(f'"{model.name}" has no dimension {quoted(name)}{hint}')


def _dimensions(model: Model) -> str:
    return f"the dimensions are {', '.join(map(quoted, model.key_parts))}"
