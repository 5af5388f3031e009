"""What `compare` asks, and how it divides time into strata, for rates and amounts alike."""

import time
from collections.abc import Sized
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from streamer.errors import BadRequest
from streamer.inference.posterior import Floats
from streamer.inference.strata import strata_of
from streamer.queries.question import Label, Level, Quantile
from streamer.queries.rates import AboutRates, LowerIsBetter
from streamer.queries.view import View

MOST_KEYS = 100


class CompareQuestion(AboutRates, frozen=True, kw_only=True):
    """Which key is best. `winner` stays honest however often this is asked."""

    keys: Annotated[
        tuple[Label, ...],
        Meta(max_length=MOST_KEYS, description="The baseline, then the others; or none, for all"),
    ] = ()
    lower_is_better: LowerIsBetter = False
    split: Annotated[
        str | list[float] | None, Meta(description="Each key's planned share of the trials: 50,50")
    ] = None
    level: Level = 0.95
    pooled: Annotated[
        bool, Meta(description="Compare totals, even of keys that had traffic at different times")
    ] = False
    quantile: Quantile = None
    cap: Annotated[
        float | str | None,
        Meta(description="Of amounts: count larger ones as this much: 500, or a percentile: p99"),
    ] = None

    @property
    def named(self) -> list[str]:
        named = [str(key) for key in self.keys]
        # One key is no comparison, so "a,b" can only be a list.
        return named[0].split(",") if len(named) == 1 else named

    def check_count(self, keys: Sized) -> None:
        if not 2 <= (count := len(keys)) <= MOST_KEYS:
            found = f"you named {count}" if self.keys else f'"{self.model}" has {count:,}'
            raise BadRequest(f"name from 2 to {MOST_KEYS} keys to compare; {found}")


class Strata(NamedTuple):
    """Stretches of time. Stratum 0 has the counts that are in no step, and may be empty."""

    of_rows: NDArray[np.intp]
    size: int
    steps: int
    """From the first step that has counts to the last."""

    @classmethod
    def of(cls, steps: NDArray[np.int64], n: Floats, keys: int) -> "Strata":
        """For rows that each have `n` observations of one key in one step."""
        busy, which = np.unique(steps, return_inverse=True)
        strata = strata_of(np.bincount(which, n), keys) + 1
        size = int(strata.max(initial=0)) + 1
        return cls(strata[which], size, int(np.ptp(busy)) if len(busy) else 0)


def kept_steps(view: View) -> range:
    """The steps that hold the view's counts, as far as the model's history has them."""
    if view.steps is not None:
        return view.steps
    first, last = view.reading.horizon(time.time()), view.reading.newest
    return range(0) if first is None or last is None else range(first, last + 1)
