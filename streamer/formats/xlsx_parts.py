"""A workbook made ready for calamine, which holds a sheet in memory and reads errors as empty.

The copy that calamine is given is within our limits, and has text where a cell holds an error or
a formula with no value.
"""

import re
import zipfile
from collections import Counter
from typing import IO

from streamer.errors import BadObservation

MAX_BYTES = 1 << 30
MAX_RATIO = 100
MAX_CELLS = 30_000_000
"""In the rectangle around a sheet's values. Calamine gives each 32 bytes."""

NO_VALUE = "#FORMULA WITH NO SAVED VALUE!"

_ANY_RATIO = 32 << 20
_ERROR = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=["'])e(?=["'])""")
_FORMULA = re.compile(
    rb"<(?P<x>\w+:|)c(?P<given>\s[^<>]*+|)(?<!/)>\s*+"
    rb"<(?P=x)f\b[^<>]*+(?:(?<=/)>|>[^<]*+</(?P=x)f>)\s*+"
    rb"(?:<(?P=x)v\s*+/>|<(?P=x)v>(?P<value>0?)</(?P=x)v>)?\s*+</(?P=x)c>"
)
_PLACE = re.compile(rb"""\sr=["']\w+["']""")
_IS_TEXT = re.compile(rb"""\st=["']str["']""")
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_FAR_CELL = re.compile(rb""" r=["'](?:[A-Z]{2}|[A-Z]\d{8})""")
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>""")
_SHARED_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si\s*/>")
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*+>\s*+<(?:\w+:)?v>(\d{1,10})<""")


def copy_for_calamine(archive: zipfile.ZipFile, packed_size: int, copy: IO[bytes]) -> None:
    """Raises BadObservation past a limit. Pictures and the like are left out."""
    parts = [m for m in archive.infolist() if m.filename.lower().endswith((".xml", ".rels"))]
    size = sum(part.file_size for part in parts)
    if size > min(MAX_BYTES, max(_ANY_RATIO, MAX_RATIO * packed_size)):
        raise _past_limit(
            f"it unpacks to {size:,} bytes, and the limit is 1 GiB or {MAX_RATIO} times its size"
        )

    def read(part: zipfile.ZipInfo) -> bytes:
        with archive.open(part) as member:
            return member.read(part.file_size)  # and no more, if that is a lie

    def named(ending: str) -> bytes:
        return b"".join(read(part) for part in parts if part.filename.lower().endswith(ending))

    shared = list(map(len, _SHARED_END.split(named("sharedstrings.xml"))))
    zeros_are_values = not _NOT_CALCULATED.search(named("workbook.xml"))
    with zipfile.ZipFile(copy, "w") as written:
        for part in {part.filename: part for part in parts}.values():
            xml = read(part)
            if b"sheetData" in xml:
                _check_extent(xml)
                _check_text(xml, shared)
                xml = _spelled_out(xml, zeros_are_values)
            written.writestr(part.filename, xml)


def _spelled_out(sheet: bytes, zeros_are_values: bool) -> bytes:
    """A program that cannot calculate gives a formula no value, or 0 and asks for a calculation."""

    def formula(cell: re.Match[bytes]) -> bytes:
        if zeros_are_values if cell["value"] else _IS_TEXT.search(cell["given"]):
            return cell[0]
        x, place = cell["x"], b"".join(_PLACE.findall(cell["given"]))
        return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (x, place, x, NO_VALUE.encode(), x, x)

    if b'"e"' in sheet or b"'e'" in sheet:
        sheet = _ERROR.sub(rb"\1str", sheet)
    has_formulas = any(mark in sheet for mark in (b"<f>", b"<f ", b":f>", b":f "))
    return _FORMULA.sub(formula, sheet) if has_formulas else sheet


def _check_extent(sheet: bytes) -> None:
    if not _FAR_CELL.search(sheet):
        return
    height, letters = 0, set[bytes]()
    for start in range(0, len(sheet), 1 << 20):  # so that few cells are held at once
        if cells := _FILLED_CELL.findall(sheet, start, start + (1 << 20) + 200):
            columns, rows = zip(*cells, strict=True)
            height = max(height, *map(int, set(rows)))
            letters.update(columns)
    last = max(letters, key=lambda name: (len(name), name), default=b"")
    width = sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(last)))
    if width * height > MAX_CELLS:
        raise _past_limit(
            f"a sheet reaches column {last.decode()} and row {height:,}, "
            f"and the limit is {MAX_CELLS:,} cells"
        )


def _check_text(sheet: bytes, shared: list[int]) -> None:
    """A text is stored once, but calamine copies it for each cell that has it."""
    if max(shared) * sheet.count(b"v>") // 2 > MAX_BYTES:
        uses = Counter(map(int, _SHARED_USE.findall(sheet)))
        if sum(shared[at] * n for at, n in uses.items() if at < len(shared)) > MAX_BYTES:
            raise _past_limit("a sheet holds more than 1 GiB of text, the limit")


def _past_limit(problem: str) -> BadObservation:
    return BadObservation(f"{problem}; save the sheet as CSV", "limit")
