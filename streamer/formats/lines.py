"""Pieces of text as numbered lines, within the limit of length."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streamer.errors import BadObservation
from streamer.formats.blocks import Fault
from streamer.formats.text import MAX_LINE, too_long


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
                    faults.append(Fault(first + i, error))
                    lines[i] = ""
        if lines:
            yield Lines(first, lines, faults)
        first += len(lines)


def undecoded(text: str) -> BadObservation | None:
    """The error for text with bytes that its encoding has no character for."""
    if text.isascii():
        return None
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return BadObservation(
            f"the byte {ord(text[error.start]) & 0xFF:#x} is not valid in this encoding; unless "
            "the file is UTF-8, name its encoding, like --encoding cp1252 or --encoding utf-16",
            "not_utf8",
        )
    return None
