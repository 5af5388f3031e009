"""The one summary of a posterior that every answer and export gives."""

from typing import NamedTuple

import numpy as np

from streamer.inference import posterior
from streamer.inference.log_gamma import rest
from streamer.inference.posterior import Floats, Listed


class Summary(NamedTuple):
    """For each listed outcome, its probability next time and the ends of its credible interval."""

    predictive: Floats
    low: Floats
    high: Floats


def summary(a: Floats, level: float, listed: Listed) -> Summary:
    """Of pseudo-counts whose last axis is the outcomes. Each one's marginal is Beta(a, the rest).

    >>> np.round(summary(np.array([5.0, 3.0, 4.0]), 0.95, [0]), 4).tolist()
    [[0.4167], [0.1675], [0.6921]]
    """
    ends = posterior.interval(a[..., listed], rest(a)[..., listed], level)
    return Summary(posterior.predictive(a, listed), *ends)


def beta_summary(a: Floats, b: Floats, level: float) -> Summary:
    """Of one outcome against the rest, for each Beta(a, b)."""
    return Summary(*(each[:, 0] for each in summary(np.stack([a, b], axis=1), level, slice(1))))
