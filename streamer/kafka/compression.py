"""Kafka's four codecs, unpacked a piece at a time: a megabyte may hold gigabytes."""

import struct
import zlib
from collections.abc import Iterator

import cramjam
import lz4.frame
import zstandard

PIECE = 1 << 20
DAMAGED = (
    ValueError,
    struct.error,
    zlib.error,
    RuntimeError,  # lz4's
    cramjam.DecompressionError,
    zstandard.ZstdError,
)
"""What `unpacked` raises for data that is not what its codec writes."""

_XERIAL = b"\x82SNAPPY\x00"
_SNAPPY_RATIO = 32  # it cannot pack better than 22 to 1, so a block that claims more is lying


def unpacked(codec: int, data: memoryview) -> Iterator[bytes | memoryview]:
    """What `data` holds, in pieces of about a megabyte, or as large as Snappy's blocks are."""
    if codec == 0:
        return iter([data])
    if codec not in _CODECS:
        raise ValueError(f"there is no codec {codec}")
    return _CODECS[codec](data)


def _gzip(data: memoryview) -> Iterator[bytes]:
    rest: bytes | memoryview = data
    while rest:
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        while not member.eof:
            piece = member.decompress(rest, PIECE)
            if not piece and not member.eof:
                raise ValueError("it is cut short")
            rest = member.unconsumed_tail
            yield piece
        rest = member.unused_data


def _snappy(data: memoryview) -> Iterator[bytes]:
    """Java's clients write a header and blocks, each after its size; librdkafka, one block."""
    if data[: len(_XERIAL)] != _XERIAL:
        yield _snappy_block(data)
        return
    at = 16
    while at < len(data):
        (size,) = struct.unpack_from(">I", data, at)
        at += 4 + size
        yield _snappy_block(data[at - size : at])


def _snappy_block(block: memoryview) -> bytes:
    if cramjam.snappy.decompress_raw_len(block) > _SNAPPY_RATIO * len(block):
        raise ValueError("a block states a size that it cannot have")
    return bytes(cramjam.snappy.decompress_raw(block))


def _lz4(data: memoryview) -> Iterator[bytes]:
    context, ended = lz4.frame.create_decompression_context(), False
    while data or not ended:
        piece, used, ended = lz4.frame.decompress_chunk(context, data, max_length=PIECE)
        if not (piece or used):
            raise ValueError("it is cut short")
        data = data[used:]
        yield piece


def _zstd(data: memoryview) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    return iter(lambda: reader.read(PIECE), b"")


_CODECS = {1: _gzip, 2: _snappy, 3: _lz4, 4: _zstd}
