"""When a rule is judged, and what every kind of rule gives back."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import Places

Flags: TypeAlias = NDArray[np.bool_]


class Looks(NamedTuple):
    """One look at the end of each of `steps`. If `is_live`, the last step is still in progress.

    A look's window has the rule's number of whole steps, and then the one in progress. So it is
    never empty just because a step has begun.
    """

    steps: range
    is_live: bool

    @property
    def stops(self) -> Ints:
        """For each look, the first step that it does not see."""
        return np.arange(self.steps.start + 1, self.steps.stop + 1)

    @property
    def whole(self) -> Ints:
        """For each look, the first step that is not over."""
        whole = self.stops
        whole[-1] -= self.is_live
        return whole

    def extended(self, more: int) -> "Looks":
        """With so many earlier looks."""
        return Looks(range(self.steps.start - more, self.steps.stop), self.is_live)


class Finding(NamedTuple):
    """What one look found about one key."""

    message: str
    observations: int
    value: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    since: int | None = None
    """The step in which it began, if one look can tell."""


class Verdicts(NamedTuple):
    """Keys × looks, before a rule's `for`."""

    keys: Sequence[str]
    holds: Flags
    near: Flags
    """True wherever it holds, and where it is not clearly over."""
    strength: Floats
    """Larger is worse."""
    findings: Callable[[Places, Places], list[Finding]]
    """For these pairs of a key and a look, at which it holds."""


class Judge(Protocol):
    """One rule on one model, for one question."""

    @property
    def warnings(self) -> list[str]: ...

    def verdicts(self, looks: Looks, keys: Sequence[str] | None = None) -> Iterator[Verdicts]:
        """Of these keys or all, some at a time. A key that is never near may be left out."""


def lasted(holds: Flags, wait: int, looks: Looks) -> Flags:
    """Where it has held for `wait` whole steps without a break.

    >>> holds = np.array([[0, 1, 1, 1, 0, 1, 1]], bool)
    >>> lasted(holds, 1, Looks(range(7), is_live=False)).astype(int).tolist()
    [[0, 0, 1, 1, 0, 0, 1]]
    """
    needed = wait + (looks.stops - looks.whole) * bool(wait)
    found: Flags = runs(holds) > needed
    return found


def runs(holds: Flags) -> Places:
    """At each look, for how many looks in a row it has held."""
    places = np.arange(1, holds.shape[1] + 1)
    found: Places = places - np.maximum.accumulate(np.where(holds, 0, places), axis=1)
    return found
