"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

ModelName = Annotated[str, Argument(help="The model's name.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
WaitFlag = Annotated[bool, Option("--wait", help="Return only once a query would show it.")]
JsonLogs = Annotated[
    bool, Option("--json-logs", envvar="STREAMER_JSON_LOGS", help="Log one JSON object a line.")
]
Verbose = Annotated[bool, Option("--verbose", help="Log the libraries' messages too.")]
