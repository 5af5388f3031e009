"""How good forecasts were. Each forecast comes with how many events it was made for."""

import numpy as np

from streamer.inference.posterior import Floats

BINS = 10


def log_loss(probability: Floats, events: Floats) -> float:
    """The cross-entropy in nats: the mean of −ln(the probability given to what happened).

    >>> round(log_loss(np.array([0.8, 0.9, 0.5]), np.ones(3)), 8)
    0.34055042
    """
    return abs(float(events @ np.log(probability) / events.sum()))


def roc(forecast: Floats, successes: Floats, failures: Floats) -> tuple[Floats, Floats, Floats]:
    """Thresholds from the highest down, and the false and true positive rates at or above each.

    Tied forecasts make one point. It needs a success and a failure, and (0, 0) is left implied.
    """
    thresholds, hits, misses = (part[::-1] for part in _pooled(forecast, successes, failures))
    true, false = hits.cumsum(), misses.cumsum()
    return thresholds, false / false[-1], true / true[-1]


def auc(false_positive: Floats, true_positive: Floats) -> float:
    """The area under `roc`: how often a success outranks a failure, with a tie worth half."""
    return min(float(np.trapezoid(np.r_[0, true_positive], np.r_[0, false_positive])), 1.0)


def calibration(
    forecast: Floats, successes: Floats, failures: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mean forecast, successes and events in up to BINS bins, from the lowest forecast up.

    Bins hold about equally many events, because real rates crowd into a corner of 0 to 1.
    Tied forecasts stay together.
    """
    forecasts, hits, misses = _pooled(forecast, successes, failures)
    events = hits + misses
    middle = (events.cumsum() - events / 2) / events.sum()
    bins = np.minimum(np.floor(middle * BINS), BINS - 1)
    _, expected, happened, total = _pooled(bins, forecasts * events, hits, events)
    return expected / total, happened, total


def _pooled(by: Floats, *columns: Floats) -> list[Floats]:
    """The distinct values of `by` in rising order, then each column summed for each of them."""
    distinct, group = np.unique(by, return_inverse=True)
    return [distinct, *(np.bincount(group, column).astype(np.float64) for column in columns)]
