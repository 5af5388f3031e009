"""`silent`: a key that was busy has no events.

Its past is the window that ends with its last event. It fires for at most one more window.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from streamer.core.rule_checks import FEWEST_STEPS
from streamer.core.rules import PROBABILITY, ModelRule
from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import Places
from streamer.inference.silence import chance_of_silence
from streamer.queries.alerts import wording
from streamer.queries.alerts.looks import Finding, Looks, Verdicts
from streamer.queries.alerts.reading import Block, Rows, RuleView
from streamer.store.protocol import Store


class Silence:
    def __init__(self, store: Store, rule: ModelRule) -> None:
        self._view = view = RuleView(store, rule)
        assert view.model.step and view.model.keep
        self._window, _, self._silence = rule.lengths(view.model.step, view.model.keep)
        self._tail, self.warnings = 1 - (rule.probability or PROBABILITY), view.warnings

    def verdicts(self, looks: Looks, keys: Sequence[str] | None = None) -> Iterator[Verdicts]:
        heard = range(int(looks.whole.min()) - self._silence, looks.steps.stop)
        steps = range(heard.start - 2 * self._window, heard.stop)
        if keys is None and len(looks.steps) == 1:
            keys = self._unheard(heard)
        rows = self._view.read(steps, keys)
        return (self._judged(rows, block, looks) for block in rows.blocks(steps))

    def _unheard(self, steps: range) -> list[str]:
        """The keys that had events in the window before these steps, and none in them."""
        view = self._view
        keys = set(view.lifetime_keys())
        for step in reversed([step for step in view.busy if step in steps]):
            if keys:
                keys -= set(view.read(range(step, step + 1), keys).keys)
        return view.read(range(steps.start - self._window, steps.start), keys).keys

    def _judged(self, rows: Rows, block: Block, looks: Looks) -> Verdicts:
        origin = block.steps.start
        ends = np.zeros((len(block.keys), len(block.steps)), np.intp)
        ends[block.key, block.column] = block.column + 1
        ends = np.maximum.accumulate(ends, axis=1)[:, looks.stops - 1 - origin]  # of its last event
        silence = looks.whole - origin - ends
        near = (ends > 0) & (silence >= self._silence) & (silence < self._silence + self._window)

        key, stop = near.nonzero()[0], ends[near]
        counted_from = min(self._view.busy) - origin
        start = np.maximum(stop - self._window, counted_from)
        totals = map(block.totals, (np.ones_like(rows.n), rows.n, rows.n**2))
        busy, events, squares = (each[key, stop] - each[key, start] for each in totals)
        steps = (stop - start).astype(np.float64)
        chance = chance_of_silence(steps, busy, events, squares, silence[near].astype(np.float64))
        holds, before, length = np.zeros_like(near), np.zeros(near.shape), np.zeros_like(ends)
        holds[near] = (chance <= self._tail) & (steps >= FEWEST_STEPS["silent"])
        before[near], length[near] = events, steps
        findings = partial(self._findings, before, length, silence, ends + origin)
        return Verdicts(block.keys, holds, holds, before, findings)

    def _findings(
        self, events: Floats, steps: Ints, silence: Ints, since: Ints, key: Places, look: Places
    ) -> list[Finding]:
        long = partial(wording.duration, self._view.model)
        columns = (each[key, look].tolist() for each in (events, steps, silence, since))
        return [
            Finding(
                f"no events for {long(quiet)}, after {n:,.0f} in the {long(length)} before",
                observations=0,
                since=start,
            )
            for n, length, quiet, start in zip(*columns, strict=True)
        ]
