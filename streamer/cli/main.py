"""The `streamer` command: every subcommand by name."""

import logging
from importlib import import_module
from typing import Annotated

import typer

from streamer.cli.command import with_settings
from streamer.cli.flags import Careful

# Under each heading of the help: "module:function" in this package. These modules must be quick to
# import, so they import SciPy, Kafka and the web server only inside their functions.
COMMANDS = {
    "Write": ["observe:observe", "feed:feed", "models:define", "models:delete"],
    "Ask": ["query:query", "history:history", "drift:drift", "models:models", "export:export"],
    "Decide": ["decisions:compare", "decisions:choose", "decisions:top", "decisions:fit_prior"],
    "Predict": ["bayes:table", "bayes:classify", "score:score"],
    "Show": ["plot:plot"],
    "Run": ["serve:serve", "worker:worker", "operations:status", "operations:dead_letters"],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"streamer {version('streamer')}")
        raise typer.Exit


@app.callback()
@with_settings
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Live Bayesian beliefs for every coin and die in an event stream."""


for heading, commands in COMMANDS.items():
    for command in commands:
        module, _, name = command.partition(":")
        function = getattr(import_module(f"streamer.cli.{module}"), name)
        add = app.command(name.replace("_", "-"), cls=Careful, rich_help_panel=heading)
        add(with_settings(function))


def main() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # an error is reported once, by us
    app(prog_name="streamer")
