"""The export format, and reading it back.

It is JSON Lines: an opening line with the version, one line for each definition,
observations in the wire format, and a closing line with the number of lines.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, Literal

import msgspec

from streamer.errors import BadObservation, Conflict, Unavailable
from streamer.formats.blocks import describe
from streamer.formats.json_documents import UNREADABLE, Documents
from streamer.formats.lines import undecoded
from streamer.formats.text import TextInput
from streamer.store.formats import FORMAT


class Opening(msgspec.Struct):
    streamer: Literal["export"]
    version: int


class Defined(msgspec.Struct, omit_defaults=True):
    streamer: Literal["model"]
    name: str
    definition: dict[str, Any]
    names: dict[str, Any] = {}
    """The part of the definition that only names things. A reader of format 1 passes over it."""


class Closing(msgspec.Struct):
    streamer: Literal["end"]
    lines: int
    """How many came before it."""


def is_export(head: str) -> bool:
    return _decoded(head.lstrip().partition("\n")[0], Opening) is not None


@contextmanager
def read(
    head: str, text: TextInput
) -> Iterator[tuple[dict[str, dict[str, object]], Iterator[Documents]]]:
    """The definitions and the observations, but only once the export has proved to be whole."""
    version = _decoded(head.lstrip().partition("\n")[0], Opening).version
    if version > FORMAT:
        raise Conflict(
            f"{text.name} is an export of version {version}, and this streamer reads up to "
            f"version {FORMAT}; upgrade streamer"
        )
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogatepass") as copy:
        try:
            copy.writelines(chain([head], text.pieces))
            copy.seek(0)
        except OSError as error:
            raise Unavailable(f"cannot write a temporary file: {error}") from error
        definitions, first, last = _survey(copy, text.name)
        copy.seek(0)
        yield definitions, _observations(copy, first, last)


def _survey(copy: IO[str], name: str) -> tuple[dict[str, dict[str, object]], int, int]:
    """The definitions, the line of the last of them, and the closing line."""
    definitions: dict[str, dict[str, object]] = {}
    lines = first = last = 0
    final = ""
    for number, line in enumerate(copy, 1):
        if line.isspace():
            continue
        if wrong := undecoded(line):
            raise wrong.at(describe(number, name))
        if not lines:
            first = number
        elif lines == len(definitions) + 1 and (defined := _decoded(line, Defined)):
            definitions[defined.name], first = defined.definition | defined.names, number
        lines, last, final = lines + 1, number, line
    closing = _decoded(final, Closing)
    if closing is None:
        raise BadObservation(f"{name} is an export that is cut short: it has no closing line")
    if closing.lines != lines - 1:
        raise BadObservation(
            f"{name} is not one whole export: its closing line says that {closing.lines:,} lines "
            f"come before it, and {lines - 1:,} do"
        )
    return definitions, first, last


def _observations(copy: IO[str], after: int, before: int) -> Iterator[Documents]:
    number = 1
    while lines := copy.readlines(256 << 10):
        kept = {
            n: line for n, line in enumerate(lines, number) if after < n < before and line.strip()
        }
        yield Documents(list(kept.values()), list(kept), [])
        number += len(lines)


def _decoded(line: str, into: type) -> Any:
    try:
        return msgspec.json.decode(line, type=into)
    except (*UNREADABLE, UnicodeEncodeError):
        return None
