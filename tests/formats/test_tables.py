"""Which rows of a table count: the same for text in any batches, and for rows already split."""

import csv
import io
from itertools import permutations

import pytest

from streamer import BadRequest
from streamer.formats import csv_tables
from streamer.formats.file_format import Wanted
from streamer.formats.lines import numbered


def outcome(blocks):
    """The rows that count, and by line what is said of the others."""
    rows, bad = [], {}
    for block in blocks:
        cells = enumerate(zip(*block.columns.values(), strict=True))
        rows += [",".join(row) for at, row in cells if at not in block.doubts]
        bad |= {block.places[at]: why for at, why in block.doubts.items()}
        bad |= {fault.place: str(fault.error) for fault in block.faults}
    return rows, bad


def wanted(fields):
    return Wanted(fields.split(), (), counts=("Clicks", "Views"))


def of_text(text, fields, live=False):
    lines = text.splitlines(keepends=True)
    header = csv_tables.likeliest_header(text.split("\n"), fields.split(), csv_tables.SEPARATORS)
    whole, *others = (
        outcome(csv_tables.table_blocks(numbered(pieces), header, wanted(fields), "t", live))
        for size in (len(lines), 1, 3, 700)
        for pieces in [["".join(lines[at : at + size]) for at in range(0, len(lines), size)]]
    )
    assert others == [whole] * 3
    return whole


def read(text, fields):
    rows, bad = of_text(text, fields)
    split = outcome(csv_tables.row_blocks(csv.reader(io.StringIO(text)), wanted(fields), "t"))
    assert (split[0], split[1].keys()) == (rows, bad.keys())
    return rows, bad


def test_split_rows_may_have_titles_and_be_short_or_long():
    rows = [("Report",), (), ("k", "n", "note"), ("a", "1"), (), ("b", "2", "", "aside"), ("c",)]
    (block,) = csv_tables.row_blocks(rows, wanted("n k"), "book")
    assert block.columns == {"n": ["1", "2", ""], "k": ["a", "b", "c"]}
    assert block.places == [4, 6, 7]
    with pytest.raises(BadRequest, match='book, row 3: no column "notes"; did you mean "note"'):
        list(csv_tables.row_blocks(rows, wanted("k notes"), "book"))
    with pytest.raises(BadRequest, match="book has no header"):
        list(csv_tables.row_blocks([], wanted("k"), "book"))


def test_split_rows_are_never_called_lines():
    rows = [("k", "n"), ("a", "1"), (), ("Page", "Views"), ("Home", "70")]
    _, bad = outcome(csv_tables.row_blocks(rows, wanted("k"), "book"))
    assert bad[4].endswith("the empty row above it")
    assert bad[5].endswith("from row 4")


ADS = "Ad,Type,Clicks,Views\n"
MANY = "a,x,1,2\n" * 2_500
# A line that starts with ! is a total.
TOTALS = [
    "Spring,Video,2,10\n!Total: Account,,2,10\n!Total: Video,Video,2,10",
    "a,Video,2,10\nb,Text,1,5\n!Total: Account,,9,99\n!Total: Video,Video,2,10\nAs of May,,,",
    "!Total,x,3,15\na,x,2,10\nb,x,1,5",
    "!Total,x,2,10\na,x,2,10",
    "!Total: Account,x,9,99\na,x,2,10",
    "a,x,2,10\nb,x,1,5\n!TOTAL:,x,3,15\n\nMade on Monday,,,",
    "a,x,2,10\nb,x,1,5\n!Total,x,4,20\nSome rows are hidden,,,",
    "a,x,2,10\nb,x,1,5\n!Total,x,3,15\nPage,1,,",
    "a,x,2,10\nb,x,1,5\n!Subtotal,x,3,15\nc,y,1,1\n!Subtotal,y,1,1\n!Grand Total,,4,16",
    "N,a,2,10\nN,b,1,5\n!N,Sub-total,3,15\nS,a,1,4\n!S,Sub-total,1,4",
    "N,a,2,10\n!N Total,,2,10\nS,a,1,4\nS,b,1,4\n!S Total,,2,8\n!Total,,4,18",
    "!2020,Total,3,15\n2020,m,2,10\n2020,f,1,5\n!2021,Total,2,8\n2021,m,1,4\n2021,f,1,4",
    '!Summe,x,"1.200",2000\na,x,700,"1.500"\nb,x,500,500',
    "!Total,x,3,0.18\na,x,2,0.2\nb,x,1,0.15",
    "a,x,2,10\n!Gesamtergebnis,,2,10",
    "a,x,2,10\n!,合計,2,10",
    f"!Total,x,2500,5000\n{MANY}b,x,0,0",
    f"{MANY}!Total,x,2500,5000\nPage,1,,",
    # Keys with such names.
    "Total,x,4,10\nShell,x,3,10\nBP,x,5,10",
    "Shell,x,1,10\nBP,x,2,10\nTotal,x,3,10\nEsso,x,4,10",
    "Total,x,50,100\nShell,x,3,10\nBP,x,5,10",
    "Shell,x,1,1\nTotal,x,1,1\nBP,x,0,1\nTotal,x,1,1",
    "Total,x,1,1\nTotal,x,0,1",
    "sum(x),x,9,20\nmax(x),x,1,2",
    "Colgate,x,2,10\nColgate Total,x,3,10\nSummer,x,5,20\nTotal Recall,x,1,9",
    "Cart,x,1,1\nSubtotal,x,1,1\nPay,Total: 3 items,0,1",
    f"Total,x,1,2\n{MANY}Total,x,1,2",
    f"{MANY}Total,x,9,20\n{MANY}b,x,0,0",
]


