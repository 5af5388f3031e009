"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

Model = Annotated[str, Argument(help="The model's name.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Wait = Annotated[bool, Option("--wait", help="Return only once a query would show it.")]
Level = Annotated[float, Option(help="The probability that an interval holds.")]
Category = Annotated[
    str | None, Option(help="Of a category model, the category that counts as a yes.")
]
Prior = Annotated[
    str | None, Option(help="Use this prior instead of the model's: jeffreys, 0.5 or 10,90.")
]
Window = Annotated[
    str | None, Option(help="Count only this much time: 7d.", rich_help_panel="Time")
]
HalfLife = Annotated[
    str | None,
    Option(help="Halve an event's weight with each such time: 1h.", rich_help_panel="Time"),
]
At = Annotated[
    str | None, Option(help="Answer as of this time instead of now.", rich_help_panel="Time")
]
JsonLogs = Annotated[
    bool, Option("--json-logs", envvar="STREAMER_JSON_LOGS", help="Log one JSON object a line.")
]
Verbose = Annotated[bool, Option("--verbose", help="Log the libraries' messages too.")]
