"""What an amount may be, and the scale on which a model counts it."""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

from streamer.core.observations import shown
from streamer.core.parsing import number
from streamer.errors import BadObservation, BadRequest

MAX_AMOUNT = 10**15
"""Up to here every whole number is a float."""
MAX_UNITS = 10**18
"""Of the resolution, so that an amount fits 64 bits."""

DEFAULT_RESOLUTION, DEFAULT_DIGITS = 1e-6, 2
MAX_DIGITS = 4
EXACT = Context(prec=100, rounding=ROUND_HALF_EVEN)
"""It has digits enough for any sum of squares."""

_EXPONENTS = {float(f"1e{exponent}"): exponent for exponent in range(-12, 10)}


class Scale(NamedTuple):
    """Amounts are whole units of 10^exponent, in buckets of so many significant digits."""

    exponent: int
    digits: int

    @classmethod
    def of(cls, resolution: float, digits: int) -> "Scale":
        if resolution not in _EXPONENTS:
            raise BadRequest(
                f"the resolution is a power of ten from 1e-12 to 1e9, like 0.01, not {resolution:g}"
            )
        if not 1 <= digits <= MAX_DIGITS:
            raise BadRequest(f"buckets have from 1 to {MAX_DIGITS} digits, not {digits}")
        return cls(_EXPONENTS[resolution], digits)

    @property
    def resolution(self) -> float:
        return float(f"1e{self.exponent}")

    @property
    def limit(self) -> float:
        """The largest amount, of either sign."""
        return min(float(MAX_AMOUNT), float(f"{MAX_UNITS}e{self.exponent}"))

    def units(self, amount: float) -> int:
        """The amount as it is written, rounded to the resolution. A half goes to the even side.

        >>> [Scale(-2, 2).units(amount) for amount in (0.1, 1.015, 1.025, -123456789012.34)]
        [10, 102, 102, -12345678901234]
        """
        return round(Decimal(repr(amount)).scaleb(-self.exponent, EXACT))

    def too_large(self, model: str, amount: float) -> BadObservation:
        return BadObservation(
            f'the amount {amount:g} is past ±{self.limit:g}, the limit of "{model}" at its '
            f"resolution of {self.resolution:g}; a coarser one allows up to ±1e+15",
            "limit",
        )


def amount_of(given: float | str) -> float:
    """The `amount` of an observation: a number, or text as programs write one."""
    amount = number(given.strip()) if isinstance(given, str) else given
    if amount is None or amount != amount:
        raise BadObservation(f'"amount" must be a number, not {shown(given)}')
    if abs(amount) > MAX_AMOUNT:
        raise BadObservation("the amount is past the limit of ±10^15", "limit")
    return float(amount)
