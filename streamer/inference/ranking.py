"""The first few of many Beta beliefs, in order of an end of their intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from streamer.inference.posterior import Floats, interval_end


def first_by(scores: Floats, names: Sequence[str], count: int) -> list[int]:
    """The places of the `count` highest scores, highest first. Ties go by name, for stable pages.

    >>> first_by(np.array([1.0, 2.0, 1.0, 0.0]), ["z", "y", "x", "w"], 2)
    [1, 2]
    """
    places = np.arange(len(scores))
    if 0 < count < len(scores):
        places = places[scores >= np.partition(scores, -count)[-count]]
    by_name = np.array(sorted(places.tolist(), key=names.__getitem__), dtype=np.intp)
    ordered: list[int] = by_name[np.argsort(-scores[by_name], kind="stable")[:count]].tolist()
    return ordered


def bound_scores(
    a: Floats, b: Floats, level: float, count: int, *, upper: bool, descending: bool
) -> Floats:
    """Scores for `first_by`: the interval's end, or −∞ for a key that is not in the first `count`.

    A quantile costs microseconds, and a mean and a variance almost nothing. So the likeliest keys
    set a bar, and Cantelli's inequality rules out most of the others.
    """
    sign = 1 if descending else -1

    def exact(places: NDArray[np.intp]) -> Floats:
        # Rarely seen keys have the same few counts.
        pairs, back = np.unique(a[places] + 1j * b[places], return_inverse=True)
        ends: Floats = sign * interval_end(pairs.real, pairs.imag, level, upper=upper)[back]
        return ends

    hopeful = np.arange(len(a))
    if 0 < count < len(a) // 4:
        total = a + b
        mean, deviation = sign * a / total, np.sqrt(a * b / (total + 1)) / total
        tail = (1 - level) / 2
        below, above = (1 - tail, tail) if upper == descending else (tail, 1 - tail)
        guess = mean + special.ndtri(min(below, 1 - 1e-16)) * deviation
        bar = exact(np.argpartition(guess, -count)[-count:]).min()
        ceiling = mean + np.sqrt(below / above) * deviation
        hopeful = hopeful[ceiling >= bar - 1e-9 * abs(bar)]
    scores = np.full(len(a), -np.inf)
    scores[hopeful] = exact(hopeful)
    return scores
