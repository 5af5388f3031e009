"""What each kind of model must say for itself."""

from abc import ABC, abstractmethod

from streamer.core.observations import KindName, Observation
from streamer.core.outcomes import Outcome
from streamer.errors import BadObservation


class Kind(ABC):
    name: KindName
    topic: str
    """Where its observations are published, after the namespace."""
    outcomes: tuple[str, ...] | None = None
    """Those of every model of this kind, or None if each model has its own."""

    @abstractmethod
    def outcome(self, observation: Observation) -> Outcome:
        """What an observation of this kind says. Raises BadObservation."""

    @abstractmethod
    def observation(
        self,
        model: str,
        key: str,
        outcome: Outcome,
        time: float | None = None,
        id_: str | None = None,
    ) -> Observation:
        """An observation that says this: as a single event if it is a name, else with counts."""

    def flip(self, outcome: Outcome) -> bool | None:
        """Whether it is a success, if it is one that a later success with its id replaces."""
        return None


def not_exactly_one() -> BadObservation:
    return BadObservation(
        'give exactly one of "success", "successes" with "trials", "category" and "counts"'
    )
