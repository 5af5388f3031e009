"""What a schema does for the binary records that were written with it."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from streamer.formats.blocks import Block


class BadSchema(Exception):
    """A schema that no record can be read with. The message says why."""


class Schema(Protocol):
    def blocks(self, payloads: list[bytes], fields: Sequence[str]) -> Sequence[Block]:
        """A place is a position in `payloads`. Those that do not fit the schema are faults."""

    def whole(self, payload: bytes) -> Any:
        """One record as Python's data. Raises BadObservation."""


def shortest(single: float) -> float:
    """A 32-bit float as it was typed.

    >>> shortest(0.10000000149011612)
    0.1
    """
    return float(str(np.float32(single)))
