"""`streamer flaky`: the quarantine list, and the check of a CI job's reports."""

import json

import pytest
from typer.testing import CliRunner

from streamer.cli.main import app
from tests.support.reading import REPORTS

COUNT = (REPORTS / "go-count.jsonl").read_text()
CRASHES = (REPORTS / "go-crashes.jsonl").read_text()
PASSED = '<testsuite><testcase name="ok"/></testsuite>'
EXCUSED = '<testcase classname="shop/cart" name="TestFlaky"><failure/></testcase>'
FEED = "--model", "t", "--key", "test", "--category", "outcome", "--id", "run"


@pytest.fixture
def run(tmp_path):
    def run(*words):
        words = ["--store", tmp_path / "db", *words]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    run("define", "t", "--category", "--step", "1h")
    assert run("feed", REPORTS / "go-count.jsonl", *FEED).exit_code == 0
    return run


@pytest.fixture
def check(run, tmp_path):
    def check(*reports):
        paths = [tmp_path / f"report-{n}" for n in range(len(reports))]
        for path, report in zip(paths, reports, strict=True):
            path.write_text(report)
        return run("flaky", "t", "--json", "--check", *paths)

    return check


def lines_with(report, *words):
    return "".join(line for line in report.splitlines(True) if any(w in line for w in words))


def test_the_list_is_plain_lines(run):
    names = run("flaky", "t", "--quarantine", "names").stdout
    assert names == "shop/cart.TestFlaky\nshop/cart.TestTable/a+b_(c)\n"
    patterns = run("flaky", "t", "--quarantine", "go").stdout
    assert patterns == "^TestFlaky$\n^TestTable$/^a\\+b_\\(c\\)$\n"


def test_a_name_cannot_add_a_line_to_the_list(run):
    run("observe", "t", "a\nb\x1b", "--category", "flaky")
    assert run("flaky", "t", "--quarantine", "names").stdout.startswith("a\\nb\\x1b\n")


def test_only_a_test_outside_the_list_fails_the_job(check):
    result = check(COUNT)
    assert (result.exit_code, json.loads(result.stdout)["failed"]) == (1, ["shop/cart.TestBroken"])
    result = check(COUNT.replace("TestBroken", "TestFlaky"), PASSED)
    assert (result.exit_code, len(json.loads(result.stdout)["excused"])) == (0, 2)


def test_a_pass_on_a_rerun_passes_but_one_of_several_counts_does_not(check):
    for name, failed in [("go-reruns.jsonl", []), ("go-count.jsonl", ["shop/cart.TestNew"])]:
        report = (REPORTS / name).read_text().replace("TestFlaky", "TestNew")
        result = check(report.replace("TestBroken", "TestFlaky"))
        assert json.loads(result.stdout)["failed"] == failed


@pytest.mark.parametrize("later", ["", "<skipped/>"])
def test_a_test_of_the_same_name_does_not_hide_a_failure(check, later):
    cases = f'<testcase name="a"><failure/></testcase><testcase name="a">{later}</testcase>'
    assert check(PASSED, f"<testsuite>{cases}</testsuite>").exit_code == 1
    assert check(PASSED, f'<testsuite name="pytest">{cases}</testsuite>').exit_code == 0
    merged = '<testsuite><testcase name="a"><flakyFailure/></testcase></testsuite>'
    assert check(merged).exit_code == 0


def test_a_flaky_subtest_does_not_excuse_an_error_of_its_parent(run, check, tmp_path):
    lines = COUNT.replace("TestBroken", "TestFlaky").splitlines(True)
    start = next(at for at, line in enumerate(lines) if '"TestTable"' in line)
    error = json.loads(lines[start]) | {"Action": "output", "Output": "    a_test.go:9: wrong\n"}
    lines.insert(start + 1, json.dumps(error) + "\n")
    assert json.loads(check("".join(lines)).stdout)["failed"] == ["shop/cart.TestTable"]
    # The line may have been harmless. Then the parent flakes too, but its other subtests still run.
    run("feed", tmp_path / "report-0", *FEED)
    assert check("".join(lines)).exit_code == 0
    assert "^TestTable$" not in run("flaky", "t", "--quarantine", "go").stdout.split()


def test_a_class_without_tests_is_no_failure(check):
    assert check(PASSED, '<testsuite name="shop.Outer" tests="0"/>').exit_code == 0


NEVER = {
    "empty": "",
    "no tests": "<testsuites><testsuite/></testsuites>",
    "cut XML": PASSED[:-3],
    "cut events": COUNT.replace("TestBroken", "TestFlaky").rsplit("\n", 2)[0],
    "no report": "go: cannot find main module\n",
    "a table": "test,outcome\na,passed\n",
    "a failed build": lines_with(CRASHES, "shop/nobuild"),
    "cut after a failed build": lines_with(CRASHES, '"build-fail"') + lines_with(CRASHES, "/none"),
    "a panic of a flaky test": lines_with(CRASHES, "shop/panics")
    .replace("shop/panics", "shop/cart")
    .replace("TestPanics", "TestFlaky"),
    "a failure that no test has": '<testsuite errors="1"><testcase name="a"/></testsuite>',
    "an error of the suite": f"<testsuite>{EXCUSED}<error/></testsuite>",
}


@pytest.mark.parametrize("name", NEVER)
def test_what_never_passes_even_beside_a_good_report(check, name):
    assert check(PASSED, f"<testsuite>{EXCUSED}</testsuite>").exit_code == 0
    assert check(PASSED, NEVER[name]).exit_code == 1


def test_no_report_and_no_test_never_pass(run, check, tmp_path):
    assert check().exit_code == 2
    assert run("flaky", "t", "--check", tmp_path / "none.xml").exit_code
    assert run("flaky", "t", REPORTS / "jest.xml").exit_code == 2
    skipped = check('<testsuite><testcase name="a"><skipped/></testcase></testsuite>')
    assert (skipped.exit_code, skipped.stderr) == (1, "streamer: no test was run\n")


def test_a_build_that_fails_now_and_then_is_never_excused(run, check, tmp_path):
    for n in range(6):
        (tmp_path / "r").write_text(f"{n}\n{NEVER['a failed build']}")
        run("feed", tmp_path / "r", *FEED)
    assert "nobuild" not in run("flaky", "t", "--level", "0.5", "--quarantine", "names").stdout
    assert check(PASSED, NEVER["a failed build"]).exit_code == 1
