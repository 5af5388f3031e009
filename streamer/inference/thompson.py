"""Thompson sampling: draw a rate for every key from its belief, and take the highest."""

import numpy as np

from streamer.inference.draws import beta_log_odds
from streamer.inference.posterior import Floats
from streamer.inference.sparse import Indices

AT_ONCE = 100_000  # rates drawn in one go, which bounds the memory


def choose(a: Floats, b: Floats, draws: int, rng: np.random.Generator, pick: int = 1) -> Indices:
    """A row for each draw: the places of the `pick` highest Beta(a, b), the highest first.

    To seek the lowest rate, swap a and b.

    >>> choose(np.array([1.0, 900.0]), np.array([900.0, 1.0]), 1, np.random.default_rng(0), 2)
    array([[1, 0]])
    """
    rows = max(AT_ONCE // len(a), 1)
    sizes = (min(rows, draws - done) for done in range(0, draws, rows))
    return np.concatenate([_highest(beta_log_odds(a, b, size, rng), pick) for size in sizes])


def _highest(drawn: Floats, pick: int) -> Indices:
    if pick == 1:
        return drawn.argmax(axis=1)[:, None]
    return np.argsort(-drawn, axis=1)[:, :pick]
