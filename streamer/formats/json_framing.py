"""JSON text split into documents: the lines of JSON Lines, or the items of a long array."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from streamer.errors import BadObservation
from streamer.formats.blocks import Place
from streamer.formats.json_documents import (
    MAX_VALUES,
    Documents,
    first_character,
    is_crowded,
    not_json,
    scan,
    unreadable,
)
from streamer.formats.lines import numbered, undecoded
from streamer.formats.text import MAX_LINE, PIECE, too_long

_JSON_START = re.compile(r"\s*(\{|\[\s*([{\[\]]|\Z))")
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"[^"]', re.MULTILINE)
_NEXT_CELL = re.compile(r" *([\t;|]|,(?!\s*\Z))")
_OPENS = re.compile(r"\s*(\{[ \t]*\n|\[)")
_SPACE = re.compile(r"\s*")
_ITEMS = 5_000


def is_json(head: str) -> bool:
    """Whether a file that starts so is JSON, even if its first line is cut or is a comment."""
    if _JSON_START.match(head):
        return True
    found = _OBJECT_LINE.search(head)
    return found is not None and not _starts_a_row(head, found.start())


def _starts_a_row(head: str, start: int) -> bool:
    """Whether the object there is a table's first cell: a separator follows that is used above."""
    above, line = head[:start], head[start:].partition("\n")[0].lstrip()
    if above.rstrip().endswith(("}", "},")):  # the end of a record that was cut
        return False
    try:
        after = _NEXT_CELL.match(line, scan(line)[1]) if not is_crowded(line) else None
    except (ValueError, RecursionError):
        return "\t" in line and "\t" in above
    return after is not None and after[1] in above


def documents(
    head: str, pieces: Iterable[str], describe: Callable[[Place], str]
) -> Iterator[Documents]:
    """`head` is the first of the text, and not blank. `describe` names a place in it."""
    whole = chain([head], pieces)
    return _values(whole, describe) if _spans_lines(head) else _lines(whole, describe)


def _spans_lines(head: str) -> bool:
    """Whether the first value goes on past its line, or is an array longer than any line."""
    if not _JSON_START.match(head):
        return False
    text = head.lstrip()
    line = text.partition("\n")[0].rstrip()
    if _OPENS.match(head):
        return not line.endswith("]") or len(line) > MAX_LINE
    if len(line) == len(text.rstrip()) or is_crowded(line):
        return False
    try:
        return scan(text)[1] > len(line)
    except json.JSONDecodeError as error:
        return error.pos == len(text) and len(head) >= PIECE  # sound as far as it has been read
    except RecursionError:
        return False


def _lines(pieces: Iterable[str], describe: Callable[[Place], str]) -> Iterator[Documents]:
    for first, lines, faults in numbered(pieces):
        places: Sequence[int] = range(first, first + len(lines))
        if not all(map(str.strip, lines)):
            places = [place for place in places if lines[place - first].strip()]
            lines = [lines[place - first] for place in places]
        start = 0
        # An array with too many items to decode at once is read an item at a time.
        has_long = max(map(len, lines), default=0) > MAX_VALUES
        long = [at for at, line in enumerate(lines) if _is_long_array(line)] if has_long else []
        for stop in [*long, len(lines)]:
            for at in range(start, max(stop, start + 1), _ITEMS):
                end = min(at + _ITEMS, stop)
                before = [f for f in faults if end == len(lines) or f.order[0] < places[end]]
                faults = faults[len(before) :]
                yield Documents(lines[at:end], places[at:end], before)
            if stop < len(lines):
                yield from _values([lines[stop]], describe, places[stop])
            start = stop + 1


def _is_long_array(line: str) -> bool:
    return is_crowded(line) and first_character(line) == "["


def _values(
    pieces: Iterable[str], describe: Callable[[Place], str], line: int = 1
) -> Iterator[Documents]:
    """Values that may span lines. Past a fault of syntax nothing is certain, so it ends them."""
    text, item = "", 0
    expecting = "value"  # at the top; in an array: "first", "item" or "comma"

    def fail(error: BadObservation, offset: int) -> BadObservation:
        return error.at(describe(line + text.count("\n", at, offset)))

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
                    end = scan(text, at)[1]
                except RecursionError as error:
                    raise fail(unreadable("", error), at) from None
                except json.JSONDecodeError as error:
                    if len(text) - at > MAX_LINE:
                        raise fail(too_long(), at) from None
                    if piece and text.find("\n", error.pos) < 0:
                        break  # the rest of it has yet to be read
                    raise fail(not_json(text, error.pos), error.pos) from None
                if wrong := undecoded(text[at:end]):
                    raise fail(wrong, at)
                texts.append(text[at:end])
                item += 1
                places.append(line if expecting == "value" else (line, item))
                line += text.count("\n", at, end)
                at, expecting = end, "value" if expecting == "value" else "comma"
                if len(texts) == _ITEMS:
                    yield Documents(texts, places, [])
                    texts, places = [], []
        text, at = text[at:], 0
        yield Documents(texts, places, [])
    if expecting != "value":
        raise fail(BadObservation("the array has no closing ]; the file is cut short"), 0)
