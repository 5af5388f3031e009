"""Thompson sampling: draw a value for every key from its belief, and take the highest.

Each function gives a row for each draw: the places of the `pick` best keys, the best first.
"""

from collections.abc import Iterator

import numpy as np

from streamer.inference import statistic
from streamer.inference.draws import beta_log_odds
from streamer.inference.posterior import Floats
from streamer.inference.samples import Samples
from streamer.inference.sparse import Indices

AT_ONCE = 100_000  # values drawn in one go, which bounds the memory
TAIL_OF_A_MEAN = 0.1


def choose(a: Floats, b: Floats, draws: int, rng: np.random.Generator, pick: int = 1) -> Indices:
    """Among Beta(a, b) rates. To seek the lowest, swap a and b.

    >>> choose(np.array([1.0, 900.0]), np.array([900.0, 1.0]), 1, np.random.default_rng(0), 2)
    array([[1, 0]])
    """
    sizes = _sizes(draws, len(a))
    return np.concatenate([_highest(beta_log_odds(a, b, size, rng), pick) for size in sizes])


def choose_amounts(
    samples: Samples,
    quantile: float | None,
    lower_is_better: bool,
    draws: int,
    rng: np.random.Generator,
    pick: int = 1,
) -> Indices:
    """Among the samples' means, or their quantiles.

    Amounts have no prior to make a new key look promising. So a key also comes first with half the
    probability that all its amounts have missed the tail, without which it cannot be judged.
    """
    samples, keys = samples.sharing_phantoms(), len(samples)
    tail = TAIL_OF_A_MEAN if quantile is None else min(quantile, 1 - quantile)
    unexplored = (1 - tail) ** samples.observations / 2

    def some(size: int) -> Indices:
        drawn = statistic.draw(samples, quantile, size, rng) * (-1 if lower_is_better else 1)
        drawn[rng.random(drawn.shape) < unexplored] = np.inf
        shuffled = rng.permuted(np.broadcast_to(np.arange(keys), drawn.shape), axis=1)  # for ties
        best = _highest(np.take_along_axis(drawn, shuffled, axis=1), pick)
        return np.take_along_axis(shuffled, best, axis=1)

    return np.concatenate(list(map(some, _sizes(draws, keys))))


def _sizes(draws: int, keys: int) -> Iterator[int]:
    rows = max(AT_ONCE // keys, 1)
    return (min(rows, draws - done) for done in range(0, draws, rows))


def _highest(drawn: Floats, pick: int) -> Indices:
    order: Indices = drawn.argmax(axis=1)[:, None] if pick == 1 else np.argsort(-drawn, axis=1)
    return order[:, :pick].copy()
