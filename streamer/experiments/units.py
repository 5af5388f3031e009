"""A unit's record. What is added to it may come in any order, and gives the same record."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

MAX_TIMES = 1_000
"""A record keeps this many distinct times for a metric. Past that, they are rounded up."""

FREED = "freed"
"""The name of the only record that is left once the units are freed. See `record_names`."""


class Unit(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """Times are Unix microseconds, and an arm is a variant and its segments, joined as a key."""

    exposures: list[tuple[int, str, str]] = []
    """As time, variant and arm: the first, and then the first to any other variant."""
    events: dict[str, dict[int, int]] = {}
    """By metric and time: how many there were, or their total amount in units of resolution."""
    roundings: dict[str, int] = {}
    """By metric: its times are multiples of 2 to this power."""

    def expose(self, time: int, variant: str, arm: str) -> None:
        held, new = self.exposures, (time, variant, arm)
        if not held:
            held.append(new)
        elif held[0][1] != variant or new < held[0]:
            first, *later = sorted([*held, new])
            self.exposures = [first, *[each for each in later if each[1] != first[1]][:1]]

    def bound(self) -> None:
        """Round each metric's times up, by the least power of two that leaves few enough."""
        for metric, events in self.events.items():
            power = self.roundings.get(metric, 0)
            if power or len(events) > MAX_TIMES:
                while len(events := _rounded(events, power)) > MAX_TIMES:
                    power += 1
                self.events[metric], self.roundings[metric] = events, power


def record_names(units: Iterable[str]) -> list[str]:
    return [f":{unit}" for unit in units]


def unit_of(name: str) -> str:
    return name[1:]


def _rounded(events: dict[int, int], power: int) -> dict[int, int]:
    rounded: defaultdict[int, int] = defaultdict(int)
    for time, value in events.items():
        rounded[-(-time >> power) << power] += value
    return dict(rounded)
