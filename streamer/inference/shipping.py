"""Whether to ship a variant, from a sequential test of each metric against the control.

A variant is rejected once a goal is surely worse or a guardrail is surely broken. It is ready once
a goal is surely better, no goal even looks worse, and every guardrail surely holds.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.inference.posterior import Floats
from streamer.inference.sequential import ALPHA, growth_needed, p_value
from streamer.inference.two_means import TwoMeans
from streamer.inference.two_rates import TwoRates

Flags: TypeAlias = NDArray[np.bool_]

DOUBT = 1.0
"""A goal that is this many standard errors worse holds a variant back. Tuned. A noisy metric, such
as revenue, takes longer to be surely worse than a quiet one takes to be surely better."""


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
        for place, (c, rule, alpha) in enumerate(zip(contrasts, rules, self.alphas, strict=True)):
            sign = -1 if rule.lower_is_better else 1
            self.changes.append(Evidence(c.deviance, c.information, sign * c.difference, alpha))
            if rule.margin is not None:
                gain = sign * c.difference + rule.margin * abs(c.baseline)
                deviance = c.deviance_at(-sign * rule.margin)
                self.guardrails[place] = Evidence(deviance, c.information, gain, alpha)
        self.goals = {at: self.changes[at] for at, rule in enumerate(rules) if rule.is_goal}

    @cached_property
    def is_rejected(self) -> Flags:
        tests = [*self.goals.values(), *self.guardrails.values()]
        result: Flags = np.any([test.fails for test in tests], axis=0)
        return result

    @cached_property
    def is_ready(self) -> Flags:
        """Without goals, it is enough that the guardrails hold."""
        needed = [test.passes for test in self.guardrails.values()]
        needed += [~test.looks_worse for test in self.goals.values()]
        if self.goals:
            needed.append(np.any([test.passes for test in self.goals.values()], axis=0))
        result: Flags = np.all(needed, axis=0) & ~self.is_rejected
        return result

    def growth_needed(self) -> Floats:
        """How many times today's data each arm needs to be ready, if the estimates hold."""
        needed = [test.growth_needed() for test in self.guardrails.values()]
        needed += [np.where(test.looks_worse, np.inf, 1) for test in self.goals.values()]
        if self.goals:
            needed.append(np.min([test.growth_needed() for test in self.goals.values()], axis=0))
        return np.where(self.is_rejected, np.inf, np.max(needed, axis=0))
