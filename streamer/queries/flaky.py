"""The tests that have failed: which are flaky, which are broken, and which were mended."""

from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta
from msgspec.structs import replace

from streamer.core.segments import Segment
from streamer.errors import BadRequest, quoted
from streamer.inference.flakiness import Diagnosis, diagnose
from streamer.queries.question import AboutCounts, Answer, Behind, Span
from streamer.queries.view import View
from streamer.store.protocol import Row, Store

State: TypeAlias = Literal["flaky", "suspect", "broken", "mended"]

_OUTCOMES = "passed", "failed", "flaky", "skipped"


class FlakyQuestion(AboutCounts, frozen=True, kw_only=True):
    """About a model with history, whose keys are tests and whose categories are their outcomes."""

    level: Annotated[
        float, Meta(ge=0.5, lt=1, description="How sure it must be that a test is flaky")
    ] = 0.95


class Diagnosed(Answer, frozen=True, kw_only=True):
    key: str
    state: State
    runs: int
    """Those in which it was not skipped."""
    failed: int
    flaked: int
    """Runs in which it both failed and passed."""
    p_flaky: float
    """The probability that it can fail while it is not broken."""
    p_broken: float
    """The probability that it was broken at its last run."""
    last_failure: str
    """The start of the last step in which it failed or flaked."""


class Flaky(Answer, frozen=True, kw_only=True):
    model: str
    level: float
    total: int
    """How many tests the model has, with or without runs in the span."""
    quarantine: list[str]
    """The flaky tests, by name."""
    keys: list[Diagnosed]
    """Every test that has failed: by state, and then the highest share of failures first."""
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None


def flaky(store: Store, question: FlakyQuestion) -> Flaky:
    for option in ("half_life", "prior"):
        if getattr(question, option) is not None:
            raise BadRequest.of_option(option, "does not apply to flaky tests")
    view = View(store, question, needs_steps=True)
    if strange := [name for name in view.outcomes if name not in _OUTCOMES]:
        raise BadRequest(
            f'"{view.model.name}" has the outcome {quoted(strange[0])}, and tests have passed, '
            "failed, flaky and skipped; feed reports to a model with --key test --category outcome"
        )
    # Most tests have never failed, and their histories need not be read.
    rows = View(store, replace(question, window=None, at=None)).rows()
    histories = {
        key: view.history(key) for key, row in rows.items() if row.keys() & {"failed", "flaky"}
    }
    keys = [
        _diagnosed(key, history, view, question.level)
        for key, history in histories.items()
        if any(map(_troubles, history.values()))
    ]
    keys.sort(
        key=lambda k: (get_args(State).index(k.state), -(k.failed + k.flaked) / k.runs, k.key)
    )
    if rows and not view.busy_steps():
        view.warnings.append("no test was run in that span; --at moves its end")
    return Flaky(
        model=view.model.name,
        level=question.level,
        total=len(rows),
        quarantine=sorted(test.key for test in keys if test.state == "flaky"),
        keys=keys,
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def _troubles(row: Row) -> int:
    return row.get("failed", 0) + row.get("flaky", 0)


def _diagnosed(key: str, history: dict[int, Row], view: View, level: float) -> Diagnosed:
    rows = [history[step] for step in sorted(history)]
    steps = [(row.get("passed", 0) + _troubles(row), row.get("failed", 0)) for row in rows]
    runs, failed = map(sum, zip(*steps, strict=True))
    flaked = sum(row.get("flaky", 0) for row in rows)
    found = diagnose(steps, has_flaked=flaked > 0)
    # One that never passed may stand for a failed build, which nothing may excuse.
    state = "broken" if failed == runs else state_of(found, level)
    if state == "mended" and next(failures for n, failures in reversed(steps) if n):
        state = "suspect"  # the runs of a step have no order, so it may not have passed since
    return Diagnosed(
        key=key,
        state=state,
        runs=runs,
        failed=failed,
        flaked=flaked,
        p_flaky=found.flaky,
        p_broken=found.broken,
        last_failure=view.start_of(max(step for step, row in history.items() if _troubles(row))),
    )


def state_of(found: Diagnosis, level: float) -> State:
    """A flaky test stays so through a failure or two, until it is as sure that it has broken."""
    if found.flaky >= level:
        return "broken" if found.broken >= level else "flaky"
    if found.broken >= 0.5:
        return "broken"
    return "suspect" if found.flaky >= 0.5 else "mended"
