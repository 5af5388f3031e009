"""Histograms as both stores hold them, in MessagePack. docs/storage.md has the format."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise, repeat
from typing import Any, TypeAlias

import msgspec
import numpy as np

from streamer.core.amounts import Scale
from streamer.inference.histograms import Exact, Histograms
from streamer.store.histogram_table import HistogramTable

Filed: TypeAlias = tuple[str, int, bytes]
"""A key, a step and what is stored for them."""

_BITS = 48  # of a limb: Lua's numbers are floats, which must hold the sum of two exactly
_SUM_LIMBS, _SQUARE_LIMBS = 3, 4  # enough for 2^53 amounts of 10^18 units
_HEAD = 8

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode


def parts_of(histograms: Histograms) -> list[bytes]:
    """Each as one part."""
    h = histograms
    ends = np.searchsorted(h.owners, np.arange(len(h) + 1)).tolist()
    cells = [slice(*pair) for pair in pairwise(ends)]
    columns = (
        *(column.tolist() for column in (h.lowest, h.highest, h.grains)),
        *_limbs(h.sums, _SUM_LIMBS),
        *_limbs(h.squares, _SQUARE_LIMBS),
        *(map(column.tolist().__getitem__, cells) for column in (h.buckets, h.counts)),
    )
    return list(map(_encode, zip(*columns, strict=True)))


def stored(part: bytes) -> bytes:
    """The value that has this one part. commit.lua writes the same head."""
    return b"\xdc\x00\x02\xce" + (_HEAD + len(part)).to_bytes(4) + part


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Decoding makes many lists and no cycles, and looking for cycles would double its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def table_of(scale: Scale, found: Sequence[Filed]) -> HistogramTable:
    if not found:
        return HistogramTable.joined(scale, [])
    keys, steps, values = zip(*found, strict=True)
    lists = _decode(b"".join([b"\xdd", len(values).to_bytes(4), *values]))
    sizes = np.fromiter(map(len, lists), np.intp, len(lists)) - 1
    parts = chain.from_iterable(map(list.__getitem__, lists, repeat(slice(1, None))))
    lowest, highest, grains, *limbs, buckets, counts = zip(*parts, strict=True)
    lengths = list(map(len, buckets))
    histograms = Histograms(
        scale,
        _whole(limbs[:_SUM_LIMBS]),
        _whole(limbs[_SUM_LIMBS:]),
        np.array(lowest, np.float64),
        np.array(highest, np.float64),
        np.array(grains, np.int64),
        np.repeat(np.arange(len(lengths)), lengths),
        *(np.fromiter(chain.from_iterable(c), np.int64, sum(lengths)) for c in (buckets, counts)),
    )
    names = np.repeat(np.array(keys, object), sizes).tolist()
    return HistogramTable(names, np.repeat(np.array(steps, np.int64), sizes), histograms)


def _limbs(numbers: Exact, size: int) -> list[list[int]]:
    """The lowest first. Each has the sign of its number, so that small numbers stay short."""
    limbs, rest, signs = [], abs(numbers), np.where(numbers < 0, -1, 1)
    while rest.any():
        limbs.append(((rest & (1 << _BITS) - 1).astype(np.int64) * signs).tolist())
        rest = rest >> _BITS
    return limbs + [[0] * len(numbers)] * (size - len(limbs))


def _whole(limbs: Sequence[Sequence[int]]) -> Any:
    numbers = np.array(limbs[0], object)
    for place, limb in enumerate(limbs[1:], 1):
        if any(limb):
            numbers += np.array(limb, object) << _BITS * place
    return numbers
