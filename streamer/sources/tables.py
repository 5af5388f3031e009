"""CSV and its kin. The header is the first row that has the mapping's fields."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from streamer.errors import BadObservation, BadRequest, quoted
from streamer.sources.blocks import Block, Fault, Lines, describe
from streamer.sources.fields import column_of, folded, matches
from streamer.sources.opening import MAX_LINE

if TYPE_CHECKING:
    import _csv

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 100

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "合計"}
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Header(NamedTuple):
    line: int
    last_line: int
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
            found = sum(bool(matches(field, names)) for field in fields)
            score = found, sum(any(map(str.isalpha, name)) for name in names)
            if score > best_score:
                best = Header(i + 1, i + reader.line_num, separator, names, found)
                best_score = score
        if best and best.found == len(fields):
            break
    return best


def table_blocks(
    groups: Iterable[Lines], header: Header, fields: Sequence[str], name: str, live: bool
) -> Iterator[Block]:
    """The rows below the header."""
    try:
        pickers = [itemgetter(column_of(field, header.names)) for field in fields]
    except BadRequest as error:
        hint = "; give --separator if this is several" if len(header.names) == 1 else ""
        raise BadRequest(f"{describe(header.line, name)}: {error}{hint}") from None

    # A file's blocks are held back by one, so that the last row is known to be the last.
    held, last_rows = None, []
    for rows, places, faults in _rows(groups, header):
        block = Block([list(map(pick, rows)) for pick in pickers], places, faults)
        if live or not rows:
            yield block
            continue
        if held:
            yield held
        held, last_rows = block, rows
    if held:
        if label := _totals_label(last_rows):
            held.doubts[len(last_rows) - 1] = (
                f"this last row, {quoted(label)}, looks like the sum of the others; remove it or "
                "use --skip-bad, and if it is data, move it up"
            )
        yield held


def _totals_label(rows: list[list[str]]) -> str | None:
    column, label = next(((i, cell) for i, cell in enumerate(rows[-1]) if cell.strip()), (0, ""))
    is_alone = [row[column] for row in rows].count(label) == 1 < len(rows)
    return label if is_alone and folded(label).strip(" :") in _TOTALS else None


def _rows(
    groups: Iterable[Lines], header: Header
) -> Iterator[tuple[list[list[str]], Sequence[int], list[Fault]]]:
    """Rows as wide as the header, with the line on which each starts."""
    width, start = len(header.names), header.last_line + 1
    noise = [[""] * width, header.names, ["\ufeff" + header.names[0], *header.names[1:]]]
    unfinished: list[str] = []
    for first, lines, faults in groups:
        lines = unfinished + lines[max(start - first, 0) :]
        try:
            rows = list(_reader(lines, header.separator))
        except csv.Error:
            rows = []
        is_regular = len(rows) == len(lines) and set(map(len, rows)) == {width}
        if is_regular and not any(map(rows.__contains__, noise)):
            unfinished = []
            yield rows, range(start, start + len(rows)), faults
        else:
            rows, places, unfinished = _one_by_one(lines, start, header, noise, faults, False)
            yield rows, places, faults
        start += len(lines) - len(unfinished)
    if unfinished:
        faults = []
        rows, places, _ = _one_by_one(unfinished, start, header, noise, faults, True)
        yield rows, places, faults


def _one_by_one(
    lines: list[str],
    start: int,
    header: Header,
    noise: list[list[str]],
    faults: list[Fault],
    is_end: bool,
) -> tuple[list[list[str]], list[int], list[str]]:
    """The good rows, their lines, and the lines of a last row whose quotes are still open."""
    rows: list[list[str]] = []
    places: list[int] = []
    width = len(header.names)
    needed = max(i for i, name in enumerate(header.names) if name.strip()) + 1
    at = 0

    def rest() -> Iterator[str]:
        nonlocal at
        while at < len(lines):
            at += 1
            yield lines[at - 1] + "\n"

    reader = _reader(rest(), header.separator)
    while (begin := at) < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            is_open = "end of data" in str(error)
            if is_open and not is_end and sum(map(len, lines[begin:])) + at - begin <= MAX_LINE:
                return rows, places, lines[begin:]
            cause = "a quote is never closed" if is_open else "text follows a closing quote"
            faults.append((start + begin, BadObservation(f'{cause}; in a value, write " as ""')))
            at = begin + 1
            reader = _reader(rest(), header.separator)
            continue
        if row in noise or not "".join(row).strip():
            continue
        if len(row) < needed or "".join(row[width:]).strip():
            faults.append((start + begin, _ragged(row, header)))
        else:
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
            places.append(start + begin)
    return rows, places, []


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
