"""`streamer choose`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.decisions import SHOWN, more_line, title
from streamer.cli.output import line, number, plural
from streamer.cli.question_flags import Asked, FieldsOf

if TYPE_CHECKING:
    from streamer.queries.choose import AmountChoice, Choice


def choose(asked: Annotated[Asked, FieldsOf("choose")], as_json: options.AsJson = False) -> None:
    """Choose the key to try next, by Thompson sampling."""
    with client() as beliefs:
        answer = beliefs.choose(**asked)
    output.show(answer, as_json, _choice)


def _choice(answer: "Choice | AmountChoice") -> RenderableType:
    if len(answer.choices) == answer.pick:
        return Group(*map(line, answer.choices))  # bare, for a script: variant=$(streamer choose …)
    rows = [
        [key.key, number(key.chosen), f"{key.share:.4f}", f"{key.probability:.4f}"]
        for key in answer.keys
    ]
    return Group(
        *_title(answer),
        output.table(["key", "chosen", "share", "probability"], rows[:SHOWN]),
        *more_line(len(rows), "key"),
    )


def _title(answer: "Choice | AmountChoice") -> list[RenderableType]:
    from streamer.queries.choose import Choice

    draws = plural(len(answer.choices) // answer.pick, "draw")
    draws += f" of {answer.pick} keys" if answer.pick > 1 else ""
    aim = "lower" if answer.lower_is_better else "higher"
    what = f"{aim} is better, {draws} with seed {answer.seed}"
    if isinstance(answer, Choice):
        return title(answer, what)
    about = "the mean" if answer.quantile is None else f"the quantile {answer.quantile:g}"
    head = line(f"{answer.model}: {what}", "bold"), line(f"{about} of the amounts", "dim")
    return [*head, *output.span_lines(answer.span)]
