"""`drift`: a key's level has moved and stayed there, as `streamer drift --lasting` finds it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from streamer.core.models import Model
from streamer.core.rules import ModelRule
from streamer.inference.cycles import DAY, WEEK
from streamer.inference.histograms import Places
from streamer.inference.lasting import FEWEST
from streamer.kinds.coin import FAILURE
from streamer.queries.alerts import wording
from streamer.queries.alerts.looks import Finding, Looks, Verdicts
from streamer.queries.alerts.reading import BLOCK, RuleView, question_of
from streamer.queries.amounts.view import AmountView
from streamer.queries.lasting import LastingDrift
from streamer.queries.view import View
from streamer.store.protocol import Store

_WAYS = {"up": [1], "down": [-1], "any": [1, -1]}
_CYCLES = {DAY: "daily", WEEK: "weekly"}
_NEAR = math.log(3)  # a Bayes factor that is just worth a mention
_FEW_LOOKS = 10  # for more, it is quicker to read all the kept steps once


class _Shift(NamedTuple):
    usual: float
    new: float
    observations: int
    start: int
    outcome: str | None
    unchecked: int


class Drift:
    def __init__(self, store: Store, model: Model, rule: ModelRule) -> None:
        self._view: View
        if model.kind == "amount":
            self._view = AmountView(store, question_of(rule), needs_steps=True)
        elif rule.categories and model.kind == "category":
            self._view = RuleView(store, rule)
        else:
            self._view = View(store, question_of(rule), needs_steps=True)
        assert model.step and model.keep and rule.drift
        self._model, self._rule, self._ways = model, rule, _WAYS[rule.drift]
        self._window = rule.lengths(model.step, model.keep).window
        self._is_flipped = model.kind == "coin" and rule.categories == (FAILURE,)
        self._unjudged = 0

    @property
    def warnings(self) -> list[str]:
        few = f"{self._unjudged:,} of its keys had data in fewer than the {FEWEST} steps it needs"
        return self._view.warnings + [few] * bool(self._unjudged)

    def verdicts(self, looks: Looks, keys: Sequence[str] | None = None) -> Iterator[Verdicts]:
        is_few = keys is not None and 4 * len(keys) < self._view.reading.keys
        watch = LastingDrift(self._view, keys if is_few else None, self._rule.quantile)
        if len(looks.steps) > _FEW_LOOKS:
            watch.hold()
        judged = lru_cache(1)(partial(self._judged, watch, is_whole=keys is None))
        found: dict[str, dict[int, _Shift | None]] = defaultdict(dict)
        for look, stop in enumerate(looks.whole.tolist()):
            for key, shift in judged(stop - 1).items():
                found[key][look] = shift

        names = list(found) if keys is None else [key for key in keys if key in found]
        size = max(BLOCK // len(looks.steps), 1)
        for some in (names[i : i + size] for i in range(0, len(names), size)):
            shifts, shape = [found[key] for key in some], (len(some), len(looks.steps))
            holds, near, moved = np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape)
            for row, by_look in enumerate(shifts):
                for look, shift in by_look.items():
                    near[row, look] = True
                    if shift:
                        holds[row, look], moved[row, look] = True, abs(shift.new - shift.usual)
            yield Verdicts(some, holds, near, moved, partial(self._findings, shifts))

    def _judged(self, watch: LastingDrift, last: int, is_whole: bool) -> dict[str, _Shift | None]:
        """The keys that drift as of this step, and with None those that are only near it."""
        findings = watch.at(last, self._window, spikes=False)
        found, (usual, new) = findings.verdicts, watch.levels(findings)
        if is_whole:
            self._unjudged = int(np.count_nonzero(~found.is_judged))
        way = found.drift
        if self._is_flipped:
            way, usual, new = -way, 1 - usual, 1 - new
        is_its_way = np.isin(way, self._ways)
        near = is_its_way | ((way == 0) & (found.spike == 0) & (found.log_bayes_factor > _NEAR))
        shifts: dict[str, _Shift | None] = dict.fromkeys(compress(findings.keys, near.tolist()))
        sizes = (findings.series.n * found.inside).sum(axis=1)
        for i in np.flatnonzero(is_its_way & (abs(new - usual) >= (self._rule.min_change or 0))):
            start = findings.steps.start + found.start.item(i)
            outcome = findings.outcomes[i] if findings.outcomes else None
            shifts[findings.keys[i]] = _Shift(
                usual.item(i), new.item(i), int(sizes[i]), start, outcome, found.unchecked.item(i)
            )
        return shifts

    def _findings(
        self, shifts: list[dict[int, _Shift | None]], key: Places, look: Places
    ) -> list[Finding]:
        pairs = zip(key.tolist(), look.tolist(), strict=True)
        return [self._finding(shift) for row, at in pairs if (shift := shifts[row][at])]

    def _finding(self, shift: _Shift) -> Finding:
        model, what = self._model, wording.subject(self._model, self._rule)
        if model.kind == "category" and shift.outcome and not self._rule.categories:
            what = wording.share_of(shift.outcome)
        was, now = (wording.figure(model, level) for level in (shift.usual, shift.new))
        message = f"{what} has moved from {was} to {now}, and stayed there"
        if shift.unchecked:
            message += f"; too little history to rule out a {_CYCLES[shift.unchecked]} cycle"
        return Finding(message, shift.observations, shift.new, None, shift.usual, shift.start)
