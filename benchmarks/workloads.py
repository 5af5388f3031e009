"""Seeded records, and the counts that they must come to, worked out with NumPy alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

Counts: TypeAlias = Mapping[tuple[str, str], int]
"""By key and outcome."""

MODEL = "clicks"
STEP = 3_600

_CHUNK = 250_000
_FIRST_TIME = 1_700_000_000 // STEP * STEP
_RECORDS_A_SECOND = 50  # of the records' own time: a million of them span six steps
_FLIPS = (b"false", b"true")
_COIN = b'{"model": "clicks", "key": "%b", "success": %b'


def _coin(_: int, key: bytes, outcome: int) -> bytes:
    return _COIN % (key, _FLIPS[outcome]) + b"}"


def _category(_: int, key: bytes, outcome: int) -> bytes:
    return b'{"model": "clicks", "key": "%b", "category": "face-%d"}' % (key, outcome)


def _foreign(index: int, key: bytes, outcome: int) -> bytes:
    shape = b'{"request": %d, "page": {"name": "%b"}, "status": %d}'
    return shape % (index, key, 200 if outcome else 503)


def _timed(index: int, key: bytes, outcome: int) -> bytes:
    rest = b', "time": %.2f, "trace": "%016x"}' % (_FIRST_TIME + index / _RECORDS_A_SECOND, index)
    return _COIN % (key, _FLIPS[outcome]) + rest


def _identified(index: int, key: bytes, outcome: int) -> bytes:
    return _COIN % (key, _FLIPS[outcome]) + b', "id": "%016x"}' % index


class Workload(msgspec.Struct, frozen=True):
    """A shorter run of a workload is a prefix of a longer one."""

    name: str
    title: str
    spell: Callable[[int, bytes, int], bytes] = _coin
    keys: int = 10_000
    skewed: bool = True
    """By Zipf's law: the nth key has 1/n of the first one's traffic."""
    outcomes: tuple[str, ...] = ("failure", "success")
    share: float = 0.4
    """Its size beside that of the main workload."""
    mapped: bool = False
    history: bool = False
    batched: bool = False
    """Sent by our own producer, many observations to a record."""

    @property
    def kind(self) -> str:
        return "coin" if "success" in self.outcomes else "category"

    def size(self, main: int) -> int:
        return max(round(main * self.share), 1)


MAIN = Workload("main", "10,000 skewed keys", share=1)
UNREPEATED = Workload("unrepeated", "10,000 skewed keys, no two records alike", _timed, share=1)
MILLION = Workload("uniform-1m", "1,000,000 uniform keys", keys=10**6, skewed=False, share=1)
DISTINCT = Workload("distinct", "A distinct time and an ignored unique field", _timed)
HISTORY = Workload("history", "The same, with history in steps of an hour", _timed, history=True)
IDS = Workload("ids", "An id on every observation", _identified, share=0.1)
VARIANTS = [
    Workload("uniform-5k", "5,000 uniform keys", keys=5_000, skewed=False),
    MILLION,
    Workload(
        "categories", "20 categories", _category, outcomes=tuple(f"face-{n}" for n in range(20))
    ),
    Workload("mapped", "A mapped topic: a nested key and a condition", _foreign, mapped=True),
    Workload("batched", "From our own batching producer", batched=True),
    DISTINCT,
    HISTORY,
    IDS,
]


def key_name(number: int) -> str:
    return f"key-{number}"


def draws(workload: Workload, size: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The numbers of the keys and of the outcomes, a chunk at a time."""
    rng = np.random.default_rng(0)
    ranks = np.arange(1.0, workload.keys + 1)
    edges = np.cumsum(1 / ranks) if workload.skewed else ranks
    for start in range(0, size, _CHUNK):
        for_key, for_outcome = rng.random((min(_CHUNK, size - start), 2)).T
        outcomes = (for_outcome * len(workload.outcomes)).astype(np.intp)
        yield np.searchsorted(edges, for_key * edges[-1]), outcomes


def records(workload: Workload, size: int) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """Kafka keys and JSON values, a chunk at a time. A record's key is its observation's."""
    names = [key_name(number).encode() for number in range(workload.keys)]
    for chunk, (numbers, outcomes) in enumerate(draws(workload, size)):
        keys = [names[number] for number in numbers.tolist()]
        indexes = range(chunk * _CHUNK, size)
        yield keys, list(map(workload.spell, indexes, keys, outcomes.tolist()))


def flips(size: int) -> list[tuple[str, bool]]:
    """The main workload as a program would hold it."""
    names = [key_name(number) for number in range(MAIN.keys)]
    cells = [(name, success) for name in names for success in (False, True)]
    return [cells[n] for keys, won in draws(MAIN, size) for n in (keys * 2 + won).tolist()]


@lru_cache(maxsize=4)
def expected(workload: Workload, size: int) -> Counts:
    table = np.zeros((workload.keys, len(workload.outcomes)), np.int64)
    for cells in draws(workload, size):
        np.add.at(table, cells, 1)
    keys, outcomes = np.nonzero(table)
    cells_seen = zip(keys.tolist(), outcomes.tolist(), table[keys, outcomes].tolist(), strict=True)
    return {(key_name(key), workload.outcomes[outcome]): n for key, outcome, n in cells_seen}


class Miscounted(Exception):
    """A contender's counts are not those of the records. Its time is then worth nothing."""


def check(who: str, found: Counts, wanted: Counts) -> None:
    found = {cell: n for cell, n in found.items() if n}
    if found != wanted:
        extra, missing = Counter(found) - Counter(wanted), Counter(wanted) - Counter(found)
        raise Miscounted(
            f"{who} counted {extra.total():,} too many and {missing.total():,} too few"
        )
