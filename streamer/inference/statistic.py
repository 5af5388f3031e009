"""The mean or a quantile of amounts, for the questions that take either. No quantile: the mean."""

from typing import NamedTuple

import numpy as np

from streamer.inference.buckets import Floats
from streamer.inference.means import draw_means, mean_interval
from streamer.inference.order_statistics import draw_quantiles, quantiles_of
from streamer.inference.samples import Samples


class Estimates(NamedTuple):
    """An empty sample's value is 0. The ends are infinite for fewer than two amounts."""

    value: Floats
    low: Floats
    high: Floats


def estimate(samples: Samples, quantile: float | None, level: float) -> Estimates:
    if quantile is None:
        return Estimates(samples.mean, *mean_interval(samples, level))
    return Estimates(*quantiles_of(samples, quantile, level)[:3])


def draw(samples: Samples, quantile: float | None, size: int, rng: np.random.Generator) -> Floats:
    """`size` draws from each sample's posterior, one draw of them all in a row."""
    if quantile is None:
        return draw_means(samples, size, rng)
    return draw_quantiles(samples, quantile, size, rng)
