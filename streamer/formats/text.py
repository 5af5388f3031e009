"""A file or a pipe as pieces of text: unpacked, decoded, and as soon as they arrive."""

import gzip
import io
import os
import stat
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import PurePosixPath
from typing import IO, NamedTuple, TextIO, cast

from streamer.errors import BadObservation, BadRequest, printable, quoted

MAX_LINE = 16 << 20
"""Characters in one line, row or JSON item."""

PIECE = 768 << 10
_BACKLOG = 4 << 20
_GATHER_SECONDS = 0.1
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError)


class TextInput(NamedTuple):
    name: str
    pieces: Iterator[str]
    """Each ends with a line, unless that line is longer than MAX_LINE."""
    live: bool
    """A pipe or a terminal, which may never end."""
    fraction: Callable[[], float | None]
    """How much has been read, if that is known."""


@contextmanager
def open_text(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[TextInput]:
    """`-` is standard input. Bytes that do not decode become surrogates, for `lines` to find."""
    name = "standard input" if path == "-" else printable(os.fspath(path))
    with ExitStack() as stack:
        try:
            raw = open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
            stack.enter_context(raw)
            status = os.fstat(raw.fileno())
            live = not stat.S_ISREG(status.st_mode)
            buffered = io.BufferedReader(cast("io.RawIOBase", raw))
            stream = _decoded(_unpacked(buffered, name), encoding)
        except _DAMAGED as error:
            raise _cannot_read(name, error) from None
        if live:  # its reading thread may be blocked for ever, so only the raw file is closed
            pieces = stack.enter_context(closing(_arrivals(stream)))
            yield TextInput(name, _guarded(pieces, name), True, lambda: None)
        else:
            stack.enter_context(stream)
            size = max(status.st_size, 1)
            yield TextInput(name, _guarded(_pieces(stream), name), False, lambda: raw.tell() / size)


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


def _unpacked(file: "io.BufferedReader[io.RawIOBase]", name: str) -> IO[bytes]:
    start = file.peek(4)
    if start.startswith(_GZIP):
        return cast("IO[bytes]", gzip.GzipFile(fileobj=file))
    if not start.startswith(_ZIP):
        return file
    if not file.seekable():
        raise BadRequest("a zip archive cannot be read from a pipe; give its path")
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.namelist() if not m.endswith("/") and not _is_litter(m)]
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise BadRequest(f"{name} is a spreadsheet's own format; save the sheet as CSV")
    if len(members) != 1:
        listed = ", ".join(map(quoted, members[:5]))
        raise BadRequest(f"{name} holds {len(members)} files ({listed}); unzip it and feed one")
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise BadRequest(f"{name} is encrypted or packed in a rare way; unzip it first") from None


def _is_litter(member: str) -> bool:
    path = PurePosixPath(member)
    return "__MACOSX" in path.parts or path.name.startswith(".") or path.name == "Thumbs.db"


def _decoded(file: IO[bytes], encoding: str | None) -> TextIO:
    try:
        return io.TextIOWrapper(file, encoding or "utf-8-sig", "surrogateescape", newline=None)
    except (LookupError, ValueError):
        raise BadRequest(
            f"no encoding {quoted(encoding)}; usual ones are cp1252, latin-1 and utf-16"
        ) from None


def _pieces(stream: TextIO) -> Iterator[str]:
    while piece := stream.read(PIECE):
        yield piece if piece.endswith("\n") else piece + stream.readline(MAX_LINE + 1)


def _guarded(pieces: Iterator[str], name: str) -> Iterator[str]:
    try:
        yield from pieces
    except _DAMAGED as error:
        raise _cannot_read(name, error) from None


def _cannot_read(name: str, error: Exception) -> BadObservation:
    cause = getattr(error, "strerror", None) or error
    hint = "; check --encoding" if isinstance(error, UnicodeError) else ""
    return BadObservation(f"cannot read {name}: {cause}{hint}", "unreadable")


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
