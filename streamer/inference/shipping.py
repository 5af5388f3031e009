"""Whether to ship a variant, from a sequential test of each metric against the control.

A variant is rejected once a goal is surely worse or a guardrail is surely broken. It is ready once
a goal is surely better, no other goal is in doubt, and every guardrail surely holds.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.inference.posterior import Floats
from streamer.inference.sequential import ALPHA, MOST_GROWTH, growth_needed, p_value
from streamer.inference.two_means import TwoMeans
from streamer.inference.two_rates import TwoRates

Flags: TypeAlias = NDArray[np.bool_]

# A noisy goal, such as revenue, takes longer to be surely worse than a quiet one takes to be surely
# better. So a goal holds a variant back while it is in doubt. These three are tuned.
DOUBT = 1.0
"""A goal is in doubt while it is this many standard errors worse."""
MOST_LOSS, CLEARANCE = 0.1, 1.645
"""Without a guardrail of its own, also until it is so many standard errors clear of this loss."""


class Rule(NamedTuple):
    """What is asked of a metric. One that is no goal and has no margin is only reported."""

    is_goal: bool = True
    margin: float | None = None
    lower_is_better: bool = False


class Evidence(NamedTuple):
    """Of every arm against one value of the lift."""

    deviance: Floats
    information: Floats
    gain: Floats
    """How far the arm is on the good side of that value."""
    alpha: float

    @property
    def is_sure(self) -> Flags:
        return p_value(self.deviance, self.information) <= self.alpha

    @property
    def passes(self) -> Flags:
        return self.is_sure & (self.gain > 0)

    @property
    def fails(self) -> Flags:
        return self.is_sure & (self.gain < 0)

    @property
    def looks_worse(self) -> Flags:
        return (self.deviance > DOUBT**2) & (self.gain < 0)

    def growth_needed(self) -> Floats:
        """How many times today's data it needs to pass, if the estimates hold."""
        needed = growth_needed(self.deviance, self.information, self.alpha)
        return np.where(self.gain > 0, needed, np.inf)


def alphas(rules: Sequence[Rule], variants: int, alpha: float = ALPHA) -> list[float]:
    """Each metric's. The goals share `alpha` among all variants, and so do the guardrails.

    >>> alphas([Rule(), Rule(), Rule(False, 0.05), Rule(False)], variants=2, alpha=0.04)
    [0.01, 0.01, 0.02, 0.02]
    """
    goals = sum(rule.is_goal for rule in rules)
    guardrails = sum(rule.margin is not None for rule in rules)
    return [
        alpha / max(variants, 1) / max(goals * r.is_goal, guardrails * (r.margin is not None), 1)
        for r in rules
    ]


class Shipping:
    """Each result has a place for each arm, after any other axes that the contrasts have."""

    def __init__(
        self, contrasts: Sequence[TwoRates | TwoMeans], rules: Sequence[Rule], variants: int
    ) -> None:
        self.alphas = alphas(rules, variants)
        self.changes: list[Evidence] = []
        """Each metric against no change."""
        self.guardrails: dict[int, Evidence] = {}
        """By the metric's place, against its margin."""
        self._losses: dict[int, Evidence] = {}
        for place, (c, rule, alpha) in enumerate(zip(contrasts, rules, self.alphas, strict=True)):
            sign = -1 if rule.lower_is_better else 1
            self.changes.append(Evidence(c.deviance, c.information, sign * c.difference, alpha))
            if rule.margin is not None:
                self.guardrails[place] = _against_loss(c, sign, rule.margin, alpha)
            elif rule.is_goal:
                self._losses[place] = _against_loss(c, sign, MOST_LOSS, alpha)
        self.goals = {at: self.changes[at] for at, rule in enumerate(rules) if rule.is_goal}

    @cached_property
    def doubts(self) -> dict[int, Floats]:
        """By a goal's place, how many times today's data would clear it of doubt. 1 if it is."""
        found = {at: np.where(test.looks_worse, np.inf, 1) for at, test in self.goals.items()}
        for at, loss in self._losses.items():
            with np.errstate(all="ignore"):
                needed = np.where(loss.gain > 0, CLEARANCE**2 / loss.deviance, np.inf)
            needed = np.where(needed > MOST_GROWTH, np.inf, needed)
            found[at] = np.where(self.goals[at].passes, 1, np.maximum(found[at], needed))
        return found

    @cached_property
    def is_rejected(self) -> Flags:
        tests = [*self.goals.values(), *self.guardrails.values()]
        result: Flags = np.any([test.fails for test in tests], axis=0)
        return result

    @cached_property
    def is_ready(self) -> Flags:
        """Without goals, it is enough that the guardrails hold."""
        needed = [test.passes for test in self.guardrails.values()]
        needed += [growth == 1 for growth in self.doubts.values()]
        if self.goals:
            needed.append(np.any([test.passes for test in self.goals.values()], axis=0))
        result: Flags = np.all(needed, axis=0) & ~self.is_rejected
        return result

    def growth_needed(self) -> Floats:
        """How many times today's data each arm needs to be ready, if the estimates hold."""
        needed = [test.growth_needed() for test in self.guardrails.values()]
        needed += self.doubts.values()
        if self.goals:
            needed.append(np.min([test.growth_needed() for test in self.goals.values()], axis=0))
        return np.where(self.is_rejected, np.inf, np.max(needed, axis=0))


def _against_loss(c: TwoRates | TwoMeans, sign: int, share: float, alpha: float) -> Evidence:
    gain = sign * c.difference + share * abs(c.baseline)
    return Evidence(c.deviance_at(-sign * share), c.information, gain, alpha)
