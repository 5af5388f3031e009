"""CSV and its kin. The header is the first row that has the mapping's fields."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import chain, islice, repeat
from operator import iadd
from typing import TYPE_CHECKING, NamedTuple

from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.blocks import Block, describe
from streamer.formats.file_format import Wanted
from streamer.formats.lines import Lines
from streamer.formats.picking import Picker, has_field
from streamer.formats.tables import BOM, Table, TableRows
from streamer.formats.text import MAX_LINE
from streamer.formats.totals import Judge, with_totals

if TYPE_CHECKING:
    import _csv

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 100

_LABEL_COLUMNS = 2  # where a total's label is looked for, besides the mapping's columns
_ROWS = 5_000
_STRIDE = 256  # rows whose cells stay in the processor's cache while they are split
_LIVE_OPEN_LINES = 100  # how long a stray quote may hold up a pipe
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
    unit: str = "line"
    """What its number counts."""


def parse_separator(given: str) -> str:
    separator = _NAMED_SEPARATORS.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise BadRequest(f"a separator is one character, tab or space, not {quoted(given)}")
    return separator


def likeliest_header(lines: Sequence[str], fields: Sequence[str], separators: str) -> Header | None:
    """The first row with all of the fields or, failing that, the one that comes nearest."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))

    def readings(i: int) -> Iterator[Header]:
        for separator in separators:
            reader = _reader(_with_ends(lines[i : i + 20]), separator)
            with suppress(csv.Error):
                names = next(reader)
                found = _found(fields, names)
                yield Header(i + 1, i + reader.line_num, lines[i], separator, names, found)

    return _likeliest(map(readings, range(min(len(lines), MAX_TITLE_LINES + 1))), len(fields))


def table_blocks(
    groups: Iterable[Lines], header: Header, wanted: Wanted, name: str, live: bool
) -> Iterator[Block]:
    """The rows below the header."""
    hint = "; give --separator if this is several" if len(header.names) == 1 else ""
    if not "".join(header.names).isprintable():
        hint = "; unless the file is UTF-8, give --encoding"
    picker = _picker(wanted.fields, header, name, hint)
    return _blocks(partial(_split, groups, header, live), header, picker, wanted, live)


def row_blocks(rows: Iterable[Sequence[str]], wanted: Wanted, name: str) -> Iterator[Block]:
    """The table in rows that are already split into text cells, such as a sheet's.

    Give every row from the first, the empty ones too, so that messages number them rightly. An
    empty cell is "", and those at a row's end may be left off. Cells past the header's are ignored.
    Titles, empty rows, totals and second tables are judged as in CSV. `name` is for messages.
    Raises BadRequest if no row has all of the fields.
    """
    rest, fields = iter(rows), wanted.fields
    top = [list(row) for row in islice(rest, MAX_TITLE_LINES + 1)]
    each = (
        [Header(n, n, "", ",", row, _found(fields, row), "row")] for n, row in enumerate(top, 1)
    )
    if (header := _likeliest(each, len(fields))) is None:
        raise BadRequest(f"{name} has no header: a row must name the columns")
    below = enumerate(chain(top[header.line :], rest), header.line + 1)

    def parts(table: Table) -> Iterator[TableRows]:
        padding = [""] * table.width
        while some := list(islice(below, _ROWS)):
            for place, row in some:
                table.add([*row, *padding][: table.width], place)
            yield table.part()

    yield from _blocks(parts, header, _picker(fields, header, name), wanted, live=False)


def _found(fields: Sequence[str], names: list[str]) -> int:
    return sum(has_field(field, names) for field in fields)


def _likeliest(rows: Iterable[Iterable[Header]], wanted: int) -> Header | None:
    """Each row may be read in several ways."""
    best, best_score = None, (0, 0)
    for readings in rows:
        for header in readings:
            score = header.found, sum(any(map(str.isalpha, name)) for name in header.names)
            if score > best_score:
                best, best_score = header, score
        if best and best.found == wanted:
            break
    return best


