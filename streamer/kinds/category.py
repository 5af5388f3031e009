"""Categories: every event is one face of a die, whose faces are declared or are those seen."""

from collections.abc import Sequence

from streamer.core.observations import Observation, count, text
from streamer.core.outcomes import Outcome, counts_of, outcome_of
from streamer.core.priors import Prior
from streamer.errors import BadRequest
from streamer.kinds.kind import Kind, not_exactly_one


class Category(Kind):
    name = "category"
    topic = "categories"
    keeps_rows = True

    def among(self, observations: Sequence[Observation]) -> list[Observation]:
        return [o for o in observations if o.category is not None or o.counts is not None]

    def outcome(self, observation: Observation) -> Outcome:
        o = observation
        if (o.success, o.successes, o.trials) == (None, None, None):
            if o.counts is None and o.category is not None:
                return text("category", o.category)
            if o.counts is not None and o.category is None:
                counts = {text("category", c): count("a count", n) for c, n in o.counts.items()}
                return outcome_of(counts)
        raise not_exactly_one()

    def observation(
        self,
        model: str,
        key: str,
        outcome: Outcome,
        time: float | None = None,
        id_: str | None = None,
    ) -> Observation:
        if isinstance(outcome, str):
            return Observation(model, key, category=outcome, time=time, id=id_)
        return Observation(model, key, counts=dict(counts_of(outcome)), time=time, id=id_)

    def prior_of_mean(self, mean: float, strength: float) -> Prior:
        raise BadRequest("a mean and a strength make a prior for a coin, not for categories")
