"""CSV and its kin. The header is the first row that has the mapping's fields."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, repeat
from operator import iadd
from typing import TYPE_CHECKING, NamedTuple

from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.blocks import Block, Fault, describe
from streamer.formats.fields import folded
from streamer.formats.lines import Lines
from streamer.formats.picking import Picker, has_field
from streamer.formats.text import MAX_LINE

if TYPE_CHECKING:
    import _csv

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 100

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "合計"}
_STRIDE = 256  # rows whose cells stay in the processor's cache while they are split
_LIVE_OPEN_LINES = 100  # how long a stray quote may hold up a pipe
_BOM = "\ufeff"
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Header(NamedTuple):
    line: int
    last_line: int
    text: str
    """Of its first line. Files that were joined repeat it."""
    separator: str
    names: list[str]
    found: int
    """How many of the fields it has."""


def parse_separator(given: str) -> str:
    separator = _NAMED_SEPARATORS.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise BadRequest(f"a separator is one character, tab or space, not {quoted(given)}")
    return separator


def likeliest_header(lines: Sequence[str], fields: Sequence[str], separators: str) -> Header | None:
    """The first row with all of the fields or, failing that, the one that comes nearest."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    best, best_score = None, (0, 0)
    for i in range(min(len(lines), MAX_TITLE_LINES + 1)):
        for separator in separators:
            reader = _reader(_with_ends(lines[i : i + 20]), separator)
            try:
                names = next(reader)
            except csv.Error:
                continue
            found = sum(has_field(field, names) for field in fields)
            score = found, sum(any(map(str.isalpha, name)) for name in names)
            if score > best_score:
                best = Header(i + 1, i + reader.line_num, lines[i], separator, names, found)
                best_score = score
        if best and best.found == len(fields):
            break
    return best


def table_blocks(
    groups: Iterable[Lines], header: Header, fields: Sequence[str], name: str, live: bool
) -> Iterator[Block]:
    """The rows below the header."""
    try:
        picker = Picker(fields, header.names)
    except BadRequest as error:
        hint = "; give --separator if this is several" if len(header.names) == 1 else ""
        if not "".join(header.names).isprintable():
            hint = "; unless the file is UTF-8, give --encoding"
        raise BadRequest(f"{describe(header.line, name)}: {error}{hint}") from None

    # A file's blocks are held back by one, so that the last row is known to be the last.
    held, label = None, None
    for (first, *named), places, faults in _columns(groups, header, [0, *picker.wanted], live):
        block = picker.block(named, places, faults, is_text=True)
        if live or not (places or faults):
            yield block
            continue
        if held:
            yield held
        held, label = block, _totals_label([first, *named])
    if held:
        if label:
            held.doubts[len(held.places) - 1] = (
                f"this last row, {quoted(label)}, looks like the sum of the others; remove it or "
                "use --skip-bad, and if it is data, move it up"
            )
        yield held


def _totals_label(columns: list[list[str]]) -> str | None:
    """What the last row calls itself, if that is a word for a total which no other row has."""
    for column in columns:
        if column and (label := column[-1]).strip():
            is_total = folded(label).strip(" :") in _TOTALS and column.count(label) == 1
            return label if is_total else None
    return None


def _columns(
    groups: Iterable[Lines], header: Header, wanted: list[int], live: bool
) -> Iterator[tuple[list[list[str]], Sequence[int], list[Fault]]]:
    """These columns of the rows that are as wide as the header, and the line each starts on."""
    start, width = header.last_line + 1, len(header.names)
    unfinished: list[str] = []

    def take(columns: list[list[str]], cells: list[str]) -> None:
        for column, index in zip(columns, wanted, strict=True):
            column += cells[index::width]

    for group in chain(groups, [None]):
        first, lines, faults = group or Lines(start, [], [])
        is_end = group is None or (live and len(unfinished) > _LIVE_OPEN_LINES)
        lines, unfinished = unfinished + lines[max(start - first, 0) :], []
        columns: list[list[str]] = [[] for _ in wanted]
        places: list[int] = []
        for at in range(0, len(lines), _STRIDE):
            some = lines[at : at + _STRIDE]
            if (cells := _all_at_once(some, header)) is None:
                cells, found, unfinished = _one_by_one(
                    lines[at:], start + at, header, faults, is_end
                )
                take(columns, cells)
                places += found
                break
            take(columns, cells)
            places += range(start + at, start + at + len(some))
        yield columns, places, faults
        start += len(lines) - len(unfinished)


def _all_at_once(lines: list[str], header: Header) -> list[str] | None:
    """The common case, with no Python call for each row: every line is one full row. Else None."""
    separator, width = header.separator, len(header.names)
    if any(map(lines.__contains__, (separator * (width - 1), header.text, _BOM + header.text))):
        return None
    text = separator.join(lines)
    if '"' not in text and separator != " ":  # faster than the csv module
        is_full = set(map(str.count, lines, repeat(separator))) == {width - 1}
        return text.split(separator) if is_full else None
    try:
        rows = list(_reader(lines, separator))
    except csv.Error:
        return None
    is_full = len(rows) == len(lines) and set(map(len, rows)) == {width}
    return reduce(iadd, rows, []) if is_full else None


def _one_by_one(
    lines: list[str], start: int, header: Header, faults: list[Fault], is_end: bool
) -> tuple[list[str], list[int], list[str]]:
    """The good rows' cells and lines, and the lines of a last row whose quotes are still open."""
    cells: list[str] = []
    places: list[int] = []
    width = len(header.names)
    needed = max(i for i, name in enumerate(header.names) if name.strip()) + 1
    at, ran_out = 0, False

    def rest() -> Iterator[str]:
        nonlocal at, ran_out
        ran_out = False
        while at < len(lines):
            at += 1
            yield lines[at - 1] + "\n"
        ran_out = True  # which the reader sees only if it wants more of a row

    reader = _reader(rest(), header.separator)
    while (begin := at) < len(lines):
        try:
            row = next(reader)
        except csv.Error:
            is_too_long = sum(map(len, lines[begin:at])) + at - begin > MAX_LINE
            if ran_out and not is_end and not is_too_long:
                return cells, places, lines[begin:]
            is_open = ran_out or is_too_long
            cause = "a quote is never closed" if is_open else "text follows a closing quote"
            faults.append(
                Fault(start + begin, BadObservation(f'{cause}; in a value, write " as ""'))
            )
            at = begin + 1
            reader = _reader(rest(), header.separator)
            continue
        is_header = row == header.names or lines[begin] == _BOM + header.text
        if is_header or not "".join(row).strip():
            continue
        if len(row) < needed or "".join(row[width:]).strip():
            faults.append(Fault(start + begin, _ragged(row, header)))
        else:
            cells += row if len(row) == width else (row + [""] * width)[:width]
            places.append(start + begin)
    return cells, places, []


def _ragged(row: list[str], header: Header) -> BadObservation:
    hint = f"; a value that holds {quoted(header.separator)} needs quotes around it"
    return BadObservation(
        f"the header has {len(header.names)} columns and this row has {len(row)}: "
        f"{quoted(header.separator.join(row))}{hint if len(row) > len(header.names) else ''}"
    )


def _with_ends(lines: Iterable[str]) -> Iterator[str]:
    return (line + "\n" for line in lines)


def _reader(lines: Iterable[str], separator: str) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
