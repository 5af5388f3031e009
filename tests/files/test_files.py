"""Files as people save them give the clean file's counts, or a message that names the cause."""

import csv
import gzip
import io
import json
import random
import zipfile
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from streamer import BadObservation, BadRequest, StreamerError
from streamer.core.mappings import FieldMapping
from streamer.files.inputs import open_file
from streamer.formats.text import MAX_LINE
from tests.support.feeding import counts

CLEAN = "city,delay,note\nKöln,20.5,a\nKöln,3,b\nNA,15,c\nNA,NA,d\n"
RECORDS = [
    {"city": "Köln", "delay": 20.5, "note": "]},"},
    {"city": "Köln", "delay": 3},
    {"city": "NA", "delay": "15"},
    {"city": "NA"},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
MAPPING = {"model": "m", "key": "city", "success": "delay >= 15"}
COUNTS = {"Köln": {"success": 1, "failure": 1}, "NA": {"success": 1}}


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "an accent as a mac stores it": CLEAN.replace("ö", "o\u0308", 1),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "european": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + row.replace(",", '", "') + '"\n' for row in CLEAN.splitlines()),
    "header's case": CLEAN.replace("city,delay", " City ,DELAY"),
    "titles": 'Delays; by city\n"as of, today\n\ncity,all\n' + CLEAN,
    "empty rows": CLEAN.replace("b\n", "b\n\n  \n,,\n") + ",,\n\n",
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "a separator after each row": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "two files joined": CLEAN.replace("b\n", "b\n\ufeffcity,delay,note\n"),
    "lines in a value": CLEAN.replace(",b", ',"one\nKöln,99,two ""2"""'),
    **{
        f"json in the first column, before {name}": f"raw{separator}city{separator}delay\n"
        + "".join(
            f"{cell}{separator}{row.rpartition(',')[0].replace(',', separator)}\n"
            for row in CLEAN.splitlines()[1:]
        )
        for name, separator, cell in [
            ("a tab", "\t", '{"city": "x", "delay": [1, 2]}'),
            ("a tab, cut short", "\t", '{"city": "x", "del'),
            ("a bar", "|", '{"city": "x", "delay": 1}'),
            ("a comma", ",", '{"city": "x"}'),
            ("a comma, in quotes", ",", '"{""city"": ""x"", ""delay"": 1}"'),
        ]
    },
    "a long value": CLEAN.replace(",b", "," + "b" * 200_000),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip from a mac": zipped(
        {"d/": "", "d/a.csv": CLEAN, "__MACOSX/d/._a.csv": "x", ".DS_Store": ""}
    ),
    "json lines": "\ufeff\n" + LINES.replace("\n", "\r\n \n"),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "an array a line": f"{json.dumps(RECORDS[:2])}\n{json.dumps(RECORDS[2:])}\n",
}


@pytest.mark.parametrize("piece", [7, 1 << 18])
@pytest.mark.parametrize("name", SAME)
def test_the_clean_files_result(beliefs, file, monkeypatch, name, piece):
    monkeypatch.setattr("streamer.formats.text.PIECE", piece)
    fed = beliefs.feed(file(SAME[name], "data"), **MAPPING)
    assert counts(beliefs) == COUNTS
    assert (fed.counted, fed.skipped, fed.bad) == (3, {'"delay" is missing': 1}, 0)


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (CLEAN.encode("cp1252"), "line 2: .*--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        (CLEAN.replace(",", " "), "--separator", {"separator": "space"}),
        (CLEAN.replace("20.5", '"1,205"'), "line 2: .*--decimal", {"decimal": "."}),
        (CLEAN.replace(",", ";").replace("20.5", "1.205"), "--decimal", {"decimal": ","}),
        (CLEAN + "Total,38.5,\n", "line 6: .*sum.*--skip-bad", {"skip_bad": True}),
    ],
    ids=range(7),
)
def test_the_message_names_the_flag_that_settles_it(beliefs, file, content, cause, option):
    with pytest.raises(StreamerError, match=cause):
        beliefs.feed(file(content), **MAPPING)
    beliefs.feed(file(content), **MAPPING, **option)
    assert counts(beliefs) == COUNTS


REFUSED = {
    "is empty": "\n \n",
    'line 3: no column "city"; did you mean "citty"': "Title\n\n" + CLEAN.replace("city", "citty"),
    'columns 1 and 3 are both "city"': CLEAN.replace("note", "city"),
    'line 3: "delay" is "soon", which is not a number': CLEAN.replace(",3,", ",soon,"),
    'line 7: "delay" is "x"': CLEAN.replace(",a", ',"a\na"') + "a,x,y\n",
    "line 2: the header has 3 columns and this row has 4": CLEAN.replace(".", ","),
    "line 6: the header has 3 columns and this row has 2": CLEAN + "NA,1",
    "line 3: a quote is never closed": CLEAN.replace(",b", ',"b'),
    "line 3: text follows a closing quote": CLEAN.replace(",b", ',"b').replace("NA,d", 'NA,"d"'),
    "cannot read .*ended before": gzip.compress(CLEAN.encode())[:-9],
    "cannot read .*zip": zipped({"a.csv": CLEAN})[:-30],
    "holds 2 files": zipped({"a.csv": CLEAN, "b.csv": CLEAN}),
    "save the sheet as CSV": zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}),
    "line 5: not JSON: it is cut short": LINES + '{"city": "x"',
    'no record has the field "city"; did you mean "cty"': LINES.replace("city", "cty"),
    "line 1: not JSON, from": LINES.replace("20.5", "nan"),
    "cut short": json.dumps(RECORDS, indent=1)[:-1],
    "line 4: not JSON": json.dumps(RECORDS, indent=1).replace("20.5", "oops"),
    'line 7, item 2: "delay" is "x"': json.dumps([RECORDS[0], {"city": 1, "delay": "x"}], indent=1),
    "line 1, item 5: expected a record": json.dumps([*RECORDS, 7]),
    "nested too deeply": "[\n" + "[" * 100_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_counts_nothing(beliefs, file, cause):
    with pytest.raises(StreamerError, match=cause):
        beliefs.feed(file(REFUSED[cause]), **MAPPING)
    assert beliefs.models() == []


