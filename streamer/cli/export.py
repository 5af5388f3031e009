"""`streamer export`."""

import sys
from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option

from streamer.cli import output
from streamer.cli.command import client
from streamer.errors import BadRequest, printable


def export(
    model: Annotated[str | None, Argument(help="Only this model.", show_default=False)] = None,
    as_csv: Annotated[bool, Option("--csv", help="Write beliefs for a spreadsheet.")] = False,
    as_json: Annotated[bool, Option("--json", help="Write JSON Lines, as by default.")] = False,
) -> None:
    """Write definitions and counts to standard output, for `streamer feed` to read back."""
    if as_csv and as_json:
        raise BadRequest("give either --csv or --json")
    with client() as beliefs:
        if as_csv:
            from streamer.files.spreadsheet import beliefs_csv

            _write(beliefs_csv(beliefs.store, model))
            return
        from streamer.files import export_writer

        lines, notes = export_writer.export(beliefs.store, model)
        _write(lines)
    for note in notes:
        output.tell(note)


def _write(parts: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        lines = (line for part in parts for line in part.decode("utf-8-sig").splitlines())
        parts = (f"{printable(line)}\n".encode() for line in lines)
    output.write(parts)
