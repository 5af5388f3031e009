"""Experiments: the key is a unit, and an event is its exposure to a variant, or one of a metric."""

from functools import lru_cache

import msgspec

from streamer.core.amounts import amount_of
from streamer.core.experiments import MAX_SEGMENTS, Experiment
from streamer.core.json_text import as_json
from streamer.core.observations import Observation, count, text
from streamer.core.outcomes import Outcome, counts_of
from streamer.core.written_histograms import in_units
from streamer.errors import BadObservation, quoted, suggestion
from streamer.kinds.kind import Kind


class Happening(msgspec.Struct, frozen=True, omit_defaults=True):
    """What happened to a unit. As JSON, it is the name of an outcome."""

    variant: str | None = None
    segments: dict[str, str] = {}
    metric: str | None = None
    has_amount: bool = False
    is_result: bool = False
    """It stands for units that have been freed, and its key is one of the results'."""

    @property
    def name(self) -> str:
        return as_json(self)

    def check(self, model: str, experiment: Experiment) -> None:
        segments, metrics = experiment.exposure.segments, experiment.metrics
        for name in self.segments.keys() - set(segments):
            raise BadObservation(
                f'"{model}" has no segment {quoted(name)}{suggestion(name, segments)}'
            )
        if self.metric is None or self.is_result:
            return
        if self.metric not in metrics:
            near = suggestion(self.metric, metrics)
            raise BadObservation(f'"{model}" has no metric {quoted(self.metric)}{near}')
        if metrics[self.metric].amount is not None and not self.has_amount:
            raise BadObservation(f'the metric "{self.metric}" is a total, so give an "amount"')


@lru_cache(maxsize=10_000)
def happening(name: str) -> Happening:
    return msgspec.json.decode(name, type=Happening)


class Experiments(Kind):
    name = "experiment"
    topic = "experiments"
    keeps_rows = False
    keeps_histograms = True
    format = 2

    def outcome(self, observation: Observation) -> Outcome:
        o = observation
        if o.metric is None:
            if len(segments := o.segments or {}) > MAX_SEGMENTS:
                raise BadObservation(f"an exposure has at most {MAX_SEGMENTS} segments", "limit")
            named = {text("segment", name): _spelled(value) for name, value in segments.items()}
            if variant := text("variant", "" if o.variant is None else o.variant):
                return Happening(variant, named).name
            raise BadObservation('"variant" is empty')
        metric = text("metric", o.metric)
        if o.histogram:
            name = Happening(metric=metric, is_result=True).name
            return ((name, sum(in_units(o.histogram).counts)),)
        if o.amount is not None:
            amount_of(o.amount)
        name = Happening(metric=metric, has_amount=o.amount is not None).name
        return name if o.occurrences is None else ((name, count("occurrences", o.occurrences)),)

    def observation(
        self,
        model: str,
        key: str,
        outcome: Outcome,
        time: float | None = None,
        id_: str | None = None,
        amount: float = 0,
    ) -> Observation:
        [(name, times)] = counts_of(outcome).items()
        what = happening(name)
        return Observation(
            model,
            key,
            time=time,
            id=id_,
            amount=amount if what.has_amount else None,
            occurrences=None if times == 1 or what.metric is None else times,
            variant=what.variant,
            segments={**what.segments} or None,
            metric=what.metric,
        )


def _spelled(value: str | int | bool | None) -> str:
    """As a mapping spells it."""
    spelled = str(value).lower() if isinstance(value, bool) else value
    return text("segment", "" if spelled is None else spelled)
