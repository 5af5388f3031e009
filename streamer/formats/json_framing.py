"""JSON text split into documents: the lines of JSON Lines, or the items of a long array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streamer.core.observations import unreadable
from streamer.errors import BadObservation
from streamer.formats.blocks import Fault, Place, describe, numbered, too_long, undecoded
from streamer.formats.text import MAX_LINE

_JSON_START = re.compile(r"\s*(\{|\[\s*([{\[\]]|\Z))")
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"[^"]', re.MULTILINE)
_SPREAD_OUT = re.compile(r"\s*(\{[ \t]*\n|\[)")
_SPACE = re.compile(r"\s*")
_LONG_ARRAY = 1 << 20

# Only the end of each value is wanted, so its numbers are left as they are.
_scan = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode


class Documents(NamedTuple):
    texts: list[str]
    places: Sequence[Place]
    faults: list[Fault]


def is_json(head: str) -> bool:
    """Whether a file that starts so is JSON, even if its first line is cut or is a comment."""
    return bool(_JSON_START.match(head) or _OBJECT_LINE.search(head))


def documents(head: str, pieces: Iterable[str], name: str) -> Iterator[Documents]:
    """`head` is the first of the text, and not blank."""
    whole = chain([head], pieces)
    line = head.lstrip().partition("\n")[0].rstrip()
    is_one_line = line.endswith("]") and len(line) < _LONG_ARRAY
    if _SPREAD_OUT.match(head) and _JSON_START.match(head) and not is_one_line:
        return _values(whole, name)
    return _lines(whole)


def _lines(pieces: Iterable[str]) -> Iterator[Documents]:
    for first, lines, faults in numbered(pieces):
        places: Sequence[int] = range(first, first + len(lines))
        if not all(map(str.strip, lines)):
            places = [place for place in places if lines[place - first].strip()]
            lines = [lines[place - first] for place in places]
        yield Documents(lines, places, faults)


def _values(pieces: Iterable[str], name: str) -> Iterator[Documents]:
    """Values that may span lines. Past a fault of syntax nothing is certain, so it ends them."""
    text, line, item = "", 1, 0
    expecting = "value"  # at the top; in an array: "first", "item" or "comma"

    def fail(error: BadObservation, offset: int) -> BadObservation:
        return error.at(describe(line + text.count("\n", at, offset), name))

    for piece in chain(pieces, [""]):
        text += piece
        at = 0
        texts: list[str] = []
        places: list[Place] = []
        while (start := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", at, start)
            at, char = start, text[start]
            if char == "[" and expecting == "value":
                at, expecting, item = at + 1, "first", 0
            elif char == "]" and expecting != "value":
                at, expecting = at + 1, "value"
            elif expecting == "comma":
                if char != ",":
                    raise fail(BadObservation("not JSON: expected , or ]", "not_json"), at)
                at, expecting = at + 1, "item"
            else:
                try:
                    end = _scan(text, at)[1]
                except RecursionError as error:
                    raise fail(unreadable(error), at) from None
                except json.JSONDecodeError as error:
                    if len(text) - at > MAX_LINE:
                        raise fail(too_long(), at) from None
                    if piece and text.find("\n", error.pos) < 0:
                        break  # the rest of it has yet to be read
                    cause = BadObservation(f"not JSON: {error.msg.removesuffix(' at')}", "not_json")
                    raise fail(cause, error.pos) from None
                if wrong := undecoded(text[at:end]):
                    raise fail(wrong, at)
                texts.append(text[at:end])
                item += 1
                places.append(line if expecting == "value" else (line, item))
                line += text.count("\n", at, end)
                at, expecting = end, "value" if expecting == "value" else "comma"
        text, at = text[at:], 0
        yield Documents(texts, places, [])
    if expecting != "value":
        raise fail(BadObservation("the array has no closing ]; the file is cut short"), 0)
