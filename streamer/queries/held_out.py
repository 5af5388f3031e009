"""Events to score, added up by the rules that would count them, and kept out of the store."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from streamer.core.models import Catalog, Entry, Model
from streamer.core.observations import MAX_COUNT, SUCCESS, Kind, Observation
from streamer.counting.tally import Tally
from streamer.errors import BadObservation, quoted


class Event(Observation, omit_defaults=True, gc=False):
    """An observation, which need not name the model that it is scored against."""

    model: str = ""


class HeldOut:
    """One model's held-out events by key, in memory that follows the keys and ids."""

    def __init__(self, model: str, kind: Kind, now: float) -> None:
        self._model, self._kind = model, kind
        # Open, so that an undeclared category is reported with the unseen ones, not refused.
        entry = Entry(model, Model(model, kind), 0)
        self._tally = Tally(Catalog("", {model: entry}), now)

    def add(self, events: Sequence[Observation]) -> None:
        for index, error in self.refused(events):
            raise error.at(f"event {index + 1}")

    def refused(self, events: Sequence[Observation]) -> list[tuple[int, BadObservation]]:
        """Add the good ones, and return the position and fault of each bad one."""
        ours = [i for i, event in enumerate(events) if event.model in ("", self._model)]
        named = [
            events[i] if events[i].model else structs.replace(events[i], model=self._model)
            for i in ours
        ]
        faults = [(ours[place], error) for place, error in self._tally.add(named)]
        for index in set(range(len(events))).difference(ours):
            other = quoted(events[index].model)
            faults.append(
                (index, BadObservation(f'it is for the model {other}, not "{self._model}"'))
            )
        return sorted(faults, key=lambda fault: fault[0])

    def rows(self) -> dict[str, dict[str, int]]:
        rows: dict[str, dict[str, int]] = {}
        for increments in self._tally.increments(lambda _, ids: [None] * len(ids)):
            for (key, outcome), n in increments.lifetime.items():
                if n:
                    rows.setdefault(key, {})[outcome] = n
        return rows

    def totals(self) -> Iterator[Observation]:
        """The same events as a few observations, to send with a question."""
        for key, row in self.rows().items():
            for outcome, total in row.items():
                for done in range(0, total, MAX_COUNT):
                    n = min(total - done, MAX_COUNT)
                    if self._kind == "coin":
                        yield Event(key=key, successes=n * (outcome == SUCCESS), trials=n)
                    else:
                        yield Event(key=key, counts={outcome: n})
