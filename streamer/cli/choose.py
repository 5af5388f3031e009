"""`streamer choose`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.decisions import SHOWN, aim, more_line, title
from streamer.cli.output import line, number, plural
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.choose import Choice


def choose(asked: Annotated[Asked, FieldsOf("choose")], as_json: options.AsJson = False) -> None:
    """Choose the key to try next, by Thompson sampling."""
    with client() as beliefs:
        answer = beliefs.choose(**asked)
    output.show(answer, as_json, _choice)


def _choice(answer: "Choice") -> RenderableType:
    if len(answer.choices) == 1:
        return line(answer.key)  # bare, for a script: variant=$(streamer choose …)
    rows = [[key.key, number(key.chosen), f"{key.share:.4f}"] for key in answer.keys]
    draws = f"{plural(len(answer.choices), 'draw')} with seed {answer.seed}"
    return Group(
        *title(answer, f"{aim(answer)}, {draws}"),
        output.table(["key", "chosen", "share"], rows[:SHOWN]),
        *more_line(len(rows), "key"),
    )
