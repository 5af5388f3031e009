"""`streamer compare`, `choose`, `top` and `fit-prior`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType
from typer import Option

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.output import interval, interval_heading, line, number, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.choose import Choice
    from streamer.queries.compare import Comparison
    from streamer.queries.fit_prior import FittedPrior
    from streamer.queries.rates import KeyRate
    from streamer.queries.top import Top

_SHOWN = 20  # rows, of a table that has no --limit


def compare(asked: Annotated[Asked, FieldsOf("compare")], as_json: options.AsJson = False) -> None:
    """Say which key has the best rate. Safe to look at as often as you like."""
    with client() as beliefs:
        answer = beliefs.compare(**asked)
    output.show(answer, as_json, _comparison)
    for warning in answer.warnings:
        output.tell(f"warning: {warning}")


def choose(asked: Annotated[Asked, FieldsOf("choose")], as_json: options.AsJson = False) -> None:
    """Choose the key to try next, by Thompson sampling."""
    with client() as beliefs:
        answer = beliefs.choose(**asked)
    output.show(answer, as_json, _choice)


def top(asked: Annotated[Asked, FieldsOf("top")], as_json: options.AsJson = False) -> None:
    """Rank keys by their rate, so that 1 of 1 does not beat 950 of 1,000."""
    with client() as beliefs:
        answer = beliefs.top(**asked)
    output.show(answer, as_json, _ranking)
    if "search" not in asked:
        output.tell_if_empty(answer.span, answer.total)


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


def _comparison(answer: "Comparison") -> RenderableType:
    rows = [
        [
            *_cells(key),
            output.chance(key.p_best),
            output.chance(key.expected_loss, decimals=6),
            "" if key.lift is None else _percent(key.lift),
            " to ".join(map(_percent, key.lift_interval or ())),
        ]
        for key in answer.keys
    ]
    headings = [*_headings(answer.level), "P(best)", "loss", "lift", interval_heading(answer.level)]
    # Two tables, because one is too wide for a terminal.
    return Group(
        *_title(answer, _aim(answer)),
        output.table(headings[:5], (row[:5] for row in rows)),
        line(""),
        output.table(["key", *headings[5:]], ([row[0], *row[5:]] for row in rows)),
        line(""),
        line(answer.verdict, "bold green" if answer.winner is not None else "bold"),
    )


def _choice(answer: "Choice") -> RenderableType:
    if len(answer.choices) == 1:
        return line(answer.key)  # bare, for a script: variant=$(streamer choose …)
    rows = [[key.key, number(key.chosen), f"{key.share:.4f}"] for key in answer.keys]
    draws = f"{plural(len(answer.choices), 'draw')} with seed {answer.seed}"
    return Group(
        *_title(answer, f"{_aim(answer)}, {draws}"),
        output.table(["key", "chosen", "share"], rows[:_SHOWN]),
        *_more(len(rows), "key"),
    )


def _ranking(answer: "Top") -> RenderableType:
    by = f"{answer.by} bound" if answer.by in ("lower", "upper") else answer.by
    shown = f"{len(answer.keys):,} of " if len(answer.keys) < answer.total else ""
    order = "ascending" if answer.order == "asc" else "descending"
    rows = [[str(key.rank), *_cells(key)] for key in answer.keys]
    return Group(
        *_title(answer, f"{shown}{plural(answer.total, 'key')} by {by}, {order}"),
        output.table(["#", *_headings(answer.level)], rows, left=2),
    )


def _fit(answer: "FittedPrior") -> RenderableType:
    title = f"{answer.model}: {plural(answer.observations, 'observation')}"
    parts: list[RenderableType] = [line(title, "bold"), *output.span_lines(answer.span)]
    if answer.prior and answer.strength:
        prior = list(answer.prior.items())
        if len(prior) > _SHOWN:
            prior.sort(key=lambda item: -item[1])
        rows = [[name, f"{a:.6g}", probability(a / answer.strength)] for name, a in prior[:_SHOWN]]
        parts += [output.table(["outcome", "prior", "mean"], rows), *_more(len(prior), "outcome")]
    return Group(*parts, line(answer.verdict))


def _title(answer: "Comparison | Choice | Top", what: str) -> list[RenderableType]:
    about = f"rate of {answer.category}; prior {_prior(answer.prior)}"
    return [
        line(f"{answer.model}: {what}", "bold"),
        line(about, "dim"),
        *output.span_lines(answer.span),
    ]


def _aim(answer: "Comparison | Choice") -> str:
    return f"{'lower' if answer.lower_is_better else 'higher'} is better"


def _prior(prior: Mapping[str, float]) -> str:
    return ", ".join(f"{outcome} = {number(a)}" for outcome, a in prior.items())


def _headings(level: float) -> list[str]:
    return ["key", "successes", "trials", "predictive", interval_heading(level)]


def _cells(key: "KeyRate") -> list[str]:
    counts = number(key.successes), number(key.trials)
    return [key.key, *counts, probability(key.predictive), interval(key.interval)]


def _more(rows: int, noun: str) -> list[RenderableType]:
    more = plural(rows - _SHOWN, f"more {noun}")
    return [line(f"{more}; --json has them all", "dim")] if rows > _SHOWN else []


def _percent(lift: float) -> str:
    return f"{lift:+,.2%}" if lift < 1e6 else f"{lift * 100:+.1e}%"
