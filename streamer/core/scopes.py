"""Where a mapping's field lies: in the record, in an item of its arrays, or in the mapping."""

import re

from streamer.errors import BadRequest, quoted

CONSTANT = "const:"
"""Starts a field whose value is the rest of its name."""
ENVELOPE = "kafka:"
"""Starts a field that comes with a record and is not in it."""
ITSELF = "."
UP = "../"

MAX_ARRAYS = 8


def arrays_of(each: str | None) -> tuple[str, ...]:
    """The field of each array that `each` names, the outermost first.

    >>> arrays_of("data.orders[].items"), arrays_of("matrix[][]")
    (('data.orders', 'items'), ('matrix', '.'))
    """
    if each is None:
        return ()
    first, *rest = each.strip().removesuffix("[]").split("[]")
    is_sound = first.strip() and all(re.fullmatch(r"(\..+)?", step, re.S) for step in rest)
    if not is_sound or first.startswith((CONSTANT, ENVELOPE)):
        raise BadRequest(
            f"each names an array of the record, like items or orders[].items, not {quoted(each)}"
        )
    if len(rest) >= MAX_ARRAYS:
        raise BadRequest(f"each goes through at most {MAX_ARRAYS} arrays")
    return first, *(step[1:] or ITSELF for step in rest)


def scoped(field: str, arrays: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """The arrays that a field lies within, and its path in an item of the last of them.

    >>> scoped("../id", ("orders", "items")), scoped("../../shop", ("orders", "items"))
    ((('orders',), 'id'), ((), 'shop'))
    """
    if not arrays or field.startswith((CONSTANT, ENVELOPE)):
        return (), field
    path = field
    while path.startswith(UP):
        if not arrays:
            raise BadRequest(
                f"{quoted(field)} goes up past the record: each {UP} leaves one array, "
                "and arrays in arrays are written like orders[].items"
            )
        arrays, path = arrays[:-1], path.removeprefix(UP)
    if not path.strip():
        raise BadRequest(f"{quoted(field)} names no field")
    return arrays, path
