"""`above` and `below`: a share, a mean or a quantile that is surely beyond a threshold."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from streamer.core.rules import PROBABILITY, ModelRule
from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import Histograms, Places
from streamer.inference.order_statistics import counted_above
from streamer.inference.samples import Samples
from streamer.inference.statistic import Estimates, estimate
from streamer.inference.thresholds import doubt_above, share_interval
from streamer.queries.alerts import wording
from streamer.queries.alerts.looks import Finding, Flags, Looks, Verdicts
from streamer.queries.alerts.reading import Block, Rows, RuleView, question_of
from streamer.queries.amounts.view import AmountView
from streamer.queries.view import View
from streamer.store.protocol import Store

_AT_ONCE = 50_000  # histograms of steps that are added up into windows


class Threshold:
    """What the rules about shares and about amounts have in common."""

    def __init__(self, view: View, rule: ModelRule) -> None:
        self._model, self._rule, self.warnings = view.model, rule, view.warnings
        assert view.model.step and view.model.keep
        self._window = rule.lengths(view.model.step, view.model.keep).window
        self._threshold: float = getattr(rule, rule.condition)
        self._sign = 1 if rule.below is None else -1
        self._tail = 1 - (rule.probability or PROBABILITY)
        self._fewest = rule.min_observations or 1

    def _windows(self, looks: Looks) -> tuple[range, Ints, Ints]:
        """All the steps that are looked at, and where each look's window starts and stops."""
        starts = looks.whole - self._window
        return range(int(starts.min()), looks.steps.stop), starts, looks.stops

    def _surely_more(self, hits: Floats, n: Floats, share: float) -> tuple[Flags, Flags]:
        """Where the hits surely are more than this share, and where they seem to be."""
        near = hits > share * n
        holds = near & (n >= self._fewest)
        holds[holds] = doubt_above(hits[holds], n[holds], share) <= self._tail
        return holds, near

    def _findings(self, n: Floats, found: Estimates) -> list[Finding]:
        model, rule = self._model, self._rule
        what, beyond = wording.subject(model, rule), wording.limit(model, rule)
        within = wording.duration(model, self._window)
        return [
            Finding(
                f"{what} is {wording.figure(model, value)}, surely {beyond} "
                f"({size:,.0f} observation{'s' * (size != 1)} in {within})",
                int(size),
                value,
                (low, high) if math.isfinite(low) else None,
                self._threshold,
            )
            for size, value, low, high in zip(*(each.tolist() for each in (n, *found)), strict=True)
        ]


class ShareThreshold(Threshold):
    def __init__(self, store: Store, rule: ModelRule) -> None:
        self._view = RuleView(store, rule)
        super().__init__(self._view, rule)

    def verdicts(self, looks: Looks, keys: Sequence[str] | None = None) -> Iterator[Verdicts]:
        steps, *windows = self._windows(looks)
        rows = self._view.read(steps, keys)
        for block in rows.blocks(steps):
            n, hits = block.sums(rows.n, *windows), block.sums(rows.hits, *windows)
            if self._sign > 0:
                holds, near = self._surely_more(hits, n, self._threshold)
            else:
                holds, near = self._surely_more(n - hits, n, 1 - self._threshold)
            strength = self._sign * hits / n.clip(1)
            yield Verdicts(block.keys, holds, near, strength, partial(self._shares, hits, n))

    def _shares(self, hits: Floats, n: Floats, key: Places, look: Places) -> list[Finding]:
        hits, n = hits[key, look], n[key, look]
        return self._findings(n, Estimates(hits / n, *share_interval(hits, n, self._tail)))


class AmountThreshold(Threshold):
    """A quantile is beyond the threshold if enough of the amounts are, which is again a share."""

    def __init__(self, store: Store, rule: ModelRule) -> None:
        self._view = AmountView(store, question_of(rule), needs_steps=True)
        super().__init__(self._view, rule)
        if rule.quantile is None:  # fewer could all fall on one side of their median by chance
            self._fewest = max(self._fewest, math.ceil(-math.log2(self._tail)), 2)

    def verdicts(self, looks: Looks, keys: Sequence[str] | None = None) -> Iterator[Verdicts]:
        steps, starts, stops = self._windows(looks)
        assert self._view.steps is not None
        read = self._view.by_step(keys, range(max(steps.start, self._view.steps.start), steps.stop))
        each = Samples.of(read.histograms)
        rows = Rows(read.keys, read.key, read.step, each.observations, self._beyond(each))
        for block in rows.blocks(steps):
            n, hits = block.sums(rows.n, starts, stops), block.sums(rows.hits, starts, stops)
            of = partial(self._estimates, read.histograms, block, starts, stops)
            if (q := self._rule.quantile) is not None:
                holds, near = self._surely_more(hits, n, 1 - q if self._sign > 0 else q)
            else:
                near = (hits > 0) & (n > 0)
                holds = near & (n >= self._fewest)
                found = of(*holds.nonzero())
                nearest = found.low if self._sign > 0 else found.high
                holds[holds] = self._sign * (nearest - self._threshold) > 0

            yield Verdicts(block.keys, holds, near, hits / n.clip(1), partial(self._amounts, n, of))

    def _amounts(
        self, n: Floats, of: Callable[[Places, Places], Estimates], key: Places, look: Places
    ) -> list[Finding]:
        return self._findings(n[key, look], of(key, look))

    def _beyond(self, each: Samples) -> Floats:
        """How many amounts surely are beyond the threshold; for a mean, by how much in all."""
        if self._rule.quantile is None:
            return self._sign * (each.mean - self._threshold) * each.observations
        if self._sign > 0:
            return counted_above(each, self._threshold).least
        at_least = counted_above(each, math.nextafter(self._threshold, -math.inf)).most
        return each.observations - at_least

    def _estimates(
        self,
        histograms: Histograms,
        block: Block,
        starts: Ints,
        stops: Ints,
        key: Places,
        look: Places,
    ) -> Estimates:
        """Of each key's window at each look."""
        width = len(block.steps) + 1
        places, origin = block.key * width + block.column, key * width - block.steps.start
        first, stop = (places.searchsorted(origin + edges[look]) for edges in (starts, stops))
        parts, size = [np.zeros((3, 0))], max(_AT_ONCE // self._window, 1)
        for some in (slice(i, i + size) for i in range(0, len(key), size)):
            windows = histograms.of_ranges(block.rows.start + first[some], (stop - first)[some])
            found = estimate(Samples.of(windows), self._rule.quantile, 1 - 2 * self._tail)
            parts.append(np.array(found))
        return Estimates(*np.hstack(parts))
