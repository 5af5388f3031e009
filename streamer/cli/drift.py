"""`streamer drift`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType
from typer import Exit, Option

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.output import interval, line, number, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.kinds import KINDS

if TYPE_CHECKING:
    from streamer.queries.drift import Drift


def drift(
    asked: Annotated[Asked, FieldsOf("drift")],
    fail_on_drift: Annotated[
        bool, Option("--fail-on-drift", help="Exit with status 1 if anything drifted.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a distribution has changed, when, and from what to what."""
    with client() as beliefs:
        answer = beliefs.drift(**asked)
    output.show(answer, as_json, _one_key if "key" in asked else _ranking)
    output.tell_if_empty(answer.span, answer.total)
    if fail_on_drift and answer.drift:
        raise Exit(1)


def _head(answer: "Drift", title: str) -> list[RenderableType]:
    return [line(title, "bold"), *output.span_lines(answer.span), output.prior_line(answer.prior)]


def _ranking(answer: "Drift") -> RenderableType:
    by = f" by {answer.min_change:g} or more" if answer.min_change else ""
    title = f"{answer.model}: {answer.changed:,} of {plural(answer.total, 'key')} changed{by}"
    rows = [
        [
            found.key,
            change.time,
            *([] if KINDS[answer.kind].yes else [change.outcome]),
            probability(change.before.predictive[change.outcome]),
            probability(change.after.predictive[change.outcome]),
            probability(change.size),
            f"{found.log_bayes_factor:,.1f}",
        ]
        for found in answer.keys
        if (change := found.change)
    ]
    named = ["key", "when", *([] if KINDS[answer.kind].yes else ["outcome"])]
    table = output.table([*named, "before", "after", "size", "log factor"], rows, len(named))
    return Group(*_head(answer, title), *([table] if rows else []))


def _one_key(answer: "Drift") -> RenderableType:
    from streamer.inference.changepoint import THRESHOLD

    [found] = answer.keys
    name, change = f"{answer.model} / {found.key}", found.change
    if change is None:
        return Group(
            *_head(answer, f"{name}: no drift"), line("it takes two steps with data to tell")
        )
    chance = f"P(change) {output.chance(found.probability or 0)}"
    if (found.probability or 0) < THRESHOLD:
        return Group(
            *_head(answer, f"{name}: no drift"), line(f"{chance}; drift takes {THRESHOLD}")
        )
    verdict = "changed" if found.drift else f"no drift, only a change under {answer.min_change:g}"
    verdict += f" at {change.time}"
    lines = [f"{chance}, size {probability(change.size)}"]
    if change.earliest != change.latest:
        lines.append(f"95% sure of a time from {change.earliest} to {change.latest}")
    outcomes = [change.outcome] if KINDS[answer.kind].yes else list(change.before.counts)
    rows = [
        [
            outcome,
            name,
            number(side.counts[outcome]),
            number(side.observations),
            probability(side.predictive[outcome]),
            interval(side.interval[outcome]),
        ]
        for outcome in outcomes
        for name, side in (("before", change.before), ("after", change.after))
    ]
    headings = ["outcome", "", "count", "of", "predictive", output.interval_heading(answer.level)]
    return Group(
        *_head(answer, f"{name}: {verdict}"),
        *map(line, lines),
        output.table(headings, rows, left=2),
    )
