"""Seeded records, and the counts that they must come to, worked out with none of our code."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Counts: TypeAlias = Mapping[tuple[str, str, int], int]
"""By key, outcome and hour since 1970. Without history the hour is 0."""

Numbers: TypeAlias = NDArray[np.intp]

HOUR = 3_600
FLIPS = ("failure", "success")

_CHUNK = 100_000
_FIRST_TIME = 1_700_000_000 // HOUR * HOUR
_RECORDS_A_SECOND = 200  # of the records' own time: three million of them span five hours


class Draws(NamedTuple):
    """The random numbers from which some records are spelled."""

    indexes: Numbers
    uniform: NDArray[np.float64]
    """A row for each use, and a column for each record."""

    @property
    def milliseconds(self) -> Numbers:
        return _FIRST_TIME * 1000 + self.indexes * 1000 // _RECORDS_A_SECOND

    @property
    def hours(self) -> Numbers:
        hours: Numbers = self.milliseconds // (HOUR * 1000)
        return hours

    def pick(self, use: int, weights: Sequence[float] | NDArray[np.float64]) -> Numbers:
        edges = np.cumsum(weights)
        picked: Numbers = np.searchsorted(edges, self.uniform[use] * edges[-1])
        return picked


class Named(NamedTuple):
    """For each record, the number of one of these names."""

    names: Sequence[str]
    numbers: Numbers


class Truth(NamedTuple):
    """What one model must make of some records."""

    keys: Named
    outcomes: Named
    hours: Numbers
    counted: NDArray[np.bool_]
    millionths: NDArray[np.float64] | None = None
    """Of amounts."""


@dataclass(frozen=True)
class Workload(ABC):
    """A shorter run of a workload is a prefix of a longer one."""

    name: str

    uses = 2
    """How many random numbers a record takes."""
    compression = "none"

    @abstractmethod
    def topic(self, prefix: str) -> str:
        """Its worker's namespace is `prefix`, a dash and its name."""

    @abstractmethod
    def definitions(self, topic: str) -> dict[str, dict[str, object]]: ...

    @abstractmethod
    def spell(self, draws: Draws) -> tuple[list[bytes], list[bytes]]:
        """Kafka keys and values. A record's key is its first model's, which spares a shuffle."""

    @abstractmethod
    def truth(self, draws: Draws) -> dict[str, Truth]: ...

    def draws(self, size: int) -> Iterator[Draws]:
        rng = np.random.default_rng(0)
        for start in range(0, size, _CHUNK):
            indexes = np.arange(start, min(start + _CHUNK, size))
            yield Draws(indexes, rng.random((len(indexes), self.uses)).T)

    def records(self, size: int) -> Iterator[tuple[list[bytes], list[bytes]]]:
        return map(self.spell, self.draws(size))


def zipf(size: int) -> NDArray[np.float64]:
    """The nth has 1/n of the first one's traffic."""
    return 1 / np.arange(1.0, size + 1)


@lru_cache(maxsize=16)
def expected(workload: Workload, size: int) -> dict[str, Counts]:
    """By model."""
    counts: dict[str, Counter[tuple[str, str, int]]] = {}
    for draws in workload.draws(size):
        for model, (keys, outcomes, hours, counted, _) in workload.truth(draws).items():
            cells = zip(
                map(keys.names.__getitem__, keys.numbers[counted].tolist()),
                map(outcomes.names.__getitem__, outcomes.numbers[counted].tolist()),
                hours[counted].tolist(),
                strict=True,
            )
            counts.setdefault(model, Counter()).update(cells)
    return dict(counts)


@lru_cache(maxsize=16)
def expected_sums(workload: Workload, size: int) -> dict[str, Counts]:
    """Of the models that have amounts: their sums in millionths, where the counts would be."""
    sums: dict[str, Counter[tuple[str, str, int]]] = {}
    for draws in workload.draws(size):
        for model, (keys, _, hours, counted, amounts) in workload.truth(draws).items():
            if amounts is None:
                return {}
            own = sums.setdefault(model, Counter())
            rows = (column[counted].tolist() for column in (keys.numbers, hours, amounts))
            for key, hour, amount in zip(*rows, strict=True):
                own[keys.names[key], "amount", hour] += int(amount)
    return dict(sums)


class Miscounted(Exception):
    """A contender's counts are not those of the records. Its time is then worth nothing."""


def check(who: str, found: Counts, wanted: Counts) -> None:
    found = {cell: n for cell, n in found.items() if n}
    if found != wanted:
        extra, missing = Counter(found) - Counter(wanted), Counter(wanted) - Counter(found)
        raise Miscounted(
            f"{who} counted {extra.total():,} too many and {missing.total():,} too few"
        )
