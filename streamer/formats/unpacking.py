"""A file or a pipe as the bytes that it holds, once it is out of its compression or archive."""

import io
import lzma
import os
import re
import stat
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple, TypeAlias

from streamer.errors import BadObservation, BadRequest, printable, quoted
from streamer.formats.compression import PIECE, decompressed

FilePath: TypeAlias = str | os.PathLike[str]

ZIP = b"PK\x03\x04"
DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    UnicodeError,
)
MAX_COPY = 8 << 30

_MAX_LAYERS = 3
_LONGEST_MAGIC = 10
_NOT_READ = {
    rb"(?s).{257}ustar[\0 ][0 ][0\0]": "a tar archive; unpack it and feed its files",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "packed as 7z, rar or lz4; unpack it first",
    rb"\xd0\xcf\x11\xe0": "an xls workbook, or has a password; save it as xlsx without one",
    rb"Obj\x01|ARROW1\0": "an Avro or Arrow file; save it as Parquet, CSV or JSON",
}


class ByteInput(NamedTuple):
    name: str
    start: bytes
    """The first bytes of `stream`, which has them still."""
    stream: "io.BufferedReader[Any]"
    live: bool
    """A pipe or a terminal, which may never end."""
    fraction: Callable[[], float | None]
    """How much has been read, if that is known."""


def name_of(path: FilePath) -> str:
    return "standard input" if path == "-" else printable(os.fspath(path))


@contextmanager
def open_bytes(path: FilePath) -> Iterator[ByteInput]:
    """`-` is standard input. A zip archive that is a document, such as a workbook, stays one."""
    name = name_of(path)
    with ExitStack() as stack:
        try:
            # A pipe's reading thread may be blocked for ever, so only the raw file is closed.
            raw = open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
            status = os.fstat(raw.fileno())
            live = not stat.S_ISREG(status.st_mode)
            source: io.RawIOBase = stack.enter_context(_Pipe(raw) if live else raw)
            start, stream = _unpacked(io.BufferedReader(source), name, stack)
        except (*DAMAGED, ValueError) as error:
            raise error if isinstance(error, BadRequest) else cannot_read(name, error) from None
        for magic, what in _NOT_READ.items():
            if re.match(magic, start):
                raise BadRequest(f"{name} is {what}")
        size = max(status.st_size, 1)
        yield ByteInput(name, start, stream, live, lambda: None if live else raw.tell() / size)


@contextmanager
def seekable(stream: "io.BufferedReader[Any]", name: str) -> Iterator["io.BufferedReader[Any]"]:
    """For a format that is read from its end: the file itself, or else a temporary copy."""
    if stream.seekable():
        yield stream
        return
    with ExitStack() as stack:
        try:
            copy = stack.enter_context(tempfile.TemporaryFile())
            while piece := stream.read1(PIECE):
                if copy.tell() + len(piece) > MAX_COPY:
                    raise BadRequest(f"{name} is past 8 GiB; save it unpacked and give its path")
                copy.write(piece)
            copy.seek(0)
            reader = stack.enter_context(open(copy.fileno(), "rb", closefd=False))
        except DAMAGED as error:
            raise cannot_read(name, error) from None
        yield reader


def cannot_read(name: str, error: Exception, hint: str = "") -> BadObservation:
    cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:300]
    return BadObservation(f"cannot read {name}: {printable(cause)}{hint}", "unreadable")


def _unpacked(
    stream: "io.BufferedReader[Any]", name: str, stack: ExitStack
) -> tuple[bytes, "io.BufferedReader[Any]"]:
    for _ in range(_MAX_LAYERS + 1):
        start = stream.peek()
        if len(start) < _LONGEST_MAGIC and b"\n" not in start:  # a pipe may bring a byte at a time
            start = stream.readline(_LONGEST_MAGIC)
            stream = _reader(chain([start], _pieces(stream)))
        if start.startswith(ZIP):
            stream = stack.enter_context(seekable(stream, name))
            if (member := _only_member(zipfile.ZipFile(stream), name)) is None:
                stream.seek(0)
                return start, stream
            stream = _reader(_pieces(member))
        elif pieces := decompressed(start, stream):
            stream = _reader(pieces)
        else:
            return start, stream
    raise BadRequest(f"{name} is packed more than {_MAX_LAYERS} times over; unpack it first")


def _only_member(archive: zipfile.ZipFile, name: str) -> IO[bytes] | None:
    """None for a document."""
    members = [m for m in archive.namelist() if not m.endswith("/") and not _is_litter(m)]
    if "[Content_Types].xml" in members or "mimetype" in members:
        return None
    if len(members) != 1:
        listed = ", ".join(map(quoted, members[:5]))
        raise BadRequest(f"{name} holds {len(members)} files ({listed}); unzip it and feed those")
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise BadRequest(f"{name} is encrypted or packed in a rare way; unzip it first") from None


def _is_litter(member: str) -> bool:
    path = PurePosixPath(member)
    return "__MACOSX" in path.parts or path.name.startswith(".") or path.name == "Thumbs.db"


def _pieces(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read1, PIECE), b"")


def _reader(pieces: Iterator[bytes]) -> "io.BufferedReader[Any]":
    return io.BufferedReader(_Pieces(pieces), PIECE)


class _Pipe(io.RawIOBase):
    """Keeps its descriptor until a read in another thread is over.

    The next file to be opened would get the same number, and that read would take its bytes.
    """

    def __init__(self, raw: io.FileIO) -> None:
        self._raw, self._in_use = raw, threading.Lock()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        try:
            with self._in_use:
                return self._raw.readinto(buffer)
        finally:
            self._let_go()

    def close(self) -> None:
        super().close()
        self._let_go()

    def _let_go(self) -> None:
        if self.closed and self._in_use.acquire(blocking=False):
            self._raw.close()
            self._in_use.release()


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
