"""`streamer peek`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from rich.console import Group, RenderableType
from typer import Argument, Option

from streamer.cli import options, output
from streamer.cli.command import client
from streamer.cli.mapping_options import with_topic_mapping
from streamer.cli.output import line, number, plural
from streamer.core.scopes import ENVELOPE

if TYPE_CHECKING:
    from streamer.client.peeking import Peeked, PeekedRecord

_RECORD_LENGTH, _EXAMPLE_LENGTH = 2_000, 60


@with_topic_mapping
def peek(
    topic: Annotated[str, Argument(help="A topic in Kafka.", show_default=False)],
    limit: Annotated[int, Option(min=0, max=1_000, help="How many records to show.")] = 3,
    model: Annotated[
        str | None,
        Option(help="Try this model's mapping.", rich_help_panel="What to count"),
    ] = None,
    schema: Annotated[
        Path | None, Option(help="An .avsc or .proto file, for records with no schema id.")
    ] = None,
    message: Annotated[str | None, Option(help="Which message of that .proto file.")] = None,
    as_json: options.AsJson = False,
    *,
    mapping: dict[str, Any],
) -> None:
    """Show a topic's newest records and their fields, and what a mapping would count."""
    with client() as beliefs:
        peeked = beliefs.peek(topic, model, limit=limit, schema=schema, message=message, **mapping)
    output.show(peeked, as_json, _peeked)


def _peeked(answer: "Peeked") -> RenderableType:
    from streamer.cli.feed_report import preview, summary

    if not answer.sample:
        return line(f"{answer.topic} has no records")
    parts: list[RenderableType] = [part for record in answer.records for part in _record(record)]
    sample = f"the newest {plural(answer.sample, 'record')}"
    rows = [[f.name, _json(f.example, _EXAMPLE_LENGTH), number(f.records)] for f in answer.fields]
    parts += [line(f"Fields of {sample}:", "bold")]
    parts += [output.table(["field", "example", "records"], rows, left=2)]
    if answer.mapped:
        parts += [line(""), *map(line, summary(answer.mapped, "Would count"))]
    parts += map(line, answer.errors)
    if answer.errors and all(field.name.startswith(ENVELOPE) for field in answer.fields):
        parts.append(line("Avro or Protobuf with no schema id needs its own file as --schema."))
    if answer.mapped and answer.mapped.would_count:
        parts.append(preview(answer.mapped))
    return Group(*parts)


def _record(record: "PeekedRecord") -> list[RenderableType]:
    heading: list[Any] = [f"partition {record.partition}, offset {record.offset}", record.timestamp]
    heading += [record.key is not None and f"key {_json(record.key, _EXAMPLE_LENGTH)}"]
    value = record.error or _json(record.value, _RECORD_LENGTH)
    return [line(", ".join(filter(None, heading)), "dim"), line(value), line("")]


def _json(value: object, longest: int) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= longest else f"{text[:longest]}…"
