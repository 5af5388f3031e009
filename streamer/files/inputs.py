"""Whatever `feed` takes, as chunks: a file of any format, a pipe, or Python's own data."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from streamer.core.mappings import FieldMapping, listed
from streamer.core.parsing import parse
from streamer.errors import BadObservation, BadRequest
from streamer.files import export_reader
from streamer.formats import csv_tables, python
from streamer.formats.blocks import describe
from streamer.formats.fields import must_have
from streamer.formats.json_documents import Documents
from streamer.formats.json_fields import JsonFields
from streamer.formats.json_framing import documents, is_json
from streamer.formats.json_observations import observations_in
from streamer.formats.lines import numbered, undecoded
from streamer.formats.text import MAX_LINE, TextInput, head_of, open_text
from streamer.mapping.chunks import Chunk
from streamer.mapping.observations import chunk_of
from streamer.mapping.plan import Plan

_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz|\.zip)?$", re.IGNORECASE)
_MAX_LIVE_TITLE_LINES = 10


class Input(NamedTuple):
    """Something to count."""

    chunks: Iterator[Chunk]
    name: str | None = None
    """What to call it in a message. Python's own data has no name."""
    live: bool = False
    """It may never end, so it cannot be counted as a whole."""
    definitions: dict[str, dict[str, object]] | None = None
    """An export's."""
    fraction: Callable[[], float | None] = lambda: None
    has_condition: bool = False
    """Whether a comparison decides which rows are successes."""


def open_input(
    data: Any, model: str | None, options: dict[str, Any]
) -> AbstractContextManager[Input]:
    """The input of `Beliefs.feed`. `options` has a mapping's fields, and a file's two."""
    layout = {name: options.pop(name) for name in ("encoding", "separator") if name in options}
    if data is None:
        data, options = python.named_columns(options)
    mapping = parse(listed(options), FieldMapping) if options else None
    if isinstance(data, str | os.PathLike):
        return open_file(data, model, mapping, **layout)
    if layout:
        raise BadRequest(f"{next(iter(layout))} is for files")
    if (plan := _plan_for(model, mapping)) is None:
        return nullcontext(Input(map(chunk_of, python.observations_of(data))))
    blocks = must_have(python.blocks_of(data, plan.fields), plan.required, None)
    return nullcontext(Input(map(plan.chunk, blocks), has_condition=plan.compares))


@contextmanager
def open_file(
    path: str | os.PathLike[str],
    model: str | None = None,
    mapping: FieldMapping | None = None,
    *,
    encoding: str | None = None,
    separator: str | None = None,
) -> Iterator[Input]:
    """The observations of a file, or of standard input for `-`. Nothing is counted here.

    Without a mapping it holds observations in the wire format, or an export.
    """
    plan = _plan_for(model, mapping)
    separator = None if separator is None else csv_tables.parse_separator(separator)
    with open_text(path, encoding) as text, ExitStack() as stack:
        if plan:
            chunks = _mapped(text, plan, separator)
        elif export_reader.is_export(head := head_of(text.pieces, text.name)):
            definitions, groups = stack.enter_context(export_reader.read(head, text))
            yield Input(_unmapped(groups), text.name, definitions=definitions)
            return
        elif head and not text.live and not is_json(head):
            raise undecoded(head[:100]) or BadRequest(
                f"{text.name} does not start as JSON observations do; for a table, say what to "
                "count, as in --model late --key carrier --success 'arr_delay >= 15'"
            )
        else:
            chunks = _unmapped(_documents(head, text))
        yield Input(chunks, text.name, text.live, None, text.fraction, bool(plan and plan.compares))


def _plan_for(model: str | None, mapping: FieldMapping | None) -> Plan | None:
    """None for observations in the wire format, which name their own model."""
    if model is None and mapping is None:
        return None
    if model is None:
        raise BadRequest("name the model that the mapping feeds, with --model")
    return Plan(model, mapping or FieldMapping())


def _documents(head: str, text: TextInput) -> Iterator[Documents]:
    return documents(head, text.pieces, partial(describe, name=text.name))


def _unmapped(groups: Iterable[Documents]) -> Iterator[Chunk]:
    return (chunk_of(rows) for group in groups for rows in observations_in(group))


def _mapped(text: TextInput, plan: Plan, separator: str | None) -> Iterator[Chunk]:
    head = head_of(text.pieces, text.name)
    if not head:
        if not text.live:
            raise BadObservation(f"{text.name} is empty")
        return
    head, header = _find_header(head, text, plan.fields, separator)
    if header is None:
        found = chain.from_iterable(map(JsonFields(plan.fields).blocks, _documents(head, text)))
        blocks = must_have(found, plan.required, text.name)
    else:
        plan = Plan(plan.model, plan.mapping, header.separator)
        groups = numbered(chain([head], text.pieces))
        blocks = csv_tables.table_blocks(groups, header, plan.fields, text.name, text.live)
    yield from map(plan.chunk, blocks)


def _find_header(
    head: str, text: TextInput, fields: Sequence[str], separator: str | None
) -> tuple[str, csv_tables.Header | None]:
    """The text that had to be read to tell, and the header of a table. JSON has none."""
    patience = _MAX_LIVE_TITLE_LINES if text.live else csv_tables.MAX_TITLE_LINES
    while separator or not (is_json(head) or _JSON_NAME.search(text.name)):
        _, lines, faults = next(numbered([head]))
        header = csv_tables.likeliest_header(lines, fields, separator or csv_tables.SEPARATORS)
        if header and header.found == len(fields):
            return head, header
        if faults:
            raise faults[0].error.at(describe(faults[0].place, text.name))
        more = next(text.pieces, "") if len(lines) <= patience and len(head) < MAX_LINE else ""
        if not more:
            if header is None:
                raise BadRequest(f"{text.name} has no header: a row must name the columns")
            return head, header
        head += more
    return head, None
