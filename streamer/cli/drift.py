"""`streamer drift`."""

from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Group, RenderableType
from typer import Exit, Option

from streamer.cli import amounts, options, output
from streamer.cli.command import client
from streamer.cli.output import interval, line, number, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.kinds import KINDS

if TYPE_CHECKING:
    from streamer.queries.amounts.drift import AmountChange, AmountDrift
    from streamer.queries.drift import Change, Drift

_NOT_LASTING = {
    "steady": "no lasting drift",
    "spike": "no lasting drift, only a spike that has ended",
    "too_few_steps": "too few steps with data to tell",
}


def drift(
    asked: Annotated[Asked, FieldsOf("drift")],
    fail_on_drift: Annotated[
        bool,
        Option(
            "--fail-on-drift", help="Exit with status 1 if anything drifted, or counting is behind."
        ),
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a distribution has changed, when, and from what to what."""
    with client() as beliefs:
        answer = beliefs.drift(**asked)
    output.show(answer, as_json, _one_key if "key" in asked else _ranking)
    output.tell_if_empty(answer.span, answer.total)
    if fail_on_drift and (answer.drift or answer.behind):
        raise Exit(1)


def _head(answer: "Drift | AmountDrift", title: str) -> list[RenderableType]:
    if hasattr(answer, "prior"):
        basis = output.prior_line(answer.prior)
    else:
        basis = line(f"of the {amounts.statistic(answer.quantile)}", "dim")
    return [line(title, "bold"), *output.span_lines(answer.span), basis]


def _size(answer: "Drift | AmountDrift", size: float) -> str:
    return amounts.amount(size) if answer.kind == "amount" else probability(size)


def _ranking(answer: Any) -> RenderableType:
    by = f" by {answer.min_change:g} or more" if answer.min_change else ""
    verb = "drifted" if answer.lasting else "changed"
    title = f"{answer.model}: {answer.changed:,} of {plural(answer.total, 'key')} {verb}{by}"
    has_outcome = answer.kind == "category"
    rows = [
        [
            found.key,
            change.time,
            *([change.outcome] if has_outcome else []),
            *([found.direction] if answer.lasting else []),
            *(
                amounts.amount(side.value, side.interval)
                if answer.kind == "amount"
                else probability(side.predictive[change.outcome])
                for side in (change.before, change.after)
            ),
            _size(answer, change.size),
            f"{found.log_bayes_factor:,.1f}",
        ]
        for found in answer.keys
        if (change := found.change)
    ]
    named = ["key", "when", *(["outcome"] if has_outcome else [])]
    named += ["direction"] if answer.lasting else []
    table = output.table([*named, "before", "after", "size", "log factor"], rows, len(named))
    return Group(*_head(answer, title), *([table] if rows else []), *_spikes(answer))


def _spikes(answer: "Drift | AmountDrift") -> list[RenderableType]:
    has_outcome = answer.kind == "category"
    rows = [
        [
            *(spike.key, spike.start, spike.end),
            *([spike.outcome or ""] if has_outcome else []),
            *(_size(answer, spike.usual), _size(answer, spike.during)),
        ]
        for spike in answer.spikes
    ]
    named = ["key", "from", "up to", *(["outcome"] if has_outcome else [])]
    table = output.table([*named, "usual", "during"], rows, len(named))
    return [line("spikes that have ended", "bold"), table] if rows else []


def _one_key(answer: Any) -> RenderableType:
    from streamer.inference.changepoint import THRESHOLD

    [found] = answer.keys
    name, change = f"{answer.model} / {found.key}", found.change
    if change is None and answer.lasting:
        verdict = _NOT_LASTING[found.finding]
        return Group(*_head(answer, f"{name}: {verdict}"), *_spikes(answer)[1:])
    if change is None:
        return Group(
            *_head(answer, f"{name}: no drift"), line("it takes two steps with data to tell")
        )
    chance = f"P(change) {output.chance(found.probability or 0)}"
    if not answer.lasting and (found.probability or 0) < THRESHOLD:
        return Group(
            *_head(answer, f"{name}: no drift"), line(f"{chance}; drift takes {THRESHOLD}")
        )
    small = f"under {answer.min_change:g}" if answer.min_change else "around it"
    changed = f"drifted {found.direction}" if answer.lasting else "changed"
    verdict = changed if found.drift else f"no drift, only a change {small}"
    verdict += f" at {change.time}"
    lines = [f"{chance}, size {_size(answer, change.size)}"]
    if change.earliest != change.latest:
        lines.append(f"95% sure of a time from {change.earliest} to {change.latest}")
    table = (_of_amounts if answer.kind == "amount" else _of_outcomes)(answer, change)
    return Group(*_head(answer, f"{name}: {verdict}"), *map(line, lines), table)


def _of_amounts(answer: "AmountDrift", change: "AmountChange") -> RenderableType:
    sides = ("before", change.before), ("after", change.after)
    rows = ([name, *amounts.estimate_cells(side)] for name, side in sides)
    return output.table(["", *amounts.estimate_headings(answer.quantile, answer.level)], rows)


def _of_outcomes(answer: "Drift", change: "Change") -> RenderableType:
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
    return output.table(headings, rows, left=2)
