"""`streamer history`."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from rich.console import Group, RenderableType
from rich.table import Table
from typer import Option

from streamer.cli import amounts, options, output
from streamer.cli.command import client, given
from streamer.cli.output import interval, line, number, plural, probability
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.kinds import KINDS

if TYPE_CHECKING:
    from streamer.queries.amounts.history import AmountHistory
    from streamer.queries.history import History

_BARS = "▁▂▃▄▅▆▇█"
_ROWS = 10

_Parts: TypeAlias = tuple[dict[str, list[float]], list[str], list[list[str]]]
"""The curves to draw, and the headings and the cells of the table."""


def history(
    asked: Annotated[Asked, FieldsOf("history")],
    limit: Annotated[
        int | None,
        Option(min=1, help="List the last so many steps. Left out: 10 in a table, all in JSON."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a belief step by step: cumulative, or rolling."""
    asked |= given(limit=limit if as_json else None)
    with client() as beliefs:
        answer = beliefs.history(**asked)
    output.show(answer, as_json, lambda answer: _render(answer, limit or _ROWS))


def sparkline(values: Sequence[float], width: int = 52) -> str:
    """Bars from the lowest value to the highest. Past `width`, a bar is the mean of several.

    >>> sparkline([0, 1, 2, 3, 4, 5, 6, 7]), sparkline([0, 0, 7, 7], width=2), sparkline([3, 3])
    ('▁▂▃▄▅▆▇█', '▁█', '▄▄')
    """
    n, width = len(values), min(len(values), width)
    bars = [fmean(values[i * n // width : (i + 1) * n // width]) for i in range(width)]
    low, spread = min(bars), max(bars) - min(bars)
    if spread <= 1e-12 * max(map(abs, bars)):
        return _BARS[3] * width
    return "".join(_BARS[round((bar - low) / spread * 7)] for bar in bars)


def _render(answer: Any, limit: int) -> RenderableType:
    basis = f"rolling {answer.rolling}" if answer.rolling else "cumulative"
    title = line(f"{answer.model} / {answer.key}: {basis}", "bold")
    is_amount = answer.kind == "amount"
    head = [title, *output.span_lines(answer.span)]
    head += [] if is_amount else [output.prior_line(answer.prior)]
    if not answer.steps:
        return Group(*head, line("this key has no observations in that span; --at moves its end"))
    curves, headings, cells = (_of_amounts if is_amount else _of_outcomes)(answer, limit)
    sparklines = Table.grid(padding=(0, 1))
    for _ in range(3):
        sparklines.add_column(overflow="fold")
    for name, values in curves.items():
        ends = min(values), max(values)
        extent = amounts.between(ends) if is_amount else " to ".join(map(probability, ends))
        sparklines.add_row(line(name), line(sparkline(values), "cyan"), line(extent, "dim"))

    steps = answer.steps[-limit:]
    rows = ([s.start, number(s.observations), *row] for s, row in zip(steps, cells, strict=True))
    drawn = f"{plural(len(answer.steps), 'step')} from {answer.steps[0].start}"
    listed = f", the last {len(steps)} listed" if len(steps) < len(answer.steps) else ""
    return Group(
        *head,
        sparklines,
        output.table(["step", "observations", *headings], rows),
        line(drawn + listed, "dim"),
    )


def _of_outcomes(answer: "History", limit: int) -> _Parts:
    last, steps = answer.steps[-1].predictive, answer.steps[-limit:]
    outcomes = list(last)[:1] if KINDS[answer.kind].yes else sorted(last, key=lambda o: -last[o])
    curves = {outcome: [step.predictive[outcome] for step in answer.steps] for outcome in outcomes}
    if len(outcomes) > 1:
        listed = outcomes[:5]
        return curves, listed, [[probability(s.predictive[o]) for o in listed] for s in steps]
    [outcome] = outcomes
    cells = [
        [
            number(s.counts[outcome]),
            probability(s.predictive[outcome]),
            interval(s.interval[outcome]),
        ]
        for s in steps
    ]
    return curves, [outcome, "predictive", output.interval_heading(answer.level)], cells


def _of_amounts(answer: "AmountHistory", limit: int) -> _Parts:
    name, q = amounts.statistic(answer.quantile), answer.quantile
    points = [
        (s.mean, s.interval)
        if q is None
        else (s.quantiles[str(q)].value, s.quantiles[str(q)].interval)
        for s in answer.steps
    ]
    values = [value for value, _ in points if value is not None]
    cells = [
        [amounts.amount(value, ends), amounts.between(ends)] for value, ends in points[-limit:]
    ]
    return {name: values}, [name, output.interval_heading(answer.level)], cells
