"""A look at the newest records of a topic, which changes nothing in Kafka or the store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from streamer.core.mappings import Source, check_topic, listed
from streamer.core.parsing import parse
from streamer.core.scopes import ENVELOPE, UP, arrays_of
from streamer.errors import BadObservation, BadRequest, Conflict, quoted, suggestion
from streamer.files.feeding import Fed, Target, Watcher, feed
from streamer.files.inputs import Input
from streamer.formats.blocks import Fault, Place
from streamer.formats.outlines import examples_in
from streamer.formats.paths import splits
from streamer.formats.schema_texts import given, read_schema_file
from streamer.formats.schemas import Schema
from streamer.formats.values import Unusable, to_value
from streamer.kafka import envelopes
from streamer.kafka.batches import Slice
from streamer.kafka.cluster import Cluster, Partition, client_options
from streamer.kafka.contents import TOMBSTONE, Contents, record_of, wholes
from streamer.kafka.fetcher import read_between, run_to_end
from streamer.kafka.registry import Registry
from streamer.mapping.chunks import Chunk
from streamer.mapping.plan import Plan
from streamer.mapping.slips import always_missing
from streamer.queries.question import Answer

SAMPLE = 1_000
_SAMPLE_BYTES = 1 << 20
_PROBED = 10
_MOST_BYTES = 32 << 20
_MOST_FIELDS = 500
_MOST_ERRORS = 5
_PATIENCE = 60.0


class PeekedRecord(Answer, frozen=True, kw_only=True):
    partition: int
    offset: int
    timestamp: str | None
    key: Any
    headers: dict[str, str | None]
    value: Any
    error: str | None
    """Why its value cannot be read."""


class PeekedField(Answer, frozen=True, kw_only=True):
    name: str
    """As a mapping would write it. What comes before the last [] is for `each`."""
    records: int
    """How many of the sample have a value in it."""
    example: Any


class Peeked(Answer, frozen=True, kw_only=True):
    topic: str
    sample: int
    """How many records were read."""
    records: list[PeekedRecord]
    fields: list[PeekedField]
    mapped: Fed | None
    """What a mapping makes of the sample."""
    errors: list[str]
    """The first few of what would be dead letters."""


def source_of(
    topic: str,
    model: str | None,
    stored: Source | None,
    schema: str | PathLike[str] | None,
    message: str | None,
    mapping: dict[str, object],
) -> Source:
    """What to read, from the arguments of `Beliefs.peek` and the model's own source."""
    check_topic(topic)
    if model is not None and not (stored or mapping):
        raise BadRequest(
            f"{quoted(model)} has no mapping; give one with --key, --success and so on"
        )
    if message is not None and schema is None:
        raise BadRequest("--message names a message of the --schema: add the .proto file")
    source = replace(stored, topic=topic) if stored else Source(topic=topic)
    if mapping:
        source = parse({**listed(mapping), "topic": topic}, Source)
        source.check()
    if schema is None:
        return source
    return replace(source, schema=read_schema_file(Path(schema), message), message=message)


def peek(client: Target, cluster: Cluster, source: Source, model: str | None, limit: int) -> Peeked:
    """Without a model, only the topic and the schema of `source` count."""
    schema = None if source.schema is None else given(source.schema, source.message)
    registry = Registry(cluster.settings, _PATIENCE)
    pieces = _newest(cluster, source.topic, limit)
    records = [r for p, piece in pieces for r in _records(p, piece, registry, schema)]
    records.sort(key=lambda record: (record.timestamp or "", record.partition, record.offset))
    fields = _fields(records)
    errors = [_at(r.partition, r.offset, r.error) for r in records if r.error]
    mapped = None
    if model is not None:
        mapped, errors = _dry_run(client, Plan(model, source), pieces, registry, schema)
        known = [_as_mapped(field.name, len(arrays_of(source.each))) for field in fields]
        hints = {always_missing(field): suggestion(field, known) for field in source.fields}
        mapped = replace(mapped, warnings=[w + hints.get(w, "") for w in mapped.warnings])
    return Peeked(
        topic=source.topic,
        sample=len(records),
        records=records[-limit:] if limit else [],
        fields=fields,
        mapped=mapped,
        errors=errors[:_MOST_ERRORS],
    )


