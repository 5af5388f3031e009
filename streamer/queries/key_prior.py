"""How likely each key is before any outcome is known, for `table` and `classify`."""

from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from streamer.core.pairs import named_numbers
from streamer.errors import BadRequest, quoted, suggestion
from streamer.inference.posterior import Floats
from streamer.queries.grid import Grid

KeyPrior: TypeAlias = Annotated[
    str | dict[str, float] | None,
    Meta(description="P(key), instead of its share of the counts: uniform, or ill=0.01,well=0.99"),
]

_ROUNDING = 0.002  # lets three thirds be written 0.333


def key_probabilities(grid: Grid, given: KeyPrior) -> Floats:
    """P(key) for each of the grid's keys. One that a table of them leaves out has probability 0."""
    if given is None:
        weights = grid.cells.summed(grid.cells.key)
    elif given == "uniform":
        weights = np.ones(len(grid.keys))
    else:
        named = named_numbers(given, "the key prior", "ill=0.001,well=0.999")
        for key in sorted(named.keys() - set(grid.keys)):
            near = suggestion(key, grid.keys[:5_000])
            raise BadRequest(f"the key prior names {quoted(key)}, which has no observations{near}")
        weights = np.array([named.get(key, 0.0) for key in grid.keys])
        # With keys left out, what is short of 1 may be their share, and no rounding.
        slack = _ROUNDING if len(named) == len(grid.keys) else 1e-9
        if abs((total := sum(named.values())) - 1) > slack:
            raise BadRequest(f"the key prior adds up to {total:.10g}; probabilities add up to 1")
    result: Floats = weights / (weights.sum() or 1)
    return result
