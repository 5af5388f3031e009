"""A column of amounts at once, since they seldom repeat."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.core.amounts import MAX_AMOUNT
from streamer.formats.blocks import attempt
from streamer.mapping.columns import Mask, as_numbers

_decode = msgspec.json.Decoder(float).decode


def quick_amounts(
    column: Sequence[Any], has_point: bool = True
) -> tuple[NDArray[np.float64], Mask] | None:
    """Numbers, and texts that are numbers of JSON if the decimal mark `has_point`."""
    types = set(map(type, column))
    if not types & {int, float}:
        if not has_point or str not in types:
            return None
        column, _ = attempt(_decode, column, (TypeError, ValueError, msgspec.DecodeError))
        types = {float}
    numbers = as_numbers(column, types)
    return numbers, ~(abs(numbers) < MAX_AMOUNT)
