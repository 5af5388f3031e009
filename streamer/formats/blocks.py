"""What the readers of each format have in common: numbered lines in, blocks of columns out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from streamer.errors import BadObservation
from streamer.formats.text import MAX_LINE
from streamer.formats.values import Value

Place: TypeAlias = int | tuple[int, int]
"""The number of a line or a row; or of a line, and of an item in the array that it is part of."""

Fault: TypeAlias = tuple[Place, BadObservation]

_UNDECODED = re.compile("[\ud800-\udfff]")


class Block(msgspec.Struct):
    """Some rows, as one column for each of a plan's fields."""

    columns: Sequence[Sequence[Value]]
    places: Sequence[Place]
    faults: list[Fault] = []
    """The rows in between that could not be read."""
    doubts: dict[int, str] = {}
    """By index, what is wrong with a row that reads well."""


class Lines(NamedTuple):
    first: int
    lines: list[str]
    faults: list[Fault]
    """Those that are unreadable. They are left blank in `lines`."""


def numbered(pieces: Iterable[str]) -> Iterator[Lines]:
    """The lines of each piece, without their ends."""
    first, overlong = 1, False
    for piece in pieces:
        if overlong:
            _, end, piece = piece.partition("\n")
            overlong = not end
        lines = piece.split("\n")
        if not lines[-1]:
            lines.pop()
        faults: list[Fault] = []
        if len(piece) > MAX_LINE or undecoded(piece):
            overlong = len(lines[-1]) > MAX_LINE and not piece.endswith("\n")
            for i, line in enumerate(lines):
                if error := too_long() if len(line) > MAX_LINE else undecoded(line):
                    faults.append((first + i, error))
                    lines[i] = ""
        if lines:
            yield Lines(first, lines, faults)
        first += len(lines)


def undecoded(text: str) -> BadObservation | None:
    """The error for text with bytes that its encoding has no character for."""
    if text.isascii() or not (found := _UNDECODED.search(text)):
        return None
    return BadObservation(
        f"the byte {ord(found[0]) & 0xFF:#x} is not valid in this encoding; unless the file is "
        "UTF-8, name its encoding, like --encoding cp1252 or --encoding utf-16",
        "not_utf8",
    )


def too_long() -> BadObservation:
    return BadObservation("it is longer than 16 MiB, the limit", "limit")


def describe(place: Place, name: str | None) -> str:
    """A place in the file of this name or, without one, in Python's data."""
    if isinstance(place, tuple):
        return f"{name}, line {place[0]}, item {place[1]}"
    return f"{name}, line {place}" if name else f"item {place}"
