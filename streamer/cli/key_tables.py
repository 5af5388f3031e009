"""What the tables of a model's busiest keys share."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType

from streamer.cli import output
from streamer.cli.output import line, plural


def is_grouped(asked: Mapping[str, Any]) -> bool:
    """Whether the keys are values of dimensions. If so, "default" is a value like any other."""
    return any(asked.get("group_by") or ())


def heading(model: str, shown: int, total: int) -> RenderableType:
    keys = plural(total, "key")
    return line(f"{model}: {keys if shown == total else f'the {shown} busiest of {keys}'}", "bold")


def table(
    headings: list[str],
    rows: list[list[str]],
    wider: Sequence[str],
    left: int = 1,
    of: str = "rate",
) -> RenderableType:
    """`wider` has the interval that allows for steps that vary, of each row whose steps do."""
    if not any(wider):
        return output.table(headings, rows, left=left)
    rows = [[*row, ends or "–"] for row, ends in zip(rows, wider, strict=True)]
    return Group(
        output.table([*headings, "wider *"], rows, left=left),
        line(
            f"* the {of} varies more than chance allows, and this interval allows for it", "yellow"
        ),
    )
