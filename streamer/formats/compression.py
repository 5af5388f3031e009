"""Compressed files, unpacked a piece at a time. One that is not whole is an error.

The libraries' own file objects will not do: zstandard's ends quietly where a file is cut short,
and those of bz2 and lzma where a later stream is damaged.
"""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from typing import Protocol

PIECE = 128 << 10

_ZSTD_SLICE = 1 << 10  # which unpacks to 32 MiB at most
_ZSTD_WINDOW = 1 << 31  # that of `zstd --long=31`


class _Stream(Protocol):
    """A decompressor of one stream, or frame. A file may have several."""

    def decompress(self, data: bytes, max_length: int) -> bytes: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...


class _ZstdFrame:
    """zstandard's decompressor takes no `max_length`, so it is given little at a time."""

    def __init__(self) -> None:
        import zstandard

        self._frame = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW).decompressobj()
        self._error = zstandard.ZstdError
        self._rest = memoryview(b"")
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        rest = memoryview(data) if self.needs_input else self._rest
        some, self._rest = rest[:_ZSTD_SLICE], rest[_ZSTD_SLICE:]
        try:
            piece = self._frame.decompress(some)
        except self._error as error:
            raise OSError(str(error)) from None
        self.needs_input, self.eof = not self._rest, self._frame.eof
        if self.eof:
            self.unused_data = self._frame.unused_data + self._rest
        return piece


def _streams(begin: Callable[[], _Stream], file: BufferedIOBase) -> Iterator[bytes]:
    data = b""
    while data or (data := file.read1(PIECE)):
        if not (data := data.lstrip(b"\0")):  # xz and tape drives pad between streams
            continue
        stream = begin()
        while not stream.eof:
            if stream.needs_input and not data and not (data := file.read1(PIECE)):
                raise EOFError("it is cut short")
            yield stream.decompress(data, PIECE)
            data = b""
        data = stream.unused_data


def _gzip(file: BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(gzip.GzipFile(fileobj=file).read1, PIECE), b"")


_CODECS: dict[bytes, Callable[[BufferedIOBase], Iterator[bytes]]] = {
    rb"\x1f\x8b": _gzip,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(_streams, _ZstdFrame),
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": partial(_streams, bz2.BZ2Decompressor),
    rb"\xfd7zXZ\x00": partial(_streams, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)),
}


def decompressed(start: bytes, file: BufferedIOBase) -> Iterator[bytes] | None:
    """What a file holds, or None if its `start` is not that of a compressed one."""
    return next((codec(file) for magic, codec in _CODECS.items() if re.match(magic, start)), None)
