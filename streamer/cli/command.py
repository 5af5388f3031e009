"""What every command shares: the settings as flags, and errors as one line and an exit status."""

import dataclasses
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any

import typer

from streamer.cli.flags import Command, flag_group, flag_name
from streamer.cli.question_flags import ARGUMENTS
from streamer.client.beliefs import Beliefs
from streamer.errors import BadRequest, StreamerError, printable
from streamer.settings import Settings, load_settings

_SHOWN = ("store", "kafka", "namespace")
_flags: ContextVar[dict[str, Any]] = ContextVar("flags")

_SETTINGS = {
    setting.name: Annotated[
        str | None,
        typer.Option(
            flag_name(setting.name),
            help=f"{setting.metadata['help']} Also STREAMER_{setting.name.upper()}.",
            hidden=setting.name not in _SHOWN,
            rich_help_panel="Settings",
        ),
    ]
    for setting in dataclasses.fields(Settings)
}


def with_settings(command: Command) -> Command:
    """`command` with a flag for each setting, and with its errors reported."""

    @flag_group("flags", _SETTINGS)
    @functools.wraps(command)
    def run(*, flags: dict[str, Any], **arguments: Any) -> None:
        _flags.set(({} if command.__name__ == "root" else _flags.get({})) | flags)
        with _reported():
            command(**arguments)

    return run


def settings(**defaults: object) -> Settings:
    """From the flags before and after the command's name, else the environment, else `defaults`."""
    unset = {k: v for k, v in defaults.items() if not os.environ.get(f"STREAMER_{k.upper()}")}
    return load_settings(**unset | _flags.get({}))


def client() -> Beliefs:
    return Beliefs(settings())


def given(**options: object) -> dict[str, Any]:
    """The options that were given, so that the others take the question's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def describe(error: StreamerError) -> tuple[str, int]:
    """An error's line and exit status."""
    message = str(error)
    if isinstance(error, BadRequest) and error.option:
        name = error.option.upper() if error.option in ARGUMENTS else flag_name(error.option)
        message = f"{name} {error.problem}"
    return f"streamer: {printable(message)}", 2 if isinstance(error, BadRequest) else 1


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except StreamerError as error:
        line, status = describe(error)
        typer.echo(line, err=True)
        raise typer.Exit(status) from None
