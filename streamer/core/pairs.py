"""Options that give a number for each of several names."""

import math
from collections.abc import Mapping

from streamer.errors import BadRequest, quoted


def named_numbers(given: str | Mapping[str, float], what: str, example: str) -> dict[str, float]:
    """Numbers of 0 or more by name, from a table or from text.

    >>> named_numbers("a=1, b=0.5", "the weights", "a=1")
    {'a': 1.0, 'b': 0.5}
    """
    if isinstance(given, str):
        parts = [part.rpartition("=") for part in given.split(",")]
        try:
            named = {name.strip(): float(number) for name, sign, number in parts if sign}
        except ValueError:
            named = {}
        if len(named) < len(parts):
            raise BadRequest(f"write {what} like {example}, each name once, not {quoted(given)}")
        given = named
    for name, number in given.items():
        if not 0 <= number < math.inf:
            raise BadRequest(f"in {what}, {quoted(name)} needs a number, 0 or more, not {number}")
    return dict(given)
