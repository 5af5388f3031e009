"""`streamer table` and `streamer classify`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType
from typer import Option

from streamer.cli import command, options, output
from streamer.cli.output import line, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.classify import Classification
    from streamer.queries.table import Table


def table(
    asked: Annotated[Asked, FieldsOf("table")],
    columns: Annotated[
        int | None, Option(min=1, help="How many outcomes. Left out: 6 in a table, 20 in JSON.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the joint, marginal and conditional probabilities of keys and outcomes."""
    asked |= command.given(columns=columns or (None if as_json else 6))
    with command.client() as beliefs:
        output.show(beliefs.table(**asked), as_json, _table)


def classify(
    asked: Annotated[Asked, FieldsOf("classify")], as_json: options.AsJson = False
) -> None:
    """Say which key probably produced some outcomes, by Bayes' rule."""
    with command.client() as beliefs:
        answer = beliefs.classify(**asked)
    output.show(answer, as_json, _classification)


def _some(listed: int, total: int, noun: str) -> str:
    return f"{f'the likeliest {listed} of ' if listed < total else ''}{plural(total, noun)}"


def _table(answer: "Table") -> RenderableType:
    keys = _some(len(answer.keys), answer.total, "key")
    title = (
        f"{answer.model}: {keys}, {len(answer.outcomes)} of {plural(answer.categories, 'outcome')}"
    )
    head = [line(title, "bold"), *output.span_lines(answer.span), output.prior_line(answer.prior)]
    if not answer.keys:
        return Group(line(f"{answer.model}: no observations", "bold"), *head[1:])

    def cells(field: str) -> list[list[str]]:
        return [[row.key, *map(probability, getattr(row, field).values())] for row in answer.keys]

    joint = [
        [*c, probability(r.probability)] for c, r in zip(cells("joint"), answer.keys, strict=True)
    ]
    margin = ["P(outcome)", *map(probability, answer.outcomes.values()), ""]
    return Group(
        *head,
        output.table(["P(key, outcome)", *answer.outcomes, "P(key)"], [*joint, margin]),
        line(""),
        output.table(["P(outcome | key)", *answer.outcomes], cells("outcome_given_key")),
        line(""),
        output.table(["P(key | outcome)", *answer.outcomes], cells("key_given_outcome")),
    )


def _classification(answer: "Classification") -> RenderableType:
    keys = _some(len(answer.keys), answer.total, "key")
    given = plural(sum(answer.given.values()), "outcome") if answer.given else "nothing"
    title = f"{answer.model}: {keys}, given {given}"
    rows = ([c.key, probability(c.key_prior), probability(c.probability)] for c in answer.keys)
    notes = [f"evidence {answer.evidence:.4g} (log {answer.log_evidence:,.4f})"]
    if answer.unseen:
        notes.append(f"never seen, so left out: {output.some_of(list(answer.unseen))}")
    return Group(
        line(title, "bold"),
        *output.span_lines(answer.span),
        output.prior_line(answer.prior),
        output.table(["key", "P(key)", "P(key | given)"], rows),
        *map(line, notes),
    )
