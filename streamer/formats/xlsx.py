"""Excel workbooks. A sheet is read as the table that saving it as CSV would give."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamer.errors import BadObservation, BadRequest, quoted
from streamer.formats.blocks import Block
from streamer.formats.csv_tables import row_blocks
from streamer.formats.fields import matches, no_such
from streamer.formats.file_format import FileFormat, Wanted
from streamer.formats.unpacking import DAMAGED, ZIP, ByteInput, cannot_read
from streamer.formats.values import Unusable, as_text
from streamer.formats.xlsx_parts import NO_VALUE, copy_for_calamine

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_NO_VALUE = Unusable("is a formula with no saved value; recalculate the workbook and save it")
_REMEMBERED = 50_000


def _blocks(file: ByteInput, wanted: Wanted) -> Iterator[Block]:
    with _workbook(file) as book:
        if wanted.sheet is None:
            sheet = _only_sheet(book, file.name)
        else:
            sheet = book.get_sheet_by_name(_named(wanted.sheet, book.sheet_names, file.name))
    where = f"{file.name}, sheet {quoted(sheet.name)}"
    if sheet.start is None:
        raise BadObservation(f"{where} is empty")
    for block in row_blocks(_rows(sheet, wanted.decimal or "."), wanted, where):
        block.columns = {
            field: [_NO_VALUE if v == NO_VALUE else v for v in cells]
            if NO_VALUE in cells
            else cells
            for field, cells in block.columns.items()
        }
        yield block


@contextmanager
def _workbook(file: ByteInput) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        archive = zipfile.ZipFile(file.stream)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadRequest(f"{file.name} is a document, but not xlsx; save it as xlsx or CSV")
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "copy.xlsx")).open("wb") as copy:
                copy_for_calamine(archive, file.stream.seek(0, os.SEEK_END), copy)
            with CalamineWorkbook.from_path(path) as book:
                yield book
    except BadRequest:
        raise
    except BadObservation as error:
        raise error.at(file.name) from None
    except (*DAMAGED, CalamineError, RuntimeError, ValueError) as error:
        raise cannot_read(file.name, error, "; open it and save the sheet as CSV") from None


def _only_sheet(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    """The one that shows data. Among several, any choice could leave out rows unnoticed."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    usual = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    shown = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
    filled = (sheet for sheet in map(book.get_sheet_by_name, shown) if sheet.start is not None)
    if (first := next(filled, None)) is None:
        raise BadRequest(f"{name} shows no sheet with data")
    if others := [sheet.name for sheet in filled]:
        listed = ", ".join(map(quoted, [first.name, *others[:19]])) + (", …" if others[19:] else "")
        raise BadRequest(f"{name} has several sheets with data; name one with --sheet: {listed}")
    return first


def _named(sheet: str, names: list[str], name: str) -> str:
    if found := matches(sheet, names):
        return names[found[0]]
    raise BadRequest(f"{name}: {no_such('sheet', sheet, names)}")


def _rows(sheet: "CalamineSheet", decimal: str) -> Iterator[list[str]]:
    @lru_cache(_REMEMBERED, typed=True)
    def text(cell: Any) -> str:
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        if isinstance(cell, float):
            # A spreadsheet shows 15 digits, so that its 0.1 + 0.2 is 0.3.
            return as_text(cell if cell.is_integer() else f"{cell:.15g}").replace(".", decimal)
        return str(cell).upper() if isinstance(cell, bool) else str(cell)

    for row in sheet.iter_rows():
        yield list(map(text, row)) if row.count("") < len(row) else []


FORMAT = FileFormat(
    "a workbook",
    lambda start: start.startswith(ZIP),  # any other archive has been unpacked
    _blocks,
    unit="row",
    separator=",",
)
