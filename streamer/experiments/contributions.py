"""What a unit adds to its experiment's results, which is a pure function of its record.

The results are histograms of the units' values. A key is the metric, the variant and the segments,
and a step is that of the first exposure. A value of 0 is left out: it is what remains of UNITS.
"""

from typing import NamedTuple, TypeAlias

from streamer.core.amounts import MAX_UNITS
from streamer.core.models import Model
from streamer.core.times import LONG_AGO, parse_duration
from streamer.experiments.units import Unit
from streamer.store.count_table import NO_STEP

# These stand where a metric's name would, and every unit in them has the value 1.
UNITS = "(units)"
EXCLUDED = "(excluded)"
"""Those that saw more than one variant. They are in nothing else."""
ROUNDED = "(rounded)"
"""Those of UNITS that had too many events to keep the time of each."""

MICROSECONDS = 10**6

Contribution: TypeAlias = tuple[str, str, int, int]
"""The metric, the arm, the step, and the value in units of the resolution."""


class _Rule(NamedTuple):
    within: float
    worth: int
    """Of each 1 in the record."""
    cap: int


class Contributions:
    """Of the units of one experiment."""

    def __init__(self, model: Model) -> None:
        assert model.experiment and model.step
        self._step, self._one = model.step * MICROSECONDS, model.scale.units(1)
        self._rules = {
            name: _Rule(
                float("inf") if m.within is None else parse_duration(m.within) * MICROSECONDS,
                self._one if m.amount is None else 1,
                self._one if m.is_yes_or_no else model.scale.units(m.cap or 0) or MAX_UNITS,
            )
            for name, m in model.experiment.metrics.items()
        }

    def add(self, unit: Unit, into: list[Contribution]) -> None:
        if not unit.exposures:
            return
        first, _, arm = unit.exposures[0]
        step = first // self._step if first > LONG_AGO * MICROSECONDS else NO_STEP
        if len(unit.exposures) > 1:
            into.append((EXCLUDED, arm, step, self._one))
            return
        into.append((UNITS, arm, step, self._one))
        if unit.roundings:
            into.append((ROUNDED, arm, step, self._one))
        for metric, events in unit.events.items():
            if rule := self._rules.get(metric):
                within, worth, cap = rule
                if total := sum([n for time, n in events.items() if 0 <= time - first <= within]):
                    into.append((metric, arm, step, max(min(total * worth, cap), -MAX_UNITS)))
