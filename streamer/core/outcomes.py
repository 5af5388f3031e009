"""What an observation says happened, in the one form that every kind is counted in."""

from collections.abc import Mapping
from typing import TypeAlias

Outcome: TypeAlias = str | tuple[tuple[str, int], ...]
"""The name of what happened once, or else each name with how often it happened."""


def outcome_of(counts: Mapping[str, int]) -> Outcome:
    """
    >>> outcome_of({"a": 1, "b": 0}), outcome_of({"a": 2, "b": 0}), outcome_of({})
    ('a', (('a', 2),), ())
    """
    happened = tuple((name, n) for name, n in counts.items() if n)
    return happened[0][0] if len(happened) == 1 and happened[0][1] == 1 else happened


def counts_of(outcome: Outcome) -> dict[str, int]:
    return {outcome: 1} if isinstance(outcome, str) else dict(outcome)


def repeated(outcome: Outcome, times: int) -> Outcome:
    return outcome_of({name: n * times for name, n in counts_of(outcome).items()})