@pytest.mark.parametrize("text", [CLEAN, LINES])
def test_a_line_past_the_limit_is_one_bad_row(beliefs, file, text):
    first, rest = text.split("\n", 1)
    path = file(f"{first}\n{'x' * (2 * MAX_LINE + 500_000)}\n{rest}")
    with pytest.raises(BadObservation, match=r"line 2: .*16 MiB"):
        beliefs.feed(path, **MAPPING)
    assert beliefs.feed(path, **MAPPING, skip_bad=True).bad == 1
    assert counts(beliefs) == COUNTS


@pytest.mark.parametrize("first", ['y": "x", "delay": 1}', "# made by a, b; c | d", "Starting"])
def test_json_lines_may_start_with_another_line(beliefs, file, first):
    assert beliefs.feed(file(f"{first}\n{LINES}"), **MAPPING, skip_bad=True).bad == 1
    assert counts(beliefs) == COUNTS


def test_totals_and_a_second_table_are_refused_or_left_out(beliefs, file):
    path = file(
        "Ad,Type,Clicks,Views\nSpring,Video,2,10\nTotal: Account,,2,10\nTotal: Video,Video,2,10\n"
        "\nPage,Kind,Likes,Visits\nHome,Video,7,70\n"
    )
    mapping = {"model": "m", "key": "Type", "successes": "Clicks", "trials": "Views"}
    with pytest.raises(BadObservation, match='line 4: this row, "Total: Video"'):
        beliefs.feed(path, **mapping)
    assert beliefs.feed(path, **mapping, skip_bad=True).bad == 3
    assert counts(beliefs) == {"Video": {"success": 2, "failure": 8}}


def test_an_array_on_one_line_may_be_longer_than_any_line(beliefs, file):
    record = json.dumps({"city": "a", "delay": 1, "note": "x" * 10_000})
    beliefs.feed(file(f"[{','.join([record] * 2_000)}]"), **MAPPING)
    assert counts(beliefs) == {"a": {"failure": 2_000}}


def test_a_table_needs_a_mapping_and_a_mapping_needs_a_model(beliefs, file):
    with pytest.raises(BadRequest, match="for a table, say what to count"):
        beliefs.feed(file(CLEAN))
    with pytest.raises(BadRequest, match="--model"):
        beliefs.feed(file(CLEAN), success="late")
    with pytest.raises(StreamerError, match=r"cannot read nowhere\.csv: No such file"):
        beliefs.feed("nowhere.csv")


def test_observations_in_the_wire_format(beliefs, file):
    good = '{"model": "m", "success": 1}\n\n[{"model": "m", "successes": 1, "trials": 3}]\n'
    path = file(good + '[{"model": "m", "success": 0}, {"model": "m", "success": "maybe"}]\n{\n')
    with pytest.raises(BadObservation, match=r'line 4, item 2: .*"maybe"'):
        beliefs.feed(path)
    fed = beliefs.feed(path, skip_bad=True)
    assert (fed.counted, fed.bad) == (3, 2)
    assert counts(beliefs) == {"default": {"success": 2, "failure": 3}}


@pytest.mark.filterwarnings("ignore:invalid .*escape sequence")
def test_damage_anywhere_gives_counts_or_an_error_of_ours(beliefs, file):
    rng, outcomes = random.Random(0), Counter()
    samples = [SAME[name] for name in ("quoted", "json lines", "indented array", "zip from a mac")]
    splinters = [*(bytes([b]) for b in b'",\n[]{}\0\xff'), b"", rb"\ud800", b"9" * 5_000]
    for sample in samples * 300:
        data = bytearray(sample if isinstance(sample, bytes) else sample.encode())
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choice(splinters)
        encoding = rng.choice([None, None, None, "utf-16", "unicode_escape"])
        try:
            beliefs.feed(file(bytes(data)), **MAPPING, encoding=encoding, dry_run=True)
            outcomes["read"] += 1
        except StreamerError as error:
            outcomes["refused"] += str(error).isprintable()
    assert outcomes.total() == 1_200
    assert min(outcomes.values()) > 100


CELLS = st.text('ab,;\t|"\n é', min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=12), st.sampled_from(",;\t|"), st.integers(1, 40))
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator, piece):
    # With tabs, lines that are whole rows by themselves are taken as such.
    assume(separator != "\t" or not any("\n" in a + b and "\t" in a + b for a, b in rows))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out, delimiter=separator).writerows([("k", "c"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamer.formats.text.PIECE", piece)
        with open_file(path, "m", FieldMapping(key=("k",), category="c")) as source:
            events = [each for chunk in source.chunks for each in chunk.events]
    read = [cell for each in events for cell in zip(each.keys, each.outcomes.tolist(), strict=True)]
    assert Counter(read) == Counter(rows)
