"""`streamer fit-prior`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType
from typer import Option

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.decisions import SHOWN, more_line
from streamer.cli.output import line, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.fit_prior import FittedPrior


def fit_prior(
    asked: Annotated[Asked, FieldsOf("fit-prior", without=["prior"])],
    apply: Annotated[bool, Option("--apply", help="Make it the model's prior.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Learn a prior from all the keys, so that a new key starts sensibly."""
    with client() as beliefs:
        answer = beliefs.fit_prior(apply=apply, **asked)
    output.show(answer, as_json, _fit)
    if apply:
        output.tell(f'It is now the prior of "{answer.model}".')


def _fit(answer: "FittedPrior") -> RenderableType:
    title = f"{answer.model}: {plural(answer.observations, 'observation')}"
    parts: list[RenderableType] = [line(title, "bold"), *output.span_lines(answer.span)]
    if answer.prior and answer.strength:
        prior = list(answer.prior.items())
        if len(prior) > SHOWN:
            prior.sort(key=lambda item: -item[1])
        rows = [[name, f"{a:.6g}", probability(a / answer.strength)] for name, a in prior[:SHOWN]]
        parts += [
            output.table(["outcome", "prior", "mean"], rows),
            *more_line(len(prior), "outcome"),
        ]
    return Group(*parts, line(answer.verdict))
