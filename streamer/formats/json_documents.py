"""JSON documents into structs, in C. An array is a row for each item, and no row spoils another."""

import codecs
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import not_
from typing import Any, NamedTuple, TypeAlias

import msgspec

from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import Fault, Place, attempt

Document: TypeAlias = str | bytes | msgspec.Raw

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What msgspec raises for a document that it cannot decode."""

MAX_VALUES = 2**19
"""In one document. Each takes up to a hundred bytes of memory, though it may be spelled in two."""

_ROWS = 2_000
_LARGE = 2 << 20  # as text it may take four times that, and more while it is parsed

_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_whole = msgspec.json.Decoder(msgspec.Raw).decode

# Only the end of each value is wanted, so its numbers are left as they are.
scan = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode
_scan_strictly = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


class Documents(NamedTuple):
    """Each is one JSON value, in text that is known to be valid Unicode."""

    texts: Sequence[Document]
    places: Sequence[Place]
    faults: list[Fault]


class Decoded(NamedTuple):
    """Rows, each of which is at least valid JSON."""

    structs: list[Any]
    sources: Any
    places: Any
    """These two are lists if there are misfits, so that rows can be taken out."""
    misfits: list[int]
    """The rows that do not fit the struct, and have None in its place."""
    faults: list[Fault]

    def extend(self, other: "Decoded", start: int, stop: int) -> None:
        self.structs.extend(other.structs[start:stop])
        self.sources.extend(other.sources[start:stop])
        self.places.extend(other.places[start:stop])


def from_bytes(values: list[bytes], places: Sequence[Place]) -> Documents:
    """Documents from the values of records, which may be anything."""
    refused: dict[int, BadObservation] = {}
    # msgspec does not look at the bytes of a field that it skips.
    joined = b"".join(values)
    if not joined.isascii():
        odd = list(compress(count(), map(not_, map(bytes.isascii, values))))
        check = bytes.decode if len(joined) <= _LARGE else _decode_in_pieces
        for at in attempt(check, map(values.__getitem__, odd), (UnicodeDecodeError,))[1]:
            refused[odd[at]] = BadObservation("not UTF-8", "not_utf8")
    if len(joined) > MAX_VALUES and max(map(len, values)) > MAX_VALUES:
        crowded = BadObservation(f"it has more than {MAX_VALUES:,} values, the limit", "limit")
        refused |= {row: crowded for row, value in enumerate(values) if is_crowded(value)}
    if not refused:
        return Documents(values, places, [])
    faults = [Fault(places[row], error, values[row]) for row, error in refused.items()]
    values, places = list(values), list(places)
    for row in sorted(refused, reverse=True):
        del values[row], places[row]
    return Documents(values, places, faults)


def _decode_in_pieces(value: bytes) -> None:
    pieces = (value[at : at + _LARGE] for at in range(0, len(value), _LARGE))
    deque(codecs.iterdecode(pieces, "utf-8"), maxlen=0)


def is_crowded(document: str | bytes) -> bool:
    """Whether it may hold too many values. Commas and brackets in its strings count too."""
    marks: Any = ",[{" if isinstance(document, str) else b",[{"
    return len(document) > MAX_VALUES and sum(map(document.count, marks)) > MAX_VALUES


def decoded(
    documents: Documents,
    decode: Callable[[Any], Any],
    mend: Callable[[Document], Document] = lambda text: text,
) -> Iterator[Decoded]:
    """The rows in order, a few thousand at a time however long an array is.

    `mend` is given each document that does not decode, and may make valid JSON of it.
    """
    texts, places, faults = documents
    structs, failed = attempt(decode, texts, UNREADABLE)
    given = Decoded(structs, texts, places, [], faults)
    if not failed:
        yield given
        return
    rows, start = Decoded([], [], [], [], list(faults)), 0
    for row in failed:
        rows.extend(given, start, row)
        start, text, place = row + 1, mend(texts[row]), places[row]
        try:
            items = _items(text) if first_character(text) == "[" else None
            if items is None:
                _whole(text)
        except UNREADABLE as error:
            rows.faults.append(Fault(place, unreadable(texts[row], error), texts[row]))
            continue
        if items is None:
            _add(rows, [None], [0], [text], [place])
            continue
        for first in range(0, len(items), _ROWS):
            some = items[first : first + _ROWS]
            numbers = range(first + 1, first + 1 + len(some))
            within = zip(repeat(place), numbers) if isinstance(place, int) else [place] * len(some)
            _add(rows, *attempt(decode, some, UNREADABLE), some, list(within))
            if len(rows.structs) >= _ROWS:
                yield rows
                rows = Decoded([], [], [], [], [])
    rows.extend(given, start, len(structs))
    yield rows


def _add(
    rows: Decoded,
    structs: list[Any],
    failed: list[int],
    sources: Sequence[Document],
    places: Sequence[Place],
) -> None:
    rows.misfits.extend(len(rows.structs) + row for row in failed)
    rows.structs.extend(structs)
    rows.sources.extend(sources)
    rows.places.extend(places)


def first_character(document: Document) -> str:
    if isinstance(document, msgspec.Raw):
        return chr(memoryview(document)[0])
    start = document.lstrip()[:1]
    return start if isinstance(start, str) else start.decode("latin-1")


def as_text(document: Document) -> str:
    return document if isinstance(document, str) else bytes(document).decode()


def unreadable(document: Document, error: Exception) -> BadObservation:
    """Why msgspec could not read it, with the place that Python's own parser gives."""
    try:
        if isinstance(error, RecursionError):
            raise error
        if len(document) > _LARGE:
            return BadObservation("not JSON, and too long to say from where", "not_json")
        text = as_text(document).strip(" \t\r\n")
        rest = text[_scan_strictly(text)[1] :]
    except RecursionError:
        return BadObservation("it is nested too deeply", "too_deep")
    except json.JSONDecodeError as syntax:
        return not_json(text, syntax.pos)
    if rest:
        return BadObservation(f"not JSON: {quoted(rest.lstrip(), 30)} follows its end", "not_json")
    if isinstance(error, msgspec.ValidationError):
        return BadObservation("a number in it is too large")
    return BadObservation("not JSON: it holds NaN, Infinity or half a character", "not_json")


def not_json(text: str, at: int) -> BadObservation:
    """
    >>> print(not_json("{'a': 1}", 1), not_json('{"a": ', 6), sep="; ")
    not JSON, from "'a': 1}" on; not JSON: it is cut short
    """
    if rest := text[at : at + 31].strip():
        return BadObservation(f"not JSON, from {quoted(rest, 30)} on", "not_json")
    return BadObservation(f"not JSON: it is {'cut short' if text else 'empty'}", "not_json")