def _newest(cluster: Cluster, topic: str, least: int) -> list[tuple[Partition, Slice]]:
    """About SAMPLE records, or fewer if they are large, from all partitions that have any."""
    partitions = cluster.partitions([topic]).get(topic)
    if not partitions:
        raise Conflict(f"the topic {quoted(topic)} does not exist or is forbidden")
    firsts, ends = cluster.first_offsets(partitions), cluster.end_offsets(partitions, stable=True)
    filled = [partition for partition in partitions if firsts[partition] < ends[partition]]
    options = client_options(cluster.settings)

    async def last(wanted: int, some: Sequence[Partition]) -> list[tuple[Partition, Slice]]:
        pieces: list[tuple[Partition, Slice]] = []
        size, share = 0, -(-wanted // max(len(some), 1)) + 1  # one may be a transaction's marker
        for partition in some:
            start, end = max(firsts[partition], ends[partition] - share), ends[partition]
            async for batch in read_between(options, partition, start, end):
                for piece in batch.slices(batch.start):
                    if size > _MOST_BYTES:
                        return pieces
                    pieces.append((partition, piece.before(end)))
                    size += sum(run.size for run in pieces[-1][1].runs)
        return pieces

    async def read() -> list[tuple[Partition, Slice]]:
        probe = await last(_PROBED, filled[:1])
        sizes = [len(value or b"") for _, piece in probe for value in piece.values]
        fitting = _SAMPLE_BYTES * len(sizes) // sum(sizes) if any(sizes) else SAMPLE
        return await last(min(max(fitting, least, _PROBED), SAMPLE), filled[:SAMPLE])

    return run_to_end(read())


def _records(
    partition: Partition, piece: Slice, registry: Registry, schema: Schema | None
) -> Iterator[PeekedRecord]:
    around = envelopes.envelopes(piece, registry, envelopes.PARTS)
    found = chain(
        zip(piece.offsets, wholes(piece, registry, schema), around, strict=True),
        ((offset, error, {}) for offset, error, _ in piece.refusals),
    )
    for offset, value, envelope in found:
        is_bad = isinstance(value, BadObservation)
        yield PeekedRecord(
            partition=partition.number,
            offset=offset,
            timestamp=envelope.get("timestamp"),
            key=_plain(envelope.get("key")),
            headers=envelope.get("headers", {}),
            value=None if is_bad else _plain(value),
            error=str(value) if is_bad else None,
        )


def _plain(thing: Any, depth: int = 50) -> Any:
    """As JSON can hold it, with each value as a mapping sees it."""
    if isinstance(thing, dict | list) and not depth:
        return "…"
    if isinstance(thing, dict):
        return {_plain(name): _plain(value, depth - 1) for name, value in thing.items()}
    if isinstance(thing, list):
        return [_plain(item, depth - 1) for item in thing]
    value = thing if isinstance(thing, Unusable) else to_value(thing)
    if isinstance(value, Unusable):
        return f"({value.problem})"
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _fields(records: Sequence[PeekedRecord]) -> list[PeekedField]:
    held: Counter[str] = Counter()
    examples: dict[str, Any] = {}
    for r in reversed(records):
        around = {"key": r.key, "headers": r.headers, "timestamp": r.timestamp}
        rows = r.value if isinstance(r.value, list) else [r.value]
        found = {name: example for row in rows for name, example in examples_in(row)}
        found |= {ENVELOPE + n: e for n, e in examples_in(around) if e is not None}
        for name, example in found.items():
            if examples.get(name) is None and (name in examples or len(examples) < _MOST_FIELDS):
                examples[name] = example
            held[name] += example is not None
    around_others = {start for name in examples for start, rest in splits(name) if rest}
    names = [name for name in examples if held[name] or name not in around_others]
    names.sort(key=lambda name: name.startswith(ENVELOPE))
    return [PeekedField(name=name, records=held[name], example=examples[name]) for name in names]


def _as_mapped(name: str, arrays: int) -> str:
    """A field's name in a mapping whose `each` goes through so many arrays.

    >>> _as_mapped("a[].b[].c", 2), _as_mapped("a[].d", 2), _as_mapped("a[].d", 0)
    ('c', '../d', 'a.0.d')
    """
    *above, path = name.split("[].", arrays)
    ups = 0 if name.startswith(ENVELOPE) else arrays - len(above)
    return UP * ups + path.replace("[]", ".0")


class _Errors(Watcher):
    def __init__(self) -> None:
        self.found: list[str] = []

    def bad(self, error: BadObservation) -> None:
        self.found.append(str(error))


def _dry_run(
    client: Target,
    plan: Plan,
    pieces: Sequence[tuple[Partition, Slice]],
    registry: Registry,
    schema: Schema | None,
) -> tuple[Fed, list[str]]:
    errors = _Errors()
    latest = pieces[0] if pieces else None

    def chunks() -> Iterator[Chunk]:
        nonlocal latest
        for latest in pieces:
            contents = Contents(latest[1], plan.fields, registry, schema)
            yield from map(plan.chunk, contents.blocks())
            if contents.tombstones:
                skipped = Counter({TOMBSTONE: contents.tombstones})
                yield Chunk(events=[], faults=[], fault=Fault, skipped=skipped)

    def describe(place: Place) -> str:
        assert latest
        where = f"partition {latest[0].number}, offset {latest[1].offsets[record_of(place)]}"
        return f"{where}, item {place[1]}" if isinstance(place, tuple) else where

    rows = Input(chunks(), has_condition=plan.compares, describe=describe)
    fed = feed(client, rows, skip_bad=True, dry_run=True, watcher=errors)
    refused = [_at(p.number, at, error) for p, piece in pieces for at, error, _ in piece.refusals]
    return replace(fed, bad=fed.bad + len(refused)), errors.found + refused


def _at(partition: int, offset: int, error: object) -> str:
    return f"partition {partition}, offset {offset}: {error}"
