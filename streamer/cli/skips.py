"""What mappings have left out of their topics, as `status` and `models` show it."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from streamer.cli import output
from streamer.cli.output import line, number


def skips(
    skipped: Mapping[str, Mapping[str, int]], warnings: Mapping[str, Sequence[str]]
) -> list[RenderableType]:
    """Both are by model."""
    rows = [[model, cause, number(n)] for model in skipped for cause, n in skipped[model].items()]
    table = [line(""), output.table(["model", "skipped because", "records"], rows, left=2)]
    lines = [line(f"Warning for {m}: {each}.", "yellow") for m in warnings for each in warnings[m]]
    return [*(table if rows else ()), *lines]
