"""How much more a model can take, for a tally that has run into a limit."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from streamer.core.models import MAX_CATEGORIES, MAX_TOTAL
from streamer.core.outcomes import Outcome, counts_of
from streamer.errors import BadObservation


@dataclass
class Room:
    observations: int = MAX_TOTAL
    categories: int = MAX_CATEGORIES
    held: Callable[[Sequence[str]], Iterable[str]] = lambda _: ()
    """Those of some outcomes that the store has."""
    _known: set[str] = field(default_factory=set)
    _asked: set[str] = field(default_factory=set)

    def take(self, model: str, outcomes: Sequence[Outcome]) -> dict[int, BadObservation]:
        """Make room for each in turn, and return by position why there is none for some."""
        together: Counter[str] = Counter()
        for outcome, times in Counter(outcomes).items():
            together.update({name: n * times for name, n in counts_of(outcome).items()})
        if unasked := list(together.keys() - self._asked):
            self._known.update(self.held(unasked))
            self._asked.update(unasked)
        if self._take(model, together) is None:
            return {}
        errors = (self._take(model, counts_of(outcome)) for outcome in outcomes)
        return {at: error for at, error in enumerate(errors) if error}

    def _take(self, model: str, counts: Mapping[str, int]) -> BadObservation | None:
        total, new = sum(counts.values()), {name for name in counts if name not in self._known}
        if total > self.observations:
            return BadObservation(f'"{model}" would pass 2^53 observations, the limit', "limit")
        if len(new) > self.categories:
            return BadObservation(f'"{model}" would pass 1,000,000 categories, the limit', "limit")
        self.observations -= total
        self.categories -= len(new)
        self._known |= new
        return None
