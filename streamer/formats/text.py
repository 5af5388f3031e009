"""A file or a pipe as pieces of text: decoded, and as soon as they arrive."""

import io
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import IO, NamedTuple, TextIO

from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.unpacking import DAMAGED, ByteInput, cannot_read

MAX_LINE = 16 << 20
"""Characters in one line, row or JSON item."""

PIECE = 768 << 10
_BACKLOG = 4 << 20
_GATHER_SECONDS = 0.1


class TextInput(NamedTuple):
    name: str
    pieces: Iterator[str]
    """Each ends with a line, unless that line is longer than MAX_LINE."""
    live: bool
    """A pipe or a terminal, which may never end."""
    fraction: Callable[[], float | None]
    """How much has been read, if that is known."""


@contextmanager
def open_text(file: ByteInput, encoding: str | None = None) -> Iterator[TextInput]:
    """Bytes that do not decode become surrogates, for `lines` to find."""
    stream = _decoded(file.stream, encoding)
    with closing(_arrivals(stream) if file.live else _pieces(stream)) as pieces:
        yield TextInput(file.name, _guarded(pieces, file.name), file.live, file.fraction)


def pieces_of(data: bytes) -> Iterator[str]:
    """Of UTF-8 that is held in memory."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + PIECE) + 1 or len(data)
        yield str(memoryview(data)[start:end], "utf-8", "surrogateescape")
        start = end


def head_of(pieces: Iterator[str], name: str) -> str:
    """The text up to and including the first piece that is not blank."""
    head = ""
    for piece in pieces:
        head += piece if head else piece.removeprefix("\ufeff")
        if head.strip():
            return head
        if len(head) > MAX_LINE:
            raise too_long().at(f"{name}, the blank space at its start")
    return ""


def too_long() -> BadObservation:
    return BadObservation("it is longer than 16 MiB, the limit", "limit")


def _decoded(file: IO[bytes], encoding: str | None) -> TextIO:
    try:
        return io.TextIOWrapper(file, encoding or "utf-8-sig", "surrogateescape", newline=None)
    except (LookupError, ValueError):
        raise BadRequest(
            f"no encoding {quoted(encoding)}; usual ones are cp1252, latin-1 and utf-16"
        ) from None


def _pieces(stream: TextIO) -> Generator[str, None, None]:
    while piece := stream.read(PIECE):
        yield piece if piece.endswith("\n") else piece + stream.readline(MAX_LINE + 1)


def _guarded(pieces: Iterator[str], name: str) -> Iterator[str]:
    try:
        yield from pieces
    except DAMAGED as error:
        hint = "; check --encoding" if isinstance(error, UnicodeError) else ""
        raise cannot_read(name, error, hint) from None


def _arrivals(stream: TextIO) -> Generator[str, None, None]:
    """What has come in, a few times a second. A thread does the waiting."""
    changed = threading.Condition()
    waiting: list[str] = []
    size, ended, wanted = 0, False, True
    failure: Exception | None = None

    def read() -> None:
        nonlocal size, ended, failure
        try:
            while wanted and (line := stream.readline(MAX_LINE + 1)):
                with changed:
                    waiting.append(line)
                    size += len(line)
                    if len(waiting) == 1 or size >= _BACKLOG:
                        changed.notify()
                    while size >= _BACKLOG and wanted:
                        changed.wait()
        except Exception as error:
            failure = error
        with changed:
            ended = True
            changed.notify()

    threading.Thread(target=read, name="streamer-pipe", daemon=True).start()
    due = 0.0
    try:
        while not ended or waiting:
            with changed:
                changed.wait_for(lambda: waiting or ended)
                changed.wait_for(lambda: size >= _BACKLOG or ended, due - time.monotonic())  # noqa: B023
                piece, size = "".join(waiting), 0
                waiting.clear()
                changed.notify()
            due = time.monotonic() + _GATHER_SECONDS
            if piece:
                yield piece
        if failure:
            raise failure
    finally:
        with changed:
            wanted = False
            changed.notify()
