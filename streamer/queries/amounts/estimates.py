"""Columns of estimates as the parts of an answer. JSON has no infinity, so None stands for it."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

from streamer.inference.buckets import Floats
from streamer.inference.order_statistics import quantiles_of
from streamer.inference.samples import Samples
from streamer.inference.statistic import estimate
from streamer.queries.question import Answer

USUAL_QUANTILES = (0.5, 0.9, 0.99)

Interval: TypeAlias = tuple[float, float] | None
"""None for fewer than two amounts."""


class AmountEstimate(Answer, frozen=True, kw_only=True):
    """`value` and `interval` are of the answer's `quantile`, or of the mean if that is None."""

    observations: float
    mean: float | None
    value: float | None
    interval: Interval


class QuantileEstimate(Answer, frozen=True, kw_only=True):
    value: float | None
    interval: Interval
    rough: bool = False
    """Too few amounts lie beyond it, so one end of the interval is only a guess."""


def estimate_fields(
    samples: Samples, quantile: float | None, level: float
) -> Iterator[dict[str, Any]]:
    """The fields of an AmountEstimate for each sample."""
    value, low, high = estimate(samples, quantile, level)
    columns = numbers(samples.mean, samples), numbers(value, samples), intervals(low, high)
    for n, mean, point, ends in zip(samples.observations.tolist(), *columns, strict=True):
        yield {"observations": number(n), "mean": mean, "value": point, "interval": ends}


def quantile_tables(
    samples: Samples, asked: float | None, level: float
) -> list[dict[str, QuantileEstimate]]:
    """For each sample, the usual quantiles and the one `asked` for, in order."""
    tables: list[dict[str, QuantileEstimate]] = [{} for _ in range(len(samples))]
    for q in sorted({*USUAL_QUANTILES, asked or USUAL_QUANTILES[0]}):
        found = quantiles_of(samples, q, level)
        columns = numbers(found.value, samples), intervals(found.low, found.high)
        for table, value, ends, rough in zip(tables, *columns, found.is_rough, strict=True):
            table[str(q)] = QuantileEstimate(value=value, interval=ends, rough=bool(ends and rough))
    return tables


def numbers(values: Floats, samples: Samples) -> list[float | None]:
    """None for an empty sample."""
    pairs = zip(values.tolist(), samples.effective.tolist(), strict=True)
    return [number(value) if n else None for value, n in pairs]


def intervals(lows: Floats, highs: Floats) -> list[Interval]:
    pairs = zip(lows.tolist(), highs.tolist(), strict=True)
    return [(number(low), number(high)) if math.isfinite(low) else None for low, high in pairs]


def number(value: float) -> float:
    """14 rather than 14.0, as far as floats hold every whole number."""
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value
