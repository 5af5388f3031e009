"""JUnit XML, as the programs that write it mean it."""

import os
import subprocess
import sys

import pytest

from streamer import BadObservation, BadRequest
from tests.support.feeding import counts
from tests.support.reading import REPORTS, column, damaged, survives

SHOP = """
import collections, pytest
runs = collections.Counter()
def passes_on(attempt, name):
    runs[name] += 1
    assert runs[name] >= attempt
@pytest.fixture
def bad_teardown():
    yield
    raise RuntimeError
@pytest.fixture
def flaky_setup(): passes_on(2, "setup")
def test_ok(): pass
def test_flaky(): passes_on(3, "call")
def test_broken(): assert False
def test_later(): pytest.skip()
def test_setup(flaky_setup): pass
def test_teardown(bad_teardown): pass
def test_both(bad_teardown): assert False
@pytest.mark.flaky(reruns=0)
def test_both_once(bad_teardown): assert False
"""
# As Surefire 3.5.2 wrote it, less the properties and most of the stack traces.
SUREFIRE = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite version="3.0.2" name="shop.CartTest" time="0.371" tests="13" errors="4" failures="5">
  <properties>
  </properties>
  <testcase name="broken" classname="shop.CartTest" time="0.009">
    <failure type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError]]></failure>
    <rerunFailure type="java.lang.AssertionError"><stackTrace>at</stackTrace></rerunFailure>
    <rerunFailure type="java.lang.AssertionError"><stackTrace>at</stackTrace></rerunFailure>
  </testcase>
  <testcase name="ok" classname="shop.CartTest" time="0.0"/>
  <testcase name="flaky" classname="shop.CartTest" time="0.1">
    <flakyFailure type="java.lang.AssertionError"><stackTrace>at</stackTrace></flakyFailure>
    <flakyFailure type="java.lang.AssertionError"><stackTrace>at</stackTrace></flakyFailure>
  </testcase>
  <testcase name="later" classname="shop.CartTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="flakyError" classname="shop.CartTest" time="0.0">
    <flakyError type="java.lang.IllegalStateException"><stackTrace>at</stackTrace></flakyError>
  </testcase>
  <testcase name="crashes" classname="shop.CartTest" time="0.001">
    <error type="java.lang.IllegalStateException"><![CDATA[at]]></error>
    <rerunError type="java.lang.IllegalStateException"><stackTrace>at</stackTrace></rerunError>
  </testcase>
</testsuite>
"""
OUTCOMES = {"passed": 1, "failed": 2, "skipped": 1, "flaky": 2}


def results(beliefs, path):
    """Each test's outcome and attempts, as "TEST/ATTEMPTS"."""
    fed = beliefs.feed(path, "m", key=["test", "attempts"], category="outcome", dry_run=True)
    found = {key: outcome for key, (outcome,) in fed.would_count["m"].items()}
    assert fed.counted == len(found)
    return found


@pytest.mark.parametrize("suite", ["pytest", "renamed"])
def test_a_report_that_pytest_wrote(beliefs, file, tmp_path, suite):
    file(SHOP, "test_shop.py")
    flags = f"-p pytest_rerunfailures --reruns 2 --junitxml r.xml -o junit_suite_name={suite}"
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--tb=line", *flags.split()]
    subprocess.run(command, cwd=tmp_path, env=env, capture_output=True)
    assert results(beliefs, tmp_path / "r.xml") == {
        "test_shop.test_ok/1": "passed",
        "test_shop.test_flaky/3": "flaky",
        "test_shop.test_broken/3": "failed",
        "test_shop.test_later/1": "skipped",
        "test_shop.test_setup/2": "flaky",
        "test_shop.test_teardown/3": "failed",
        "test_shop.test_both/3": "failed",
        "test_shop.test_both_once/1": "failed",
    }
    assert column(beliefs, tmp_path / "r.xml", "suite", time="time") == {suite: 8}


def test_a_report_of_surefire(beliefs, file):
    assert results(beliefs, file(SUREFIRE)) == {
        "shop.CartTest.broken/3": "failed",
        "shop.CartTest.ok/1": "passed",
        "shop.CartTest.flaky/3": "flaky",
        "shop.CartTest.later/1": "skipped",
        "shop.CartTest.flakyError/2": "flaky",
        "shop.CartTest.crashes/2": "failed",
    }
    assert column(beliefs, file(SUREFIRE), "time") == {None: 6}


def test_outside_pytest_a_repeat_is_flaky_only_after_a_failure(beliefs, file):
    path = file("""<testsuites><testsuite name="go">
        <testcase name="twice" time="0.1"/>
        <testcase name="again" time="1,200.5"><failure/></testcase>
        <testcase name="twice" time="0.2"/><testcase name="again" time="1"/>
        <testcase name="off" classname="off" status="notrun"/>
    </testsuite></testsuites>""")
    assert results(beliefs, path) == {"twice/2": "passed", "again/2": "flaky", "off/1": "skipped"}
    assert column(beliefs, path, "seconds") == {"0.3": 1, "1201.5": 1, None: 1}


