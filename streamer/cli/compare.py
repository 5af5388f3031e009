"""`streamer compare`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.decisions import aim, rate_cells, rate_headings, title
from streamer.cli.output import interval_heading, line
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.compare import Comparison


def compare(asked: Annotated[Asked, FieldsOf("compare")], as_json: options.AsJson = False) -> None:
    """Say which key has the best rate. Safe to look at as often as you like."""
    with client() as beliefs:
        answer = beliefs.compare(**asked)
    output.show(answer, as_json, _comparison)


def _comparison(answer: "Comparison") -> RenderableType:
    rows = [
        [
            *rate_cells(key),
            output.chance(key.p_best),
            output.chance(key.expected_loss, decimals=6),
            "" if key.lift is None else _percent(key.lift),
            " to ".join(map(_percent, key.lift_interval or ())),
        ]
        for key in answer.keys
    ]
    headings = [
        *rate_headings(answer.level),
        "P(best)",
        "loss",
        "lift",
        interval_heading(answer.level),
    ]
    # Two tables, because one is too wide for a terminal.
    return Group(
        *title(answer, aim(answer)),
        output.table(headings[:5], (row[:5] for row in rows)),
        line(""),
        output.table(["key", *headings[5:]], ([row[0], *row[5:]] for row in rows)),
        line(""),
        line(answer.verdict, "bold green" if answer.winner is not None else "bold"),
    )


def _percent(lift: float) -> str:
    return f"{lift:+,.2%}" if lift < 1e6 else f"{lift * 100:+.1e}%"
