"""Picking keys with given probabilities, in plain Python so that it never lets go of the GIL."""

import random
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Self

import msgspec

_WHOLE = 2**48
"""A probability of 1. With whole numbers, no rounding can make a draw pick a key twice."""


class Pick(msgspec.Struct, frozen=True):
    """What a chooser chose. The fields mean what they do in the answer of `choose`."""

    key: str
    probability: float
    choices: list[str]
    """`pick` different keys, the most probable first."""
    probabilities: list[float]


class Policy:
    """Systematic sampling: the probabilities lie end to end, and add up to `pick`.

    A draw takes the keys at u, u + 1, u + 2 …, for one uniform u below 1. So each key is picked
    with exactly its probability. It never changes, and threads can share it.
    """

    def __init__(self, probabilities: Mapping[str, float], pick: int, rng: random.Random) -> None:
        self._probabilities, self._pick = probabilities, pick
        self._keys = [key for key, probability in probabilities.items() if probability]
        if pick > 1:  # the order decides which keys can be picked together
            rng.shuffle(self._keys)
        self._ends = list(accumulate(round(probabilities[key] * _WHOLE) for key in self._keys))
        self._room = min(_WHOLE, self._ends[-1] - (pick - 1) * _WHOLE)

    @classmethod
    def among(
        cls, keys: Sequence[str], before: "Policy | None", pick: int, rng: random.Random
    ) -> Self:
        """Each key keeps the probability that it had, and they share what the others leave.

        >>> before = Policy({"a": 0.5, "b": 0.5}, 1, random.Random())
        >>> Policy.among(["b", "c"], before, 1, random.Random(0)).draw(random.Random(1))
        Pick(key='b', probability=0.66..., choices=['b'], probabilities=[0.66...])
        """
        had = {key: before._probabilities.get(key, 0.0) if before else 0.0 for key in keys}
        kept = sum(had.values())
        spare = 1.0 if pick == len(keys) else max(pick - kept, 0) / (len(keys) - kept)
        return cls({key: min(p + spare * (1 - p), 1.0) for key, p in had.items()}, pick, rng)

    def draw(self, rng: random.Random) -> Pick:
        start, probability_of = rng.randrange(self._room), self._probabilities.__getitem__
        points = range(start, start + self._pick * _WHOLE, _WHOLE)
        keys = [self._keys[bisect_right(self._ends, point)] for point in points]
        keys.sort(key=probability_of, reverse=True)
        probabilities = list(map(probability_of, keys))
        return Pick(keys[0], probabilities[0], keys, probabilities)
