"""`streamer compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import amounts, options, output
from streamer.cli.command import client
from streamer.cli.decisions import aim, rate_cells, rate_headings, title
from streamer.cli.output import interval_heading, line
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.amounts.compare import AmountComparison, ComparedAmounts
    from streamer.queries.compare import Compared, Comparison


def compare(asked: Annotated[Asked, FieldsOf("compare")], as_json: options.AsJson = False) -> None:
    """Say which key has the best rate, mean or quantile. Safe to look at as often as you like."""
    with client() as beliefs:
        answer = beliefs.ask("compare", **asked)
    output.show(answer, as_json, _of_amounts if hasattr(answer, "quantile") else _of_rates)


def lift_cells(lift: float | None, ends: Sequence[float] | None) -> list[str]:
    """
    >>> lift_cells(0.05, (-0.01, 0.11)), lift_cells(2, None), lift_cells(None, None)
    (['+5.00%', '-1.00% to +11.00%'], ['+200.00%', 'no bounds yet'], ['', ''])
    """
    if lift is None:
        return ["", ""]
    return [_percent(lift), " to ".join(map(_percent, ends)) if ends else "no bounds yet"]


def _of_rates(answer: "Comparison") -> RenderableType:
    losses = [output.chance(key.expected_loss, decimals=6) for key in answer.keys]
    return Group(
        *title(answer, aim(answer)),
        output.table(rate_headings(answer), map(rate_cells, answer.keys)),
        *_contest(answer, losses),
        *_verdict(answer),
    )


def _of_amounts(answer: "AmountComparison") -> RenderableType:
    what = (
        f"a {'lower' if answer.lower_is_better else 'higher'} {amounts.statistic(answer.quantile)}"
    )
    cap = "" if answer.cap is None else f", with amounts capped at {amounts.amount(answer.cap)}"
    estimates = [[key.key, *amounts.estimate_cells(key)] for key in answer.keys]
    losses = [amounts.amount(float(f"{key.expected_loss:.3g}")) for key in answer.keys]
    differences = [
        [key.key, amounts.amount(key.difference), amounts.between(key.anytime_difference_interval)]
        for key in answer.keys[1:]
    ]
    return Group(
        line(f"{answer.model}: {what} is better{cap}", "bold"),
        *output.span_lines(answer.span),
        output.table(["key", *amounts.estimate_headings(answer.quantile, answer.level)], estimates),
        *_contest(answer, losses),
        line(""),
        output.table(["key", "difference", _anytime(answer.level)], differences),
        *_verdict(answer),
    )


def _contest(answer: "Comparison | AmountComparison", losses: list[str]) -> list[RenderableType]:
    """A table of its own, because one for everything is too wide for a terminal."""
    keys: Sequence[Compared | ComparedAmounts] = answer.keys
    rows = [
        [key.key, output.chance(key.p_best), loss, *lift_cells(key.lift, key.anytime_lift_interval)]
        + ["beaten"] * key.beaten
        for key, loss in zip(keys, losses, strict=True)
    ]
    headings = ["key", "P(best)", "loss", "lift", _anytime(answer.level)]
    headings += [""] * any(key.beaten for key in answer.keys)
    return [line(""), output.table(headings, rows)]


def _verdict(answer: "Comparison | AmountComparison") -> list[RenderableType]:
    return [line(""), line(answer.verdict, "bold green" if answer.winner is not None else "bold")]


def _anytime(level: float) -> str:
    return f"anytime {interval_heading(level)}"


def _percent(lift: float) -> str:
    return f"{lift:+,.2%}" if abs(lift) < 1e6 else f"{lift * 100:+.1e}%"
