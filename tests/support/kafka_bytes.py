"""Record batches spelled byte by byte from Kafka's specification, as no client library would."""

import gzip
import socket
import struct
import zlib

import cramjam
import lz4.frame
import zstandard
from crc32c import crc32c


def _xerial(data):
    blocks = (cramjam.snappy.compress_raw(data[i : i + 32768]) for i in range(0, len(data), 32768))
    return b"\x82SNAPPY\0" + struct.pack(">ii", 1, 1) + b"".join(map(_sized, map(bytes, blocks)))


CODECS = {
    "none": (0, bytes),
    "gzip": (1, lambda data: gzip.compress(data, 1)),
    "snappy": (2, lambda data: bytes(cramjam.snappy.compress_raw(data))),
    "xerial": (2, _xerial),
    "lz4": (3, lambda data: lz4.frame.compress(data, block_linked=False, store_size=False)),
    "zstd": (4, zstandard.compress),
}


def _varint(number):
    number, out = (number << 1) ^ (number >> 63), bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def _field(data):
    return _varint(-1) if data is None else _varint(len(data)) + data


def _sized(data):
    return struct.pack(">i", -1) if data is None else struct.pack(">i", len(data)) + data


def record(place, value, delay=0, key=None, headers=()):
    named = b"".join(_field(name) + _field(text) for name, text in headers)
    start = b"\0" + _varint(delay) + _varint(place)
    return _field(start + _field(key) + _field(value) + _varint(len(headers)) + named)


def batch(records, codec="none", first=0, timestamp=0, attributes=0, spoil=bytes):
    """`spoil` changes the packed records, before the checksum is taken."""
    number, compress = CODECS[codec]
    sizes = attributes | number, len(records) - 1, timestamp, timestamp, -1, -1, -1, len(records)
    rest = struct.pack(">hiqqqhii", *sizes) + spoil(compress(b"".join(records)))
    return struct.pack(">qiibI", first, len(rest) + 9, 0, 2, crc32c(rest)) + rest


def batch_of(values, **options):
    return batch([record(place, value) for place, value in enumerate(values)], **options)


def old_record(offset, value, version, timestamp=0, codec="none"):
    """In format 0, which has no timestamp, or 1. With a codec, `value` is such records, joined."""
    number, compress = CODECS[codec]
    stamp = struct.pack(">q", timestamp) if version else b""
    rest = bytes([version, number]) + stamp + _sized(None) + _sized(value and compress(value))
    return struct.pack(">q", offset) + _sized(struct.pack(">I", zlib.crc32(rest)) + rest)


def produce(address, topic, data, partition=0):
    """Send one batch to its leader, and return Kafka's error code, which is 0 if it took it."""
    body = struct.pack(">hhii", -1, -1, 30_000, 1) + _text(topic) + struct.pack(">ii", 1, partition)
    reply = _request(address, 0, 7, body + _sized(data))
    return struct.unpack_from(">h", reply, 4 + len(_text(topic)) + 8)[0]


def limit_fetches(address, client, bytes_a_second):
    """Give a client id a quota, or with None take it away."""
    whom = struct.pack(">ii", 1, 1) + _text("client-id") + _text(client) + struct.pack(">i", 1)
    what = struct.pack(">d??", bytes_a_second or 0, bytes_a_second is None, False)
    reply = _request(address, 49, 0, whom + _text("consumer_byte_rate") + what)
    assert reply[8:10] == b"\0\0"


def _text(text):
    return struct.pack(">h", len(text)) + text.encode()


def _request(address, kind, version, body):
    host, port = address.split(":")
    with socket.create_connection((host, int(port)), 30) as broker:
        broker.sendall(_sized(struct.pack(">hhih", kind, version, 1, -1) + body))
        with broker.makefile("rb") as replies:
            return replies.read(int.from_bytes(replies.read(4)))[4:]
