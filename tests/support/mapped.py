"""What a mapping makes of some records, by each way in."""

import csv
import io
import json
from collections import Counter
from typing import NamedTuple

from streamer.core.mappings import FieldMapping, listed
from streamer.core.parsing import parse
from streamer.formats import csv_tables, python
from streamer.formats.fields import must_have
from streamer.formats.file_format import Wanted
from streamer.formats.json_documents import from_bytes
from streamer.formats.json_fields import JsonFields
from streamer.formats.lines import numbered
from streamer.mapping.plan import Plan

WAYS = ["json", "records", "frame", "csv"]


class Result(NamedTuple):
    rows: list
    """The key and outcome of each row that counts, and its id if it has one."""
    skipped: dict
    bad: list
    warnings: list


def mapped(records, way="json", size=1_000, strict=False, **mapping):
    """In blocks of `size` records. If `strict`, a field that no record has is an error."""
    plan = Plan("m", parse(listed(mapping), FieldMapping), "," if way == "csv" else None)
    names = list(dict.fromkeys(name for r in records if isinstance(r, dict) for name in r))
    parts = [records[at : at + size] for at in range(0, len(records), size)]
    blocks = (block for part in parts for block in _blocks(part, names, way, plan.fields))
    rows, skipped, bad, warnings = [], Counter(), [], {}
    for chunk in map(plan.chunk, must_have(blocks, plan.required, None) if strict else blocks):
        (events,) = chunk.events
        columns = [events.keys, events.outcomes, events.ids]
        rows += zip(*(c.tolist() for c in columns if c is not None), strict=True)
        skipped += chunk.skipped
        bad += [str(fault.error) for fault in sorted(chunk.faults, key=lambda f: f.order)]
        warnings |= {w: is_so and warnings.get(w, True) for w, is_so in chunk.warnings.items()}
    return Result(rows, dict(skipped), bad, [w for w, stands in warnings.items() if stands])


def answer(condition, record, way="json", **mapping):
    """True, False, "skipped" or "bad"."""
    result = mapped([record], way, success=condition, **mapping)
    return result.rows[0][1] == "success" if result.rows else "bad" if result.bad else "skipped"


def _blocks(records, names, way, fields):
    if way == "json":
        values = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in records]
        return JsonFields(fields).blocks(from_bytes(values, range(len(values))))
    if way == "records":
        return python.blocks_of(records, fields)
    if way == "frame":
        return python.blocks_of({name: [r.get(name) for r in records] for name in names}, fields)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*names, "filler"])
    writer.writerows([*(_cell(record.get(name)) for name in names), "-"] for record in records)
    header = csv_tables.likeliest_header(text.getvalue().splitlines(), fields, ",")
    lines = numbered([text.getvalue()])
    return csv_tables.table_blocks(lines, header, Wanted(fields, ()), "table", False)


def _cell(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)
