"""`streamer top`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.decisions import rate_cells, rate_headings, title
from streamer.cli.output import plural
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.top import Top


def top(asked: Annotated[Asked, FieldsOf("top")], as_json: options.AsJson = False) -> None:
    """Rank keys by their rate, so that 1 of 1 does not beat 950 of 1,000."""
    with client() as beliefs:
        answer = beliefs.top(**asked)
    output.show(answer, as_json, _ranking)
    if "search" not in asked:
        output.tell_if_empty(answer.span, answer.total)


def _ranking(answer: "Top") -> RenderableType:
    by = f"{answer.by} bound" if answer.by in ("lower", "upper") else answer.by
    shown = f"{len(answer.keys):,} of " if len(answer.keys) < answer.total else ""
    order = "ascending" if answer.order == "asc" else "descending"
    rows = [[str(key.rank), *rate_cells(key)] for key in answer.keys]
    return Group(
        *title(answer, f"{shown}{plural(answer.total, 'key')} by {by}, {order}"),
        output.table(["#", *rate_headings(answer.level)], rows, left=2),
    )
