"""The rule by which an observation with an id counts once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from streamer.core.observations import FAILURE, SUCCESS
from streamer.store.changes import Increments, Seen

_YEAR_1971 = 365 * 86_400


class Identified(NamedTuple):
    key: str
    id: str
    outcomes: dict[str, int]
    step: int | None
    arrived: int


def settle(
    base: Increments,
    identified: Sequence[Identified],
    remembered: Mapping[tuple[str, str], Seen | None],
    now: float,
) -> Increments:
    """`base` plus those of `identified` that count, given what the store remembers.

    The first with an id stands. Single coin flips merge instead: success wins, in the earlier of
    their steps, so the order in which they arrive makes no difference.
    """
    result = base.copy()
    is_coin, remember = base.model.kind == "coin", base.model.remember
    latest = dict(remembered)
    for key, id_, outcomes, step, arrived in identified:
        success = SUCCESS in outcomes if is_coin and sum(outcomes.values()) == 1 else None
        first = latest[key, id_]
        if first is None or _are_apart(arrived, first.arrived, remember):
            for outcome, n in outcomes.items():
                result.add((key, outcome), step, n)
            latest[key, id_] = Seen(arrived, success, step)
        elif success is not None and first.success is not None:
            earlier = first.step if first.step is None or step is None else min(first.step, step)
            merged = Seen(first.arrived, first.success or success, earlier)
            if merged != first:
                result.add((key, SUCCESS if first.success else FAILURE), first.step, -1)
                result.add((key, SUCCESS if merged.success else FAILURE), merged.step, 1)
                latest[key, id_] = merged
    result.ids = {
        name: (before, None if latest[name] == before else latest[name])
        for name, before in remembered.items()
    }
    result.clock = int(min(now, max(each.arrived for each in identified)))
    return result


def _are_apart(arrived: int, first: int, remember: int) -> bool:
    """A timestamp in 1970 is a producer's slip, and says nothing of when the record came."""
    return abs(arrived - first) > remember and min(arrived, first) >= _YEAR_1971
