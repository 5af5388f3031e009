"""An experiment's definition: who was exposed to which variant, and what is measured of them."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, replace

from streamer.core.amounts import MAX_AMOUNT
from streamer.core.dates import parse_time
from streamer.core.mappings import REPEATED, Source
from streamer.core.observations import MODEL_NAME, text
from streamer.core.parsing import number
from streamer.core.scopes import CONSTANT
from streamer.core.times import format_duration, format_time, parse_duration
from streamer.errors import BadRequest, quoted, suggestion

MAX_METRICS, MAX_SEGMENTS = 50, 8
EXPOSURE = "exposure"
OWN_DIMENSIONS = "metric", "variant"
"""The first parts of the keys of its results. Its segments follow."""

P = TypeVar("P", bound="Part")


class Part(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """A mapping of a topic's records to units. Without a topic, only observations feed it."""

    topic: str | None = None
    unit: Annotated[str | None, Meta(description="The field that says who it was")] = None
    time: str | None = None
    where: str | tuple[str, ...] = ()
    each: str | None = None
    rewrite: str | tuple[str, ...] = ()
    missing: str | tuple[str, ...] = ()
    timezone: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    schema: str | None = None
    message: str | None = None

    def _source(self, *more_keys: str, **outcome: Any) -> Source:
        fields = {name: getattr(self, name) for name in Part.__struct_fields__}
        return Source(key=(fields.pop("unit"), *more_keys), **fields, **outcome)


class Exposure(Part, frozen=True, kw_only=True):
    """The records that say that a unit has seen a variant."""

    variant: str | None = None
    segments: str | tuple[str, ...] = ()

    @property
    def source(self) -> Source:
        return self._source(*self.segments, category=self.variant)


class Metric(Part, frozen=True, kw_only=True):
    """Of each unit: whether it had such a record, or their `count`, or their total `amount`."""

    amount: str | None = None
    count: bool = False
    id: Annotated[str | None, Meta(description="Makes a record count only once")] = None
    within: Annotated[
        str | int | None, Meta(description="Of the unit's first exposure, inclusive: 7d")
    ] = None
    cap: Annotated[float | None, Meta(description="The most that one unit counts for")] = None
    lower_is_better: bool = False
    primary: Annotated[
        bool, Meta(description="If any metric is, only such metrics can earn a variant its ship")
    ] = False
    guardrail: Annotated[
        str | float | None, Meta(description="It may be at most this much worse: 5%")
    ] = None

    @property
    def source(self) -> Source:
        if self.amount is None:
            return self._source(success=f"{CONSTANT}true", id=self.id)
        return self._source(amount=self.amount, id=self.id)

    @property
    def is_yes_or_no(self) -> bool:
        return self.amount is None and not self.count

    @property
    def margin(self) -> float | None:
        """Its guardrail, as a share of the control's mean."""
        return None if self.guardrail is None else _share(self.guardrail)