@pytest.mark.parametrize("body", TOTALS, ids=range(len(TOTALS)))
def test_totals_are_bad_and_keys_with_their_names_are_not(body):
    _, bad = read(ADS + body.replace("!", "") + "\n", "Type Clicks Views")
    assert sorted(bad) == [n for n, line in enumerate(body.split("\n"), 2) if line[:1] == "!"]
    assert all("looks like the sum" in why for why in bad.values())


def test_a_total_is_known_by_its_counts_wherever_they_are():
    for order in permutations(range(4)):
        rows = [
            "Ad Year Clicks Views",
            "a 2024 3 30",
            "b 2024 4 40",
            "Total 2024 7 70",
            "c 2025 1 9",
        ]
        text = "".join(",".join(row.split()[at] for at in order) + "\n" for row in rows)
        assert list(read(text, rows[0])[1]) == [4]


def test_without_counts_the_numbers_after_a_label_are_added_up():
    assert list(read("id,k,ms\n1,a,30\n2,b,40\n9,Total,70\n3,c,5\n", "id k ms")[1]) == [4]
    assert not read("id,k,ms\n1,a,30\n2,b,40\n3,Total,9\n4,c,5\n", "id k ms")[1]
    assert read("word\nsubtotal\nis\n", "word") == (["subtotal", "is"], {})


def test_in_a_pipe_a_total_is_known_by_the_rows_above_it():
    text = ADS + "Total,x,1,5\nb,x,2,5\nc,y,2,5\nTotal: Account,,5,15\nTotal: y,y,2,5\n"
    rows, bad = of_text(text, "Ad Clicks Views", live=True)
    assert (rows, list(bad)) == (["Total,1,5", "b,2,5", "c,2,5"], [5, 6])


def test_only_a_table_of_several_columns_repeats_its_header():
    assert read("word\na\nword\n\nb\n", "word") == (["a", "word", "b"], {})
    assert read("word,\na,\nword,\n", "word") == (["a", "word"], {})
    assert read("word\na\n\ufeffword\nb\n", "word") == (["a", "b"], {})
    assert read('k,n\na,1\n"k","n"\n\nk,n\nb,2\n', "k") == (["a", "b"], {})


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("k,n\nview,90\n\nPage,Views\nHome,70\n", [4, 5]),
        ('k,n\nview,90\n"",""\nPage,Views\nHome,70\n\nShop,1\n', [4, 5, 7]),
        ("k,n\nview,true\n,\n,\nPage,Seen\nHome,true\n", [5, 6]),
        ("k,n\nview,90\n , \nPage,Views\n", [4]),
        ("k,n\nview,90\n\nPage,Views,Users\nHome,70,\n", [4, 5]),
        ("k,n\n\nview,90\n\n\n\nPage,Views\n\nHome,70\n", [7, 9]),
        ("k,state\nview,ok\n\nstate,owner\nok,Ann\n", [4, 5]),
        ("k,n\nview,90\n\nMade by,Ann\n", [4]),
    ],
)
def test_a_second_table_is_bad(text, lines):
    rows, bad = read(text, "k")
    assert (rows, sorted(bad)) == (["view"], lines)
    assert "a second table seems to start here" in bad[lines[0]]


def test_a_second_table_may_have_a_title_and_ends_where_the_header_returns():
    rows, bad = of_text("k,n\na,1\n\n# Pages\nPage,Views\nHome,70\n\nk,n\nb,2\n", "k n")
    assert (rows, sorted(bad)) == (["a,1", "b,2"], [4, 5, 6])
    rows, bad = read("k,n\na,1\n\nPages,\nPage,Views\nHome,70\n", "n")
    assert (rows, sorted(bad)) == (["1", ""], [5, 6])


@pytest.mark.parametrize(
    "text",
    [
        "k,n\na,1\n\nb,2\n\n\nc,NA\n",
        "k,n\na,ok\n\nb,bad\nc,ok\n",
        "k,n\n\na,200\n\nb,timeout\n\nc,200\n",
        "k,n\na,timeout\nb,200\n\nc,timeout\n",
        "k,n,m\na,1,2\n\nb,oops,2\nc,1,2\n",
    ],
)
def test_an_empty_line_alone_ends_no_table(text):
    assert read(text, "k") == (["a", "b", "c"], {})


def test_one_odd_line_does_not_end_a_pipe():
    assert of_text("k,n\na,1\n\nlost,retrying\nb,2\n", "n", live=True)[0] == ["1", "retrying", "2"]


@pytest.mark.parametrize(
    "rows",
    [
        [('"a', "1"), ("b", "0"), ('c"', "1")],
        [("1", '"a'), ("0", "b"), ("1", '5"')],
        [('"Hi" she said', "1"), ('"never closed', "0"), ("b", "1")],
        [('"a', 'b"'), ('"', "1"), ('"', "0")],
    ],
)
def test_between_tabs_a_value_may_start_with_a_quote(rows):
    text = "".join(f"{a}\t{b}\n" for a, b in [("k", "n"), *rows])
    assert of_text(text, "k n") == (list(map(",".join, rows)), {})


def test_between_tabs_a_spreadsheets_quotes_still_hold():
    text = 'k\tn\n"a\nb"\t1\n"5"" disk"\t"x\ny"\n"c\td"\t2\n'
    assert of_text(text, "k n") == (["a\nb,1", '5" disk,x\ny', "c\td,2"], {})
