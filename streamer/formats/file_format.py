"""What a format of files gives, to be listed in `files/recognising.py`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from streamer.errors import BadRequest
from streamer.formats.blocks import Block
from streamer.formats.picking import Picker

Start = TypeVar("Start", bytes, str)
Source = TypeVar("Source")

TABLE_EXAMPLE = "--model late --key carrier --success 'arr_delay >= 15'"


class Wanted(NamedTuple):
    """What the user asks of a file."""

    fields: Sequence[str]
    required: Collection[str]
    """Those without which no row counts."""
    sheet: str | None = None
    decimal: str | None = None
    counts: Collection[str] = ()
    """The fields that say how many observations a row holds."""

    def picker(self, names: Sequence[str], where: str) -> Picker:
        """For a file with these columns. `where` starts the message if it lacks a field."""
        try:
            return Picker(self.fields, names)
        except BadRequest as error:
            raise BadRequest(f"{where}: {error}") from None


class FileFormat(NamedTuple, Generic[Start, Source]):
    """One of bytes reads a `ByteInput`, and one of text a `TextInput`."""

    called: str
    """In a message: "a Parquet file"."""
    recognises: Callable[[Start], bool]
    blocks: Callable[[Source, Wanted], Iterator[Block]]
    example: str = TABLE_EXAMPLE
    """Flags that would count one."""
    unit: str = "line"
    """What the places of its blocks number."""
    endless: bool = False
    """Whether one in a pipe is counted as it comes."""
    separator: str | None = None
    """Its text is tidied like that of a table with this separator."""