class Experiment(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Exposures joined to metrics by unit. Only what happens from `start` up to `end` counts."""

    control: str | int
    split: Annotated[
        dict[str, float] | None, Meta(description="Each variant's planned share of the units")
    ] = None
    start: str | float | None = None
    end: str | float | None = None
    ripe_only: Annotated[
        bool, Meta(description="Judge units only once every metric's `within` has run out")
    ] = False
    exposure: Exposure = Exposure()
    metrics: dict[str, Metric]

    @property
    def parts(self) -> dict[str, Exposure | Metric]:
        return {EXPOSURE: self.exposure, **self.metrics}

    @property
    def goals(self) -> list[str]:
        """The metrics that should improve: the primary ones, or else all but the guardrails."""
        primary = [name for name, metric in self.metrics.items() if metric.primary]
        return primary or [name for name, m in self.metrics.items() if m.guardrail is None]

    def ripening(self, names: Iterable[str]) -> int:
        """The longest `within` of these metrics, in seconds."""
        spans = (self.metrics[name].within for name in names)
        return max((parse_duration(span) for span in spans if span is not None), default=0)

    @property
    def period(self) -> tuple[float, float]:
        """In Unix seconds."""
        start = -float("inf") if self.start is None else parse_time(self.start)
        return start, float("inf") if self.end is None else parse_time(self.end)

    def counted(self) -> Iterator[tuple[str, object]]:
        """All that its counts depend on, apart from its end and how records are read."""
        yield "start", self.start
        yield "segments", self.exposure.segments
        yield "metrics", sorted(self.metrics)
        for name, m in self.metrics.items():
            yield f"metric {name}", (m.amount is None, m.count, m.within, m.cap)


def checked(given: Experiment) -> Experiment:
    """With one spelling for each value. Raises BadRequest or BadObservation."""
    if not 1 <= len(given.metrics) <= MAX_METRICS:
        raise BadRequest(f"an experiment has from 1 to {MAX_METRICS} metrics")
    control, (start, end) = text("variant", given.control), given.period
    if start >= end:
        raise BadRequest("its end must come after its start")
    if (split := given.split) is not None:
        if control not in split:
            near = suggestion(control, split)
            raise BadRequest(f"the control {quoted(control)} is not in the split{near}")
        if len(split) < 2 or not all(1e-9 <= share <= 1e15 for share in split.values()):
            raise BadRequest("the split gives two or more variants a share above 0")
    parts: dict[str, Any] = {}
    named: list[tuple[str, Exposure | Metric]] = [(EXPOSURE, given.exposure)]
    for name, part in [*named, *given.metrics.items()]:
        try:
            tidied = _exposure(part) if isinstance(part, Exposure) else _metric(name, part)
            parts[name] = _mapped(tidied)
        except BadRequest as error:
            what = "its exposure" if isinstance(part, Exposure) else f"its metric {quoted(name)}"
            raise BadRequest(f"in {what}, {error}") from None
    return Experiment(
        control=control,
        split=split,
        start=None if given.start is None else format_time(start),
        end=None if given.end is None else format_time(end),
        ripe_only=given.ripe_only,
        exposure=parts.pop(EXPOSURE),
        metrics=parts,
    )


def _exposure(given: Exposure) -> Exposure:
    segments = _listed(given.segments)
    if len(set(segments)) < len(segments) or len(segments) > MAX_SEGMENTS:
        raise BadRequest(f"name up to {MAX_SEGMENTS} segments, each once")
    for name in set(segments) & {*OWN_DIMENSIONS, ""}:
        raise BadRequest(f"a segment cannot be called {quoted(name)}; rename it with a rewrite")
    if given.topic is not None and given.variant is None:
        raise BadRequest('"variant" is missing: name the field that holds it')
    return replace(given, segments=segments)


def _metric(name: str, given: Metric) -> Metric:
    if name == EXPOSURE or not MODEL_NAME.fullmatch(name):
        raise BadRequest("the name will not do: use letters, digits, '_', '.' and '-'")
    if given.count and given.amount is not None:
        raise BadRequest("give a count or an amount, not both")
    if given.cap is not None and (given.is_yes_or_no or not 0 < given.cap <= MAX_AMOUNT / 1_000):
        raise BadRequest("a cap is for a count or an amount, and lies above 0 and up to 10^12")
    return replace(
        given,
        within=None if given.within is None else format_duration(parse_duration(given.within)),
        guardrail=None if given.margin is None else f"{given.margin * 100:.10g}%",
    )


def _mapped(given: P) -> P:
    fields = asdict(given)
    part = replace(given, **{name: _listed(fields[name]) for name in REPEATED if name in fields})
    if part.topic is not None:
        if part.unit is None:
            raise BadRequest('"unit" is missing: name the field that says who it was')
        assert isinstance(part, Exposure | Metric)
        part.source.check()
    return part


def _listed(given: str | tuple[str, ...]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else given


def _share(given: str | float) -> float:
    """
    >>> _share("5%"), _share(0.05)
    (0.05, 0.05)
    """
    share = given
    if isinstance(given, str):
        percent = number(given.strip().removesuffix("%").strip())
        share = percent / 100 if percent is not None and given.strip().endswith("%") else -1
    if isinstance(share, str) or not 0 < share < 1:
        raise BadRequest(
            f'a guardrail is above 0% and below 100%, like "5%" or 0.05, not {quoted(given)}'
        )
    return share
