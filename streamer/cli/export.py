"""`streamer export`."""

import os
import sys
from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Exit, Option

from streamer.cli import output
from streamer.cli.command import client
from streamer.errors import Unavailable, printable


def export(
    model: Annotated[str | None, Argument(help="Only this model.", show_default=False)] = None,
    as_csv: Annotated[bool, Option("--csv", help="Write beliefs for a spreadsheet.")] = False,
) -> None:
    """Write definitions and counts to standard output, for `streamer feed` to read back."""
    with client() as beliefs:
        if as_csv:
            from streamer.sources.spreadsheet import beliefs_csv

            _write(beliefs_csv(beliefs.store, model))
            return
        from streamer.sources import exporting

        lines, notes = exporting.export(beliefs.store, model)
        _write(lines)
    for note in notes:
        output.tell(note)


def _write(parts: Iterable[bytes]) -> None:
    to_terminal = sys.stdout.isatty()
    try:
        for part in parts:
            if to_terminal:
                for line in part.decode("utf-8-sig").splitlines():
                    print(printable(line))
            else:
                sys.stdout.buffer.write(part)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        if isinstance(error, BrokenPipeError):
            raise Exit(1) from None
        raise Unavailable(f"cannot write the export: {error.strerror}") from None
