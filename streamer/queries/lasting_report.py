"""What `drift` answers with `lasting`, as far as that is the same for outcomes and for amounts."""

import heapq
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace
from scipy import special

from streamer.core.rules import MOST_STEPS
from streamer.core.times import format_duration, parse_duration
from streamer.errors import BadRequest
from streamer.inference.cycles import DAY, WEEK
from streamer.inference.lasting import FEWEST, STEPS
from streamer.queries.lasting import LastingDrift
from streamer.queries.question import Answer
from streamer.queries.view import View

if TYPE_CHECKING:
    from streamer.queries.drift import DriftQuestion

Direction: TypeAlias = Literal["up", "down"]
Finding: TypeAlias = Literal["drift", "small", "spike", "steady", "too_few_steps"]


class Spike(Answer, frozen=True, kw_only=True):
    """A key's last spike, which lasted from `start` up to `end` and is over."""

    key: str
    direction: Direction
    start: str
    end: str
    during: float
    usual: float
    """The share, the mean or the quantile: in the spike, and in the span's ordinary steps."""
    outcome: str | None = None


def without_window(question: "DriftQuestion") -> "DriftQuestion":
    """For the view of a lasting question, which looks further back than the steps it judges."""
    if question.half_life is not None:
        raise BadRequest.of_option("half_life", "does not apply to lasting drift; use a window")
    return replace(question, window=None)


class LastingReport:
    """`shown` are the keys to list, as places in `findings`."""

    def __init__(self, view: View, question: "DriftQuestion") -> None:
        self._view, self._question = view, question
        asked = question.among if question.key is None else [question.key]
        self.watch = LastingDrift(view, list(map(str, asked)) or None, question.quantile)
        self.findings = self.watch.at(self.watch.last_whole_step, _width(view, question.window))
        found = self.findings.verdicts
        self._usual, self._new = self.watch.levels(self.findings)
        is_large = abs(self._new - self._usual) >= question.min_change
        self._drifted = np.flatnonzero(found.drift * is_large).tolist()
        self._spiked = np.flatnonzero(found.spike * is_large).tolist()
        self.shown = heapq.nsmallest(
            question.limit,
            self._drifted if question.key is None else np.flatnonzero(found.drift).tolist(),
            lambda i: (-found.log_bayes_factor[i], self.findings.keys[i]),
        )

    def fields(self) -> dict[str, Any]:
        """Those of the whole answer, but for `keys` and what only one kind has."""
        view, steps, end = self._view, self.findings.steps, self.findings.verdicts.end
        assert view.span
        latest = heapq.nsmallest(
            self._question.limit, self._spiked, lambda i: (-end[i], self.findings.keys[i])
        )
        return {
            "model": view.model.name,
            "kind": view.model.kind,
            "min_change": self._question.min_change,
            "level": self._question.level,
            "drift": bool(self._drifted),
            "changed": len(self._drifted),
            "total": len(self.findings.keys),
            "span": replace(
                view.span, start=self._time(0), end=self._time(len(steps)), steps=len(steps)
            ),
            "segment": view.segment,
            "warnings": [*view.warnings, *self._warnings()],
            "lasting": True,
            "spikes": list(map(self._spike, latest)),
        }

    def keys(self, changes: list[Any]) -> list[dict[str, Any]]:
        """The fields of each key of the answer, from the change of each that is `shown`."""
        if self._question.key is None or changes:
            return list(map(self._key, self.shown, changes))
        if self.findings.keys and self.findings.verdicts.is_judged[0]:
            return [self._key(0, None)]
        untested = dict.fromkeys(["probability", "log_bayes_factor", "change"])
        return [
            {"key": str(self._question.key), "drift": False, "finding": "too_few_steps"} | untested
        ]

    def change(self, i: int) -> dict[str, Any]:
        """The fields of a change, but for its two sides."""
        found = self.findings.verdicts
        return {
            "time": self._time(found.start[i]),
            "earliest": self._time(found.earliest[i]),
            "latest": self._time(found.latest[i]),
            "size": float(abs(self._new[i] - self._usual[i])),
        }

    def _key(self, i: int, change: Any) -> dict[str, Any]:
        found, finding = self.findings.verdicts, "steady"
        if found.drift[i]:
            finding = "drift" if change.size >= self._question.min_change else "small"
        elif i in self._spiked:
            finding = "spike"
        return {
            "key": self.findings.keys[i],
            "drift": finding == "drift",
            "probability": float(special.expit(found.log_bayes_factor[i])),
            "log_bayes_factor": float(found.log_bayes_factor[i]),
            "change": change,
            "finding": finding,
            "direction": _direction(found.drift[i]) if change else None,
        }

    def _spike(self, i: int) -> Spike:
        found = self.findings.verdicts
        return Spike(
            key=self.findings.keys[i],
            direction=_direction(found.spike[i]),
            start=self._time(found.start[i]),
            end=self._time(found.end[i]),
            during=float(self._new[i]),
            usual=float(self._usual[i]),
            outcome=self.findings.outcomes[i] if self.findings.outcomes else None,
        )

    def _warnings(self) -> list[str]:
        found, warnings = self.findings.verdicts, []
        if few := np.count_nonzero(~found.is_judged):
            warnings.append(
                f"{few:,} of {len(found.drift):,} keys could not be judged: lasting drift takes "
                f"{FEWEST} whole steps with data; for a quiet key, try a longer window"
            )
        for period, name, kind in ((DAY, "day", "daily"), (WEEK, "week", "weekly")):
            if count := np.count_nonzero(found.unchecked[self._drifted] == period):
                warnings.append(
                    f"{count:,} of the keys that drifted had no data for the same hours of an "
                    f"earlier {name}, so the drift may be a {kind} cycle"
                )
        return warnings

    def _time(self, place: int) -> str:
        return self._view.start_of(self.findings.steps.start + int(place))


def _direction(sign: int) -> Direction:
    return "up" if sign > 0 else "down"


def _width(view: View, window: str | int | None) -> int:
    if window is None:
        return STEPS
    step = view.model.step
    assert step
    if not FEWEST <= (width := -(parse_duration(window) // -step)) <= MOST_STEPS:
        least, most = format_duration(FEWEST * step), format_duration(MOST_STEPS * step)
        problem = f"must be from {least} to {most} for lasting drift, which compares whole steps"
        raise BadRequest.of_option("window", problem)
    return width
