"""JSON that is decoded one level at a time, so that nothing is decoded but what a path needs."""

import re
from collections.abc import Sequence
from itertools import compress, count, repeat
from operator import is_
from typing import Any, TypeAlias

import msgspec

from streamer.formats.blocks import attempt
from streamer.formats.json_documents import (
    MAX_VALUES,
    UNREADABLE,
    Document,
    as_text,
    is_crowded,
    unreadable,
)
from streamer.formats.values import Unusable

Scalar: TypeAlias = str | int | float | bool | None


class Unreadable(Unusable, frozen=True):
    """JSON of which nothing is known, not even whether it has some member."""


_one_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | Scalar).decode
_ERRORS = (*UNREADABLE, UnicodeEncodeError)

_LOOSE = re.compile(r"NaN|Infinity|\\u[dD][89a-fA-F]")
_LOOSE_BYTES = re.compile(_LOOSE.pattern.encode())
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|NaN|-?Infinity', re.S)
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)|\\.", re.S)
_WORDS = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'}
_HALF = "1e55357"
"""Stands for a text with half a character: msgspec skips it as JSON, but cannot decode it."""


def first_levels(documents: Sequence[Document]) -> list[Any]:
    """The members of an object or an array stay Raw."""
    values, failed = attempt(_one_level, documents, _ERRORS)
    for row in failed:
        values[row] = _second_try(documents[row])
    return values


def opened(values: list[Any]) -> list[Any]:
    """With the first level of each that is Raw."""
    types = set(map(type, values))
    if msgspec.Raw not in types:
        return values
    if len(types) == 1:
        return first_levels(values)
    rows = list(compress(count(), map(is_, map(type, values), repeat(msgspec.Raw))))
    values = values.copy()
    for row, value in zip(rows, first_levels([values[row] for row in rows]), strict=True):
        values[row] = value
    return values


def parsed(texts: Sequence[str]) -> list[Any]:
    """The first level of JSON that was held as text, which no reader has checked."""
    if max(map(len, texts), default=0) <= MAX_VALUES:
        return first_levels(texts)
    crowded = Unreadable(f"cannot be read: it has more than {MAX_VALUES:,} values, the limit")
    return [crowded if is_crowded(text) else first_levels([text])[0] for text in texts]


def mended(document: Document) -> Document:
    r"""Strict JSON for what Python and JavaScript write beyond it.

    NaN is null, and a text that was cut within an emoji is bad only where it is used.

    >>> mended(r'{"a": NaN, "b": "NaN", "c": "\ud83d"}')
    '{"a": null, "b": "NaN", "c": 1e55357}'
    """
    is_text = isinstance(document, str)
    if not (_LOOSE if is_text else _LOOSE_BYTES).search(document):  # type: ignore[arg-type]
        return document
    strict = _TOKEN.sub(_strict, as_text(document))
    return strict if is_text else strict.encode()


def _strict(token: re.Match[str]) -> str:
    if token[1] is None:
        return _WORDS[token[0]]
    if not _LOOSE.search(token[1]):
        return token[0]
    whole = _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], token[0])
    return whole if token[2] or whole == token[0] else _HALF


def _second_try(document: Document) -> Any:
    if len(document) == len(_HALF) and as_text(document) == _HALF:
        return Unusable("holds half a character, such as an emoji that was cut")
    try:
        return _one_level(mended(document))
    except UnicodeEncodeError:
        return Unreadable("cannot be read: it is not valid Unicode")
    except UNREADABLE as error:
        return Unreadable(f"cannot be read: {unreadable(document, error)}")
