"""A sheet gives what the same table gives as CSV."""

import csv
import gzip
import io
import random
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from streamer import BadObservation, BadRequest, StreamerError
from tests.files.test_files import COUNTS, MAPPING, zipped
from tests.support.feeding import counts
from tests.support.reading import column, damaged, survives

HEADER = ["city", "delay", "note"]
ROWS = [HEADER, ["Köln", 20.5, "a"], ["Köln", 3], ["NA", 15, "c"], ["NA", "#N/A", "#REF!"]]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_cells(*cells, shared=None, calculated=True):
    """A workbook whose one column, x, has cells that are spelled in XML."""
    parts = parts_of(workbook(data=[["x"]]))
    rows = "".join(f"<row>{cell}</row>" for cell in cells)
    parts[SHEET] = parts[SHEET].replace(b"</sheetData>", rows.encode() + b"</sheetData>")
    if shared:
        parts["xl/sharedStrings.xml"] = shared
    if calculated:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts)


TABLES = {
    "clean": ROWS,
    "titles": [[], ["Delays by city"], ["as of", date(2024, 6, 24)], [], *ROWS],
    "empty rows": [*ROWS[:2], [], [" "], *ROWS[2:], [], []],
    "a margin": [[None, None, *row] for row in ROWS],
    "typed by hand": [[" City ", "DELAY"], ["Ko\u0308ln ", "20,5"], ["Köln", " 3"], ["NA", "15"]],
    "a total": [*ROWS, ["Total", 38.5]],
    "a repeated header": [*ROWS[:3], HEADER, *ROWS[3:]],
    "a second table": [*ROWS, [], ["Page", "Views"], ["Home", 70]],
    "an error": [*ROWS, ["NA", "#DIV/0!"]],
    "an error as the key": [*ROWS, ["#N/A", 1]],
    "no such column": [["town", "delay"], ["a", 1]],
}


@pytest.mark.parametrize("skip_bad", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_the_result_is_that_of_csv(beliefs, file, name, skip_bad):
    def result(content):
        try:
            return beliefs.feed(file(content), **MAPPING, dry_run=True, skip_bad=skip_bad)
        except StreamerError as error:
            place, _, problem = str(error).partition(": ")
            return place.split()[-1], problem

    width = max(map(len, rows := TABLES[name]))
    csv.writer(text := io.StringIO()).writerows(row + [""] * (width - len(row)) for row in rows)
    assert result(workbook(data=rows)) == result(text.getvalue())


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a.xlsx": data})])
@pytest.mark.parametrize("way", ["file", "pipe"])
def test_however_it_comes(beliefs, request, way, pack):
    beliefs.feed(request.getfixturevalue(way)(pack(workbook(data=ROWS))), **MAPPING)
    assert counts(beliefs) == COUNTS


def test_each_kind_of_cell(beliefs, file):
    cells = {
        "500": 500.0,
        "1": 1,
        "TRUE": True,
        "007": "007",
        "1234567890123456": 1234567890123456,
        "2024-06-24": date(2024, 6, 24),
        "2024-06-24 12:30:00": datetime(2024, 6, 24, 12, 30),
        "12:30:00": time(12, 30),
        "108000": timedelta(hours=30),
        "#DIV/0!": "#DIV/0!",
    }
    path = file(workbook(data=[["x"], *([cell] for cell in cells.values())]))
    assert column(beliefs, path, "x") == dict.fromkeys(cells, 1)


def test_the_decimal_mark_is_only_for_text(beliefs, file):
    path = file(workbook(data=[["x"], [1.234], ["1,234"], ["1.234"]]))
    beliefs.feed(path, "m", success="x < 2", decimal=",")
    assert counts(beliefs) == {"default": {"success": 2, "failure": 1}}


def test_cells_as_spreadsheets_save_them(beliefs, file):
    path = file(
        with_cells(
            "<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>",
            '<c><f t="shared" si="0"/><v>0</v></c>',
            '<c t="str"><f>""</f><v></v></c>',
            '<c s="0" t="e"><f>X()</f><v>#ERROR!</v></c>',
            '<c t="s"><v>0</v></c>',
            shared='<sst uniqueCount="4000000000"><si><t>a t="e"b</t></si></sst>',
        )
    )
    assert column(beliefs, path, "x") == {"0.3": 1, "0": 1, "#ERROR!": 1, 'a t="e"b': 1}


@pytest.mark.parametrize("value", ["", "<v/>", "<v></v>", "<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_a_bad_row(beliefs, file, value):
    path = file(with_cells(f'<c r="A2"><f>1+1</f>{value}</c>', "<c><v>0</v></c>", calculated=False))
    with pytest.raises(BadObservation, match='row 2: "x" is a formula with no saved value'):
        column(beliefs, path, "x")
    assert column(beliefs, path, "x", skip_bad=True) == {"0": 1}


def test_choosing_the_sheet(beliefs, file):
    path = file(workbook(Empty=[], June=ROWS, July=ROWS[:2], Lists=ROWS[::3], hidden=["Lists"]))
    with pytest.raises(BadRequest, match=r'several sheets with data; .*--sheet: "June", "July"$'):
        column(beliefs, path, "city")
    with pytest.raises(BadRequest, match='no sheet "Jule"; did you mean'):
        column(beliefs, path, "city", sheet="Jule")
    with pytest.raises(BadObservation, match='sheet "Empty" is empty'):
        column(beliefs, path, "city", sheet="Empty")
    assert column(beliefs, path, "city", sheet="july") == {"Köln": 1}
    assert column(beliefs, path, "city", sheet="Lists") == {"NA": 1}

    path = file(workbook(Empty=[], Lists=ROWS, July=ROWS[:2], hidden=["Lists"]))
    assert column(beliefs, path, "city") == {"Köln": 1}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_cells(" " * (33 << 20)), "100 times its size"),
        (lambda: with_cells('<c r="CA1000000"><v>1</v></c>'), "column CA and row 1,000,000"),
        (lambda: with_cells('<c r="B40000000"><v>1</v></c>'), "30,000,000 cells"),
        (
            lambda: with_cells(
                *['<c t="s"><v>0</v></c>'] * 2_000,
                shared=f"<sst><si><t>{'x' * 1_000_000}</t></si></sst>",
            ),
            "1 GiB of text",
        ),
        (lambda: workbook(data=ROWS)[:-50], "cannot read"),
        (lambda: workbook(data=[]), "no sheet with data"),
        (lambda: zipped({"mimetype": "", "content.xml": ""}), "not xlsx; save it as xlsx or CSV"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(beliefs, file, make, cause):
    with pytest.raises(StreamerError, match=cause):
        column(beliefs, file(make()), "x")


def test_a_far_cell_that_is_only_formatted_is_no_limit(beliefs, file):
    path = file(with_cells("<c><v>1</v></c>", '<c r="XFD1048576" s="0"/>'))
    assert column(beliefs, path, "x") == {"1": 1}


def test_damage_gives_counts_or_an_error_of_ours(beliefs, file):
    sample, rng = workbook(data=[*ROWS, ["x", 1, date(2024, 6, 24), "=1+1"]]), random.Random(0)
    parts = parts_of(sample)
    del parts["xl/theme/theme1.xml"]
    copies = list(damaged(sample, 50))
    for name in SHEET, "xl/workbook.xml", "xl/styles.xml":
        splinters = [b"<", b'"', b"0", b"9" * rng.randrange(5, 30), b"e999", b"-"]
        copies += [zipped(parts | {name: xml}) for xml in damaged(parts[name], 60, splinters)]
    survives(beliefs, file, copies, key="city", success="delay >= 15")
