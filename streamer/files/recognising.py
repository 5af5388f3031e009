"""Which format a file has, told from its content, and its blocks."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from streamer.errors import BadRequest
from streamer.formats import access_logs, csv_tables, go_events, junit, parquet, xlsx
from streamer.formats.blocks import Block, describe
from streamer.formats.fields import must_have
from streamer.formats.file_format import FileFormat, Wanted
from streamer.formats.json_documents import Documents
from streamer.formats.json_fields import JsonFields
from streamer.formats.json_framing import documents, is_json
from streamer.formats.lines import numbered
from streamer.formats.text import MAX_LINE, TextInput
from streamer.formats.unpacking import ByteInput

OF_BYTES: list[FileFormat[bytes, ByteInput]] = [parquet.FORMAT, xlsx.FORMAT]
OF_TEXT: list[FileFormat[str, TextInput]] = [junit.FORMAT, go_events.FORMAT, access_logs.FORMAT]
"""Text that is none of these is JSON or a table."""

_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|zip|zst|bz2|xz))?$", re.IGNORECASE)
_MAX_LIVE_TITLE_LINES = 10


class Content(NamedTuple):
    blocks: Iterator[Block]
    endless: bool = True
    separator: str | None = None
    unit: str = "line"


def format_of(start: Any, among: Sequence[FileFormat[Any, Any]]) -> FileFormat[Any, Any] | None:
    return next((each for each in among if each.recognises(start)), None)


def content_as(known: FileFormat[Any, Any], file: ByteInput | TextInput, wanted: Wanted) -> Content:
    return Content(known.blocks(file, wanted), known.endless, known.separator, known.unit)


def content_of_text(head: str, text: TextInput, wanted: Wanted, separator: str | None) -> Content:
    """`head` has been read, and more is if that does not tell. A `separator` makes it a table."""
    fields = wanted.fields
    patience = _MAX_LIVE_TITLE_LINES if text.live else csv_tables.MAX_TITLE_LINES
    among = [f for f in OF_TEXT if f is not go_events.FORMAT or go_events.is_meant(fields)]
    while True:
        if not separator and (known := format_of(head, among)):
            return content_as(known, text._replace(pieces=chain([head], text.pieces)), wanted)
        if not separator and (is_json(head) or _JSON_NAME.search(text.name)):
            found = chain.from_iterable(map(JsonFields(fields).blocks, json_in(head, text)))
            return Content(must_have(found, wanted.required, text.name))
        _, lines, faults = next(numbered([head]))
        header = csv_tables.likeliest_header(lines, fields, separator or csv_tables.SEPARATORS)
        if header and header.found == len(fields):
            break
        if faults:
            raise faults[0].error.at(describe(faults[0].place, text.name))
        more = next(text.pieces, "") if len(lines) <= patience and len(head) < MAX_LINE else ""
        if not more:
            break
        head += more
    if header is None:
        raise BadRequest(f"{text.name} has no header: a row must name the columns")
    groups = numbered(chain([head], text.pieces))
    blocks = csv_tables.table_blocks(groups, header, wanted, text.name, text.live)
    return Content(blocks, separator=header.separator)


def json_in(head: str, text: TextInput) -> Iterator[Documents]:
    return documents(head, text.pieces, partial(describe, name=text.name))
