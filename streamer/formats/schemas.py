"""What a schema does for the binary records that were written with it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Protocol

import numpy as np

from streamer.formats.blocks import Block
from streamer.formats.values import Unusable

OUT_OF_RANGE = Unusable("is out of the range of its type")

_LONGEST_DECIMAL = 100  # bytes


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


def scaled(digits: bytes, scale: int) -> Decimal | Unusable:
    """A decimal as Avro and Confluent's Protobuf write it. No precision rounds it.

    >>> scaled(b"\\xfb\\x2e", 2)
    Decimal('-12.34')
    """
    if len(digits) > _LONGEST_DECIMAL:
        return OUT_OF_RANGE
    return Decimal(f"{int.from_bytes(digits, signed=True)}e{-scale}")