def _picker(fields: Sequence[str], header: Header, name: str, hint: str = "") -> Picker:
    try:
        return Picker(fields, header.names)
    except BadRequest as error:
        raise BadRequest(f"{describe(header.line, name, header.unit)}: {error}{hint}") from None


def _blocks(
    parts: Callable[[Table], Iterator[TableRows]],
    header: Header,
    picker: Picker,
    wanted: Wanted,
    live: bool,
) -> Iterator[Block]:
    kept = sorted({*range(len(header.names))[:_LABEL_COLUMNS], *picker.wanted})
    table = Table(header.names, kept, header.separator, header.unit, live)
    counts = Picker([field for field in wanted.fields if field in wanted.counts], header.names)
    judge = Judge(kept, picker.wanted, counts.wanted)
    for part, totals in with_totals(parts(table), judge, live):
        columns = [part.columns[kept.index(index)] for index in picker.wanted]
        block = picker.block(columns, part.places, part.faults, is_text=True)
        block.doubts.update(totals)
        yield block


def _split(
    groups: Iterable[Lines], header: Header, live: bool, table: Table
) -> Iterator[TableRows]:
    start = header.last_line + 1
    unfinished: list[str] = []
    for group in chain(groups, [None]):
        first, lines, faults = group or Lines(start, [], [])
        is_end = group is None or (live and len(unfinished) > _LIVE_OPEN_LINES)
        lines, unfinished = unfinished + lines[max(start - first, 0) :], []
        for at in range(0, len(lines), _STRIDE):
            some = lines[at : at + _STRIDE]
            if not table.is_steady or (cells := _all_at_once(some, header)) is None:
                unfinished = _one_by_one(lines[at:], start + at, header.separator, table, is_end)
                break
            table.extend(cells, range(start + at, start + at + len(some)))
        part = table.part()
        yield part._replace(faults=faults + part.faults)
        start += len(lines) - len(unfinished)


def _all_at_once(lines: list[str], header: Header) -> list[str] | None:
    """The common case, with no Python call for each row: every line is one full row. Else None."""
    separator, width = header.separator, len(header.names)
    has_empty = not all(map(str.strip, lines, repeat(separator + ' \t\xa0"')))
    if has_empty or header.text in lines or BOM + header.text in lines:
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
    return reduce(iadd, rows, []) if is_full and header.names not in rows else None


def _one_by_one(
    lines: list[str], start: int, separator: str, table: Table, is_end: bool
) -> list[str]:
    """Give the table each row. Returns the lines of a last one whose quotes are still open."""
    at, ran_out = 0, False

    def rest() -> Iterator[str]:
        nonlocal at, ran_out
        ran_out = False
        while at < len(lines):
            at += 1
            yield lines[at - 1] + "\n"
        ran_out = True  # which the reader sees only if it wants more of a row

    def is_whole(line: str) -> bool:
        """Many programs write tabs and never quote, so a value may start with a quote mark."""
        return separator == "\t" and line.count("\t") == table.width - 1

    reader = _reader(rest(), separator)
    while (begin := at) < len(lines):
        try:
            row = next(reader)
        except csv.Error:
            is_too_long = sum(map(len, lines[begin:at])) + at - begin > MAX_LINE
            if ran_out and not is_end and not is_too_long:
                return lines[begin:]
            if is_whole(lines[begin]):
                table.add(lines[begin].split(separator), start + begin)
            else:
                table.refuse(start + begin, _misquoted(is_open=ran_out or is_too_long))
            at = begin + 1
            reader = _reader(rest(), separator)
            continue
        is_odd = at > begin + 1 or len(row) != table.width
        if is_odd and is_whole(lines[begin]) and is_whole(lines[at - 1]):
            row, at = lines[begin].split(separator), begin + 1
        table.add(row, start + begin)
    return []


def _misquoted(is_open: bool) -> BadObservation:
    cause = "a quote is never closed" if is_open else "text follows a closing quote"
    return BadObservation(f'{cause}; in a value, write " as ""')


def _with_ends(lines: Iterable[str]) -> Iterator[str]:
    return (line + "\n" for line in lines)


def _reader(lines: Iterable[str], separator: str) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