def test_each_suite_has_its_own_records_and_inherits_the_time(beliefs, file):
    path = file("""<testsuites timestamp="2024-01-01T00:00:00">
        <testsuite name="firefox"><testcase name="a"><failure/></testcase></testsuite>
        <testsuite name="all" timestamp="2024-01-02T00:00:00">
            <testsuite name="chromium"><testcase name="a"/></testsuite>
        </testsuite>
    </testsuites>""")
    beliefs.feed(path, "m", key=["suite", "time"], category="outcome")
    assert counts(beliefs) == {
        "firefox/2024-01-01T00:00:00": {"failed": 1},
        "chromium/2024-01-02T00:00:00": {"passed": 1},
    }


SAME = {
    "bom and crlf": "\ufeff" + SUREFIRE.replace("\n", "\r\n"),
    "space first": "\n  " + SUREFIRE,
    "one line": SUREFIRE.replace("\n", ""),
    "no declaration": SUREFIRE.partition("\n")[2],
    "a declaration that is wrong": SUREFIRE.replace("UTF-8", "UTF-16"),
    "a bare doctype": SUREFIRE.replace("?>", "?><!DOCTYPE xml>"),
    "JSON in the output": SUREFIRE.replace(">at<", '>\n{"a": 1}\n<'),
    "XML in the output": SUREFIRE.replace(">at<", '><![CDATA[<testcase name="x"/>]]><'),
}


@pytest.mark.parametrize("piece", [7, 1 << 18])
@pytest.mark.parametrize("name", SAME)
def test_the_clean_reports_result(beliefs, file, monkeypatch, name, piece):
    monkeypatch.setattr("streamer.formats.text.PIECE", piece)
    assert column(beliefs, file(SAME[name]), "outcome") == OUTCOMES


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_needs_its_flag(beliefs, file, encoding):
    path = file(SUREFIRE.replace("ok", "ök").encode(encoding))
    with pytest.raises(BadObservation, match="--encoding"):
        column(beliefs, path, "outcome")
    assert "shop.CartTest.ök" in column(beliefs, path, "test", encoding=encoding)


REFUSED = {
    "line 1: a DOCTYPE that can define entities": (
        '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]>'
        '<testsuite><testcase name="&y;"/></testsuite>'
    ),
    "DOCTYPE": '<!DOCTYPE a SYSTEM "a.dtd"><testsuite><testcase name="&y;"/></testsuite>',
    "undefined entity": '<testsuite><testcase name="&y;"/></testsuite>',
    "cut short": SUREFIRE[:-13],
    "line 26: .*feed each report as a file": SUREFIRE * 2,
    'line 3: XML that starts with "project"': '\n<?xml version="1.0"?>\n<project/>',
    "nested more than 100 deep": "<testsuite>" * 10_000,
    "longer than 16 MiB": '<testsuite name="' + "x" * (17 << 20),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(beliefs, file, cause):
    with pytest.raises(BadObservation, match=cause):
        beliefs.feed(file(REFUSED[cause]), "m", category="outcome", skip_bad=True)
    assert beliefs.models() == []


def test_output_may_be_longer_than_any_line(beliefs, file):
    report = SUREFIRE.replace("java.lang.AssertionError]]", "x" * (17 << 20) + "]]")
    assert column(beliefs, file(report), "outcome") == OUTCOMES


def test_a_report_in_a_pipe_counts_whole_or_not_at_all(beliefs, pipe):
    with pytest.raises(BadObservation, match="cut short"):
        beliefs.feed(
            pipe(b'<testsuites><testsuite><testcase name="a"/></testsuite>\n'),
            "m",
            category="outcome",
        )
    assert beliefs.models() == []
    assert column(beliefs, pipe(SUREFIRE.encode()), "outcome") == OUTCOMES


def test_a_report_needs_a_mapping(beliefs, file):
    with pytest.raises(BadRequest, match="is a JUnit report; say what to count"):
        beliefs.feed(file(SUREFIRE))


def test_damage_gives_counts_or_an_error_of_ours(beliefs, file):
    splinters = [b"<", b'"', b"&#0;", b"<testcase/>", b"<testsuite/>", b"e999", b"9" * 5000]
    copies = damaged(SUREFIRE.encode(), 400, splinters)
    survives(beliefs, file, copies, key=["suite", "test"], success="seconds > 0")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gradle.xml", {"shop.CartTest.flaky/3": "flaky", "shop.CartTest.broken/3": "failed"}),
        ("gotestsum.xml", {r"shop\/cart.TestFlaky/2": "flaky", r"shop\/cart.TestOk/1": "passed"}),
        ("jest.xml", {"cart same/2": "failed", "Test suite failed to run.bad.test.js/2": "failed"}),
    ],
)
def test_the_reports_of_other_runners(beliefs, name, expected):
    assert results(beliefs, REPORTS / name).items() >= expected.items()


@pytest.mark.parametrize("piece", [7, 1 << 18])
def test_with_run_as_the_id_a_report_counts_once(beliefs, file, monkeypatch, piece):
    browsers = """<testsuites time="1">
        <testsuite name="all"><testcase name="a"><failure/></testcase></testsuite>
        <testsuite name="all"><testcase name="a"/></testsuite>
    </testsuites>"""
    for report in (browsers, browsers.replace("\n", "\r\n"), browsers.replace('"1"', '"2"')):
        beliefs.feed(file(report), "m", key="test", category="outcome", id="run")
        monkeypatch.setattr("streamer.formats.text.PIECE", piece)
    assert counts(beliefs) == {"a": {"failed": 2, "passed": 2}}
