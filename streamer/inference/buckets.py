"""Amounts as whole units of a resolution, and units as numbered decimal buckets.

A bucket holds the amounts that share a sign and their first significant digits. With two digits,
190 up to 200 is one, and -190 down to -200 another. Their numbers rise with their amounts.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.core.amounts import Scale

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

_POWERS = 10 ** np.arange(19)
_EXACT = 2**53


def units_of(amounts: Floats, scale: Scale) -> Ints:
    """`Scale.units` of each. Only one that floats cannot settle takes a Python call."""
    power = 10 ** abs(scale.exponent)
    scaled = amounts * power if scale.exponent < 0 else amounts / power
    rounded = np.rint(scaled)
    units: Ints = rounded.astype(np.int64)
    is_unsure = 0.5 - abs(scaled - rounded) <= abs(scaled) * 2.0**-51
    if scale.exponent <= 0 and (is_whole := is_unsure & (amounts == np.rint(amounts))).any():
        units[is_whole] = amounts[is_whole].astype(np.int64) * power
        is_unsure &= ~is_whole
    units[is_unsure] = list(map(scale.units, amounts[is_unsure].tolist()))
    return units


def amounts_of(units: Ints, scale: Scale) -> Floats:
    """The float that is nearest to each."""
    power = 10 ** abs(scale.exponent)
    amounts = units.astype(np.float64)
    amounts = amounts / float(power) if scale.exponent < 0 else amounts * float(power)
    if scale.exponent < 0 and (is_long := abs(units) > _EXACT).any():
        amounts[is_long] = units[is_long].astype(object) / power
    return amounts


def buckets_of(units: Ints, digits: int) -> Ints:
    """
    >>> buckets_of(np.array([-199, 0, 99, 100, 109, 110, 1_000]), 2).tolist()
    [-109, 0, 99, 100, 100, 101, 190]
    """
    sizes = abs(units)
    cut = np.searchsorted(_POWERS[digits:], sizes, side="right")
    buckets: Ints = np.sign(units) * (cut * _in_a_decade(digits) + sizes // _POWERS[cut])
    return buckets


def edges_of(buckets: Ints, digits: int) -> tuple[Ints, Ints]:
    """In units, each bucket's end that is nearer to 0, which it includes, and its width.

    >>> edges_of(np.array([-109, 99, 190]), 2)
    (array([-190,   99, 1000]), array([ 10,   1, 100]))
    """
    cut = np.maximum((abs(buckets) - 10 ** (digits - 1)) // _in_a_decade(digits), 0)
    leading = abs(buckets) - cut * _in_a_decade(digits)
    return np.sign(buckets) * leading * _POWERS[cut], _POWERS[cut]


def grains_of(units: Ints) -> Ints:
    """How many zeros each ends in. Zero itself ends in the most.

    >>> grains_of(np.array([15, -1_500, 0])).tolist()
    [0, 2, 18]
    """
    grains = np.zeros(len(units), np.int64)
    for step in (16, 8, 4, 2, 1):
        trial = np.minimum(grains + step, len(_POWERS) - 1)
        grains = np.where(units % _POWERS[trial] == 0, trial, grains)
    return grains


def _in_a_decade(digits: int) -> int:
    return int(9 * 10 ** (digits - 1))
