"""`streamer top`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import amounts, options, output
from streamer.cli.command import client
from streamer.cli.decisions import rate_cells, rate_headings, title
from streamer.cli.output import line, plural
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.amounts.top import AmountTop
    from streamer.queries.top import Top


def top(asked: Annotated[Asked, FieldsOf("top")], as_json: options.AsJson = False) -> None:
    """Rank keys by their rate, mean or quantile, so that 1 of 1 does not beat 950 of 1,000."""
    with client() as beliefs:
        answer = beliefs.ask("top", **asked)
    output.show(answer, as_json, _of_amounts if hasattr(answer, "quantile") else _ranking)
    if "search" not in asked:
        output.tell_if_empty(answer.span, answer.total)


def _what(answer: "Top | AmountTop") -> str:
    by = f"{answer.by} bound" if answer.by in ("lower", "upper") else answer.by
    shown = f"{len(answer.keys):,} of " if len(answer.keys) < answer.total else ""
    order = "ascending" if answer.order == "asc" else "descending"
    return f"{shown}{plural(answer.total, 'key')} by {by}, {order}"


def _of_amounts(answer: "AmountTop") -> RenderableType:
    rows = [[str(key.rank), key.key, *amounts.estimate_cells(key)] for key in answer.keys]
    headings = ["#", "key", *amounts.estimate_headings(answer.quantile, answer.level)]
    return Group(
        line(f"{answer.model}: {_what(answer)}", "bold"),
        *output.span_lines(answer.span),
        output.table(headings, rows, left=2),
    )


def _ranking(answer: "Top") -> RenderableType:
    rows = [[str(key.rank), *rate_cells(key)] for key in answer.keys]
    return Group(
        *title(answer, _what(answer)),
        output.table(["#", *rate_headings(answer)], rows, left=2),
    )
