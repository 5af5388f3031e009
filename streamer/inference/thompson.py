"""Thompson sampling: draw a rate for every key from its belief, and take the highest."""

import numpy as np
from numpy.typing import NDArray

from streamer.inference.draws import beta_log_odds
from streamer.inference.posterior import Floats

AT_ONCE = 100_000  # rates drawn in one go, which bounds the memory


def choose(a: Floats, b: Floats, draws: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The place of the winning Beta(a, b) in each draw. To seek the lowest rate, swap a and b.

    >>> choose(np.array([1.0, 900.0]), np.array([900.0, 1.0]), 3, np.random.default_rng(0))
    array([1, 1, 1])
    """
    rows = max(AT_ONCE // len(a), 1)
    sizes = (min(rows, draws - done) for done in range(0, draws, rows))
    return np.concatenate([beta_log_odds(a, b, size, rng).argmax(axis=1) for size in sizes])
