"""A file of any format that `feed` takes, as batches of observations."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from streamer.core.mappings import FieldMapping
from streamer.core.observations import UNREADABLE
from streamer.errors import BadObservation, BadRequest
from streamer.files import export_reader
from streamer.formats import csv_tables
from streamer.formats.blocks import Block, Place, describe, numbered, too_long, undecoded
from streamer.formats.fields import Picker, Row, Unseen, records_in
from streamer.formats.json_framing import Documents, documents, is_json
from streamer.formats.text import MAX_LINE, TextInput, open_text
from streamer.mapping.batches import Batch, batch_of
from streamer.mapping.items import block_of, placed, wire_batch
from streamer.mapping.plan import Plan

_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz|\.zip)?$", re.IGNORECASE)
_MAX_LIVE_TITLE_LINES = 10


class Input(NamedTuple):
    """Something to count."""

    batches: Iterator[Batch]
    name: str | None = None
    """What to call it in a message. Python's own data has no name."""
    live: bool = False
    """It may never end, so it cannot be counted as a whole."""
    definitions: dict[str, dict[str, object]] | None = None
    """An export's."""
    fraction: Callable[[], float | None] = lambda: None
    has_condition: bool = False
    """Whether a comparison decides which rows are successes."""


@contextmanager
def open_file(
    path: str | os.PathLike[str],
    model: str | None = None,
    mapping: FieldMapping | None = None,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    merge: bool = False,
) -> Iterator[Input]:
    """The observations of a file, or of standard input for `-`. Nothing is counted here.

    Without a mapping it holds observations in the wire format, or an export. With `merge`, rows
    that are alike may become one observation; otherwise each is its own, in the file's order.
    """
    plan = plan_for(model, mapping)
    separator = None if separator is None else csv_tables.parse_separator(separator)
    with open_text(path, encoding) as text, ExitStack() as stack:
        if plan:
            batches = _mapped(text, plan, separator, merge)
        elif export_reader.is_export(head := _head(text)):
            definitions, groups = stack.enter_context(export_reader.read(head, text))
            yield Input(map(wire_batch, groups), text.name, definitions=definitions)
            return
        elif head and not text.live and not is_json(head):
            raise undecoded(head[:100]) or BadRequest(
                f"{text.name} does not start as JSON observations do; for a table, say what to "
                "count, as in --model late --key carrier --success 'arr_delay >= 15'"
            )
        else:
            batches = map(wire_batch, documents(head, text.pieces, text.name))
        yield Input(
            batches, text.name, text.live, None, text.fraction, bool(plan and plan.compares)
        )


def plan_for(model: str | None, mapping: FieldMapping | None) -> Plan | None:
    """None for observations in the wire format, which name their own model."""
    if model is None and mapping is None:
        return None
    if model is None:
        raise BadRequest("name the model that the mapping feeds, with --model")
    return Plan(model, mapping or FieldMapping())


def _head(text: TextInput) -> str:
    """The text up to and including the first piece that is not blank."""
    head = ""
    for piece in text.pieces:
        head += piece if head else piece.removeprefix("\ufeff")
        if head.strip():
            return head
        if len(head) > MAX_LINE:
            raise too_long().at(f"{text.name}, the blank space at its start")
    return ""


def _mapped(text: TextInput, plan: Plan, separator: str | None, merge: bool) -> Iterator[Batch]:
    head = _head(text)
    if not head:
        if not text.live:
            raise BadObservation(f"{text.name} is empty")
        return
    head, header = _find_header(head, text, plan.fields, separator)
    if header is None:
        blocks = _json_blocks(documents(head, text.pieces, text.name), plan, text.name)
    else:
        plan = Plan(plan.model, plan.mapping, header.separator)
        groups = numbered(chain([head], text.pieces))
        blocks = csv_tables.table_blocks(groups, header, plan.fields, text.name, text.live)
    for block in blocks:
        yield batch_of(block, plan, merge)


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
            raise faults[0][1].at(describe(faults[0][0], text.name))
        if "\0" in head:
            raise BadRequest(f"{text.name} is not UTF-8 text; if it is UTF-16, give --encoding")
        more = next(text.pieces, "") if len(lines) <= patience and len(head) < MAX_LINE else ""
        if not more:
            if header is None:
                raise BadRequest(f"{text.name} has no header: a row must name the columns")
            return head, header
        head += more
    return head, None


def _json_blocks(groups: Iterable[Documents], plan: Plan, name: str) -> Iterator[Block]:
    picker, unseen = Picker(plan.fields), Unseen(plan.required)
    for texts, places, faults in groups:
        if rows := picker.all(texts):
            unseen.fields.clear()
            yield Block(list(zip(*rows, strict=True)), places, faults)
            continue
        items: list[tuple[Place, Row | BadObservation]] = []
        for text, place in zip(texts, places, strict=True):
            found: Sequence[Row | BadObservation] = picker.rows(text)
            items += placed(found, place, text)
            if unseen.fields:
                with suppress(*UNREADABLE):
                    unseen.look(records_in(text))
        yield block_of(items, len(plan.fields), faults)
    unseen.check(name)
