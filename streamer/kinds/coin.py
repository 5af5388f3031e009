"""Coins: every event is a success or a failure."""

from collections.abc import Sequence

from streamer.core.observations import Observation, count
from streamer.core.outcomes import Outcome, counts_of, outcome_of
from streamer.core.priors import Prior, parse_prior
from streamer.errors import BadObservation, BadRequest, quoted
from streamer.kinds.kind import Kind, not_exactly_one

SUCCESS, FAILURE = COIN_OUTCOMES = ("success", "failure")

_FLIPS = {
    **dict.fromkeys([True, "true", "1"], SUCCESS),
    **dict.fromkeys([False, "false", "0"], FAILURE),
}


class Coin(Kind):
    name = "coin"
    topic = "coins"
    outcomes = COIN_OUTCOMES
    yes = SUCCESS
    keeps_rows = False

    def among(self, observations: Sequence[Observation]) -> list[Observation]:
        return [o for o in observations if o.success is not None or o.trials is not None]

    def outcome(self, observation: Observation) -> Outcome:
        o = observation
        if (o.success is None) == (o.successes is None and o.trials is None):
            raise not_exactly_one()
        if o.success is not None:
            if o.success not in _FLIPS:
                raise BadObservation(f'"success" is true, false, 1 or 0, not {quoted(o.success)}')
            return _FLIPS[o.success]
        if o.successes is None or o.trials is None:
            raise BadObservation('"successes" and "trials" go together')
        successes, trials = count("successes", o.successes), count("trials", o.trials)
        if successes > trials:
            raise BadObservation(f"{successes} successes in only {trials} trials")
        return flips(successes, trials)

    def observation(
        self,
        model: str,
        key: str,
        outcome: Outcome,
        time: float | None = None,
        id_: str | None = None,
    ) -> Observation:
        if isinstance(outcome, str):
            return Observation(model, key, outcome == SUCCESS, time=time, id=id_)
        counts = counts_of(outcome)
        successes, trials = counts.get(SUCCESS, 0), sum(counts.values())
        return Observation(model, key, successes=successes, trials=trials, time=time, id=id_)

    def prior_of_mean(self, mean: float, strength: float) -> Prior:
        """
        >>> Coin().prior_of_mean(0.25, 8)
        {'success': 2.0, 'failure': 6.0}
        """
        if not 0 < mean < 1:
            raise BadRequest(f"a prior's mean lies between 0 and 1, and {mean} does not")
        return parse_prior([mean * strength, (1 - mean) * strength], COIN_OUTCOMES)

    def flip(self, outcome: Outcome) -> bool | None:
        return outcome == SUCCESS if isinstance(outcome, str) else None


def flips(successes: int, trials: int) -> Outcome:
    """
    >>> flips(40, 100), flips(0, 1)
    ((('success', 40), ('failure', 60)), 'failure')
    """
    return outcome_of({SUCCESS: successes, FAILURE: trials - successes})
