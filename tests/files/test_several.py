"""Several files are one input: all of them count, or none."""

import gzip
import os

import pytest
from typer.testing import CliRunner

from streamer import BadObservation, BadRequest, StreamerError
from streamer.cli.main import app
from tests.files.test_files import CLEAN, COUNTS, LINES, MAPPING
from tests.files.test_parquet import TABLE, parquet
from tests.files.test_xlsx import ROWS, workbook
from tests.support.feeding import counts


def times(n):
    return {key: {name: n * count for name, count in row.items()} for key, row in COUNTS.items()}


@pytest.fixture
def five(file):
    european = CLEAN.replace(",", ";").replace(".", ",")
    contents = CLEAN, gzip.compress(LINES.encode()), european, parquet(TABLE), workbook(a=ROWS)
    return [file(content, f"part{n}") for n, content in enumerate(contents, 1)]


def test_each_is_recognised_by_itself(beliefs, five, tmp_path):
    fed = beliefs.feed(five, **MAPPING)
    assert (fed.counted, fed.skipped) == (15, {'"delay" is missing': 5})
    beliefs.feed(tmp_path.glob("part*"), **MAPPING)
    assert counts(beliefs) == times(10)


@pytest.mark.parametrize(
    ("content", "cause", "has_bad_row"),
    [
        (CLEAN + "NA,soon,e\n", 'part3, line 6: "delay" is "soon"', True),
        (workbook(a=[*ROWS, ["NA", "soon"]]), 'part3, row 6: "delay" is "soon"', True),
        (CLEAN.replace("city", "town"), 'part3, line 1: no column "city"', False),
        (gzip.compress(CLEAN.encode())[:-4], "cannot read .*part3", False),
    ],
    ids=range(4),
)
def test_when_the_third_is_bad_none_counts(beliefs, five, file, content, cause, has_bad_row):
    file(content, "part3")
    with pytest.raises(StreamerError, match=cause):
        beliefs.feed(five, **MAPPING)
    assert beliefs.models() == []
    if has_bad_row:
        assert beliefs.feed(five, **MAPPING, skip_bad=True).bad == 1
    else:
        with pytest.raises(StreamerError, match=cause):
            beliefs.feed(five, **MAPPING, skip_bad=True)
    assert counts(beliefs) == (times(5) if has_bad_row else {})


def test_mistaken_paths_are_found_before_any_is_read(beliefs, file, tmp_path):
    bad = file("not, this\n")
    os.link(bad, tmp_path / "link")
    with pytest.raises(BadObservation, match="cannot read nowhere: No such file"):
        beliefs.feed([bad, "nowhere"], **MAPPING)
    with pytest.raises(BadRequest, match="link are one file, which would count twice"):
        beliefs.feed([bad, tmp_path / "link"], **MAPPING)
    with pytest.raises(BadRequest, match="either paths or records"):
        beliefs.feed([bad, {"city": "a"}], **MAPPING)


def test_an_empty_file_is_passed_over_unless_all_are(beliefs, file):
    empty = [file("", "a"), file(gzip.compress(b""), "b")]
    with pytest.raises(BadObservation, match="all 2 files are empty"):
        beliefs.feed(empty, **MAPPING)
    beliefs.feed([*empty, file(CLEAN)], **MAPPING)
    assert counts(beliefs) == COUNTS


def test_a_pipe_among_them_is_part_of_the_whole(beliefs, file, pipe):
    with pytest.raises(BadObservation, match="line 6"):
        beliefs.feed([file(CLEAN), pipe(CLEAN.encode(), b"NA,soon,e\n")], **MAPPING)
    beliefs.feed([pipe(CLEAN.encode()), pipe(LINES.encode())], **MAPPING)
    assert counts(beliefs) == times(2)


def test_a_refused_pipes_reader_takes_nothing_from_the_next_input(beliefs, pipe):
    for _ in range(30):
        with pytest.raises(BadObservation):
            beliefs.feed([pipe(CLEAN.encode()), pipe(CLEAN.encode(), b"NA,soon,e\n")], **MAPPING)
        beliefs.feed([pipe(CLEAN.encode()), pipe(LINES.encode())], **MAPPING)
    assert counts(beliefs) == times(60)


def test_observations_but_no_export(beliefs, file, tmp_path):
    paths = [file('{"model": "m", "success": 1}', name) for name in "ab"]
    beliefs.feed(paths)
    beliefs.export(tmp_path / "export")
    with pytest.raises(BadRequest, match="is an export; feed it by itself"):
        beliefs.feed([*paths, tmp_path / "export"])
    assert counts(beliefs) == {"default": {"success": 2}}


def test_the_command(beliefs, five, file):
    file(workbook(notes=[["none"]], a=ROWS), "part5")
    flags = ["--model", "m", "--key", "city", "--success", "delay >= 15", "--sheet", "a"]
    words = ["feed", *map(str, five), *flags, "--store", str(beliefs.settings.store)]
    assert "Counted 15 rows." in CliRunner().invoke(app, words, catch_exceptions=False).stderr
    assert counts(beliefs) == times(5)
