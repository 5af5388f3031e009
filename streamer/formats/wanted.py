"""Fields that say more than their names.

Each is a text, so that a format passes them on as it does any other field.
"""

from collections.abc import Callable
from typing import NamedTuple, Self


class Inner(NamedTuple):
    """A field of an array's items."""

    arrays: tuple[str, ...]
    """Those that it lies within, the outermost first."""
    path: str
    is_required: bool


class Array(str):
    """The field of the outermost array whose items are rows. Its column holds whole arrays.

    It is not equal to its name, since another model may ask for that field as one value.
    """

    arrays: tuple[str, ...]
    inner: tuple[Inner, ...]

    def __new__(cls, arrays: tuple[str, ...], inner: tuple[Inner, ...]) -> Self:
        field = super().__new__(cls, arrays[0])
        field.arrays, field.inner = arrays, inner
        return field

    def __eq__(self, other: object) -> bool:
        return type(other) is Array and (self.arrays, self.inner) == (other.arrays, other.inner)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.arrays, self.inner))


class Whole(str):
    """A name like `terms and conditions`, which may instead be a condition on other fields."""

    parts: tuple[str, ...] = ()
    is_likely = False


class Part(str):
    """One of those other fields. Data that has the whole name needs none of them."""

    wholes: tuple[str, ...] = ()


def is_spared(field: str, has: Callable[[str], bool]) -> bool:
    """Whether the field may be lacking, given which others there are."""
    if isinstance(field, Whole):
        return not field.is_likely or any(map(has, field.parts))
    return isinstance(field, Part) and all(map(has, field.wholes))
