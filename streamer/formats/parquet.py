"""Parquet, a batch at a time, and only the columns that the mapping names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from streamer.formats.blocks import Block
from streamer.formats.extras import needs_extra
from streamer.formats.fields import matches
from streamer.formats.file_format import FileFormat, Wanted
from streamer.formats.unpacking import DAMAGED, ByteInput, cannot_read, seekable

ROWS = 10_000

_MAGIC = re.compile(rb"PAR1[\x15\x26]")  # and the start of Thrift, for a CSV column may be PAR1
_BUFFER = 1 << 20

Path = tuple[str, ...]


def _blocks(file: ByteInput, wanted: Wanted) -> Iterator[Block]:
    with needs_extra("parquet", f"{file.name} is {FORMAT.called}, which"):
        import pyarrow
        from pyarrow.parquet import ParquetFile

    with seekable(file.stream, file.name) as stream:
        try:
            table = ParquetFile(
                stream,
                buffer_size=_BUFFER,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after 2262
                page_checksum_verification=True,
            )
            yield from _read(table, wanted, file.name)
        except (*DAMAGED, pyarrow.ArrowException) as error:
            raise cannot_read(file.name, error) from None


def _read(table: Any, wanted: Wanted, name: str) -> Iterator[Block]:
    from streamer.formats.arrow_values import values_of

    columns = list(_columns(table.schema_arrow, wanted.fields))
    names = [".".join(path) for path in columns]
    picker = wanted.picker(names, name)
    paths = [columns[at] for at in picker.wanted]
    needed = list(dict.fromkeys(map(".".join, paths)))

    first = 1
    for batch in table.iter_batches(ROWS, columns=needed, use_threads=False):
        arrays = {path: values_of(_array(batch, path)) for path in set(paths)}
        yield picker.block([arrays[p] for p in paths], range(first, first + batch.num_rows))
        first += batch.num_rows
    if first - 1 != (stated := table.metadata.num_rows):
        raise EOFError(f"it should have {stated:,} rows, and has {first - 1:,}")


def _columns(members: Iterable[Any], fields: Sequence[str], above: Path = ()) -> Iterator[Path]:
    """Each column and each member of a struct.

    A struct itself is one only if a field names it, so that a misspelled member is an error.
    """
    from pyarrow import types

    for member in members:
        path = (*above, member.name)
        if not types.is_struct(member.type):
            yield path
            continue
        if matches(".".join(path), fields):
            yield path
        yield from _columns(member.type, fields, path)


def _array(batch: Any, path: Path) -> Any:
    array = batch.column(batch.schema.names.index(path[0]))
    for name in path[1:]:  # `flatten`, unlike `field`, makes the members of a null struct null
        array = array.flatten()[[member.name for member in array.type].index(name)]
    return array


FORMAT = FileFormat(
    "a Parquet file",
    lambda start: bool(_MAGIC.match(start)),
    _blocks,
    unit="row",
)
