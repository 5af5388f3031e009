"""Observations in our own format, one to a record."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.workloads import FLIPS, Draws, Named, Truth, Workload, zipf

MODEL = "clicks"

_SAID = {"failure": '"success": false', "success": '"success": true'}


@dataclass(frozen=True)
class OwnFormat(Workload):
    keys: int = 10_000
    skewed: bool = True
    outcomes: tuple[str, ...] = FLIPS
    timed: bool = False
    """Each has a time of its own, and a unique field that means nothing to us."""
    history: bool = False
    ids: bool = False
    batched: bool = False
    """Sent by our own producer, many observations to a record."""

    @property
    def kind(self) -> str:
        return "coin" if self.outcomes == FLIPS else "category"

    def topic(self, prefix: str) -> str:
        return f"{prefix}-{self.name}.{'coins' if self.kind == 'coin' else 'categories'}"

    def definitions(self, topic: str) -> dict[str, dict[str, object]]:
        return {MODEL: {"kind": self.kind, "step": "1h" if self.history else None}}

    def spell(self, draws: Draws) -> tuple[list[bytes], list[bytes]]:
        keys, outcomes, *_ = self.truth(draws)[MODEL]
        names = list(map(keys.names.__getitem__, keys.numbers.tolist()))
        said = np.array([_SAID.get(o, f'"category": "{o}"') for o in self.outcomes])
        shape = f'{{"model": "{MODEL}", "key": "%s", %s'
        columns = [names, said[outcomes.numbers].tolist()]
        if self.timed:
            shape += ', "time": %.3f, "trace": "%016x"'
            columns += [(draws.milliseconds / 1000).tolist(), draws.indexes.tolist()]
        if self.ids:
            shape += ', "id": "%016x"'
            columns.append(draws.indexes.tolist())
        values = [(shape % row + "}").encode() for row in zip(*columns, strict=True)]
        return list(map(str.encode, names)), values

    def truth(self, draws: Draws) -> dict[str, Truth]:
        weights = zipf(self.keys) if self.skewed else np.ones(self.keys)
        keys = Named(_key_names(self.keys), draws.pick(0, weights))
        outcomes = Named(self.outcomes, draws.pick(1, [1] * len(self.outcomes)))
        everything = np.ones(len(draws.indexes), bool)
        return {MODEL: Truth(keys, outcomes, draws.hours * self.history, everything)}

    def flips(self, size: int) -> list[tuple[str, bool]]:
        """As a program would hold them."""
        cells = [(name, success) for name in _key_names(self.keys) for success in (False, True)]
        truths = (self.truth(draws)[MODEL] for draws in self.draws(size))
        return [
            cells[n] for t in truths for n in (t.keys.numbers * 2 + t.outcomes.numbers).tolist()
        ]


@cache
def _key_names(size: int) -> list[str]:
    return [f"key-{number}" for number in range(size)]


REPEATING = OwnFormat("repeating")
