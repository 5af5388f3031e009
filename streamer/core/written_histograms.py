"""Many amounts in one observation, as an export writes them, and its exact numbers."""

from decimal import Decimal, DecimalException
from typing import NamedTuple

from streamer.core.amounts import EXACT, Scale, amount_of
from streamer.core.observations import Histogram
from streamer.errors import BadObservation, BadRequest, quoted

_MOST = 2**53
_LONGEST = 90


class InUnits(NamedTuple):
    """A Histogram in whole units of its resolution."""

    scale: Scale
    edges: list[int]
    counts: list[int]
    sum: int
    squares: int
    grain: int
    """As a power of ten."""


def in_units(given: Histogram) -> InUnits:
    """Raises BadObservation unless some amounts could have made it."""
    try:
        scale = Scale.of(given.resolution, given.digits)
    except BadRequest as error:
        raise BadObservation(f"in a histogram, {error}") from None
    lowest, highest = (scale.units(amount_of(end)) for end in (given.min, given.max))
    edges = [_whole(edge, scale.exponent) for edge in given.buckets]
    counts, grain = list(given.buckets.values()), _whole(given.grain, scale.exponent)
    total, squares = _whole(given.sum, scale.exponent), _whole(given.squares, 2 * scale.exponent)
    n = sum(counts)
    if not (counts and min(counts) > 0 and n <= _MOST):
        raise BadObservation("a histogram has buckets, with counts from 1 up and 2^53 in all")
    for name, edge in zip(given.buckets, edges, strict=True):
        if edge != _edge(edge, scale) or not _edge(lowest, scale) <= edge <= _edge(highest, scale):
            raise BadObservation(f"{quoted(name)} is no bucket between the histogram's min and max")
    if (
        max(-given.min, given.max) > scale.limit
        or str(grain).rstrip("0") != "1"
        or any(amount % grain for amount in (total, *edges))
        or not n * lowest <= total <= n * highest
        or not total**2 <= n * squares <= n * ((lowest + highest) * total - n * lowest * highest)
    ):
        raise BadObservation("a histogram's sums, grain, min and max do not fit its buckets")
    return InUnits(scale, edges, counts, total, squares, len(str(grain)) - 1)


def spelled(units: int, exponent: int) -> str:
    """
    >>> spelled(1_500_000, -6), spelled(-19, 1), spelled(0, -6)
    ('1.5', '-190', '0')
    """
    return f"{Decimal(units).scaleb(exponent, EXACT).normalize(EXACT):f}"


def _whole(text: str, exponent: int) -> int:
    try:
        units = Decimal(text[: _LONGEST + 1]).scaleb(-exponent, EXACT)
        if len(text) <= _LONGEST and units.adjusted() < _LONGEST and units == int(units):
            return int(units)
    except (DecimalException, ValueError, OverflowError):
        pass
    raise BadObservation(f"in a histogram, {quoted(text)} is not a multiple of the resolution")


def _edge(units: int, scale: Scale) -> int:
    """The end of its bucket that is nearer to 0."""
    width: int = 10 ** max(len(str(abs(units))) - scale.digits, 0)
    return abs(units) // width * (width if units > 0 else -width)
