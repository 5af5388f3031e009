"""Arguments and options that several commands take."""

from typing import Annotated, Any

from typer import Argument, Option

from streamer.cli.flags import flag_group

Model = Annotated[str, Argument(help="The model's name.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Wait = Annotated[bool, Option("--wait", help="Return only once a query would show it.")]
JsonLogs = Annotated[
    bool, Option("--json-logs", envvar="STREAMER_JSON_LOGS", help="Log one JSON object a line.")
]
Verbose = Annotated[bool, Option("--verbose", help="Log the libraries' messages too.")]

_PRIOR = Annotated[
    str | None, Option(help="Use this prior instead of the model's: jeffreys, 0.5 or 10,90.")
]
_TIME = {
    name: Annotated[str | None, Option(help=text, rich_help_panel="Time")]
    for name, text in {
        "window": "Count only this much time: 7d.",
        "half_life": "Halve an event's weight with each such time: 1h.",
        "at": "Answer as of this time instead of now.",
    }.items()
}

Shared = dict[str, Any]
"""Those of a question's common options that were given."""
with_prior_and_time = flag_group("shared", {"prior": _PRIOR, **_TIME})
