import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from streamer.cli.main import app
from tests.support import ROOT, wait_for


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda words, *more: CliRunner().invoke(
        app, [*words.split(), *more], catch_exceptions=False
    )


def test_with_nothing_set_it_uses_a_file_here(run, tmp_path):
    assert (
        run("observe m --success").exit_code == run("observe m --failure --count 3").exit_code == 0
    )
    assert json.loads(run("query m --json").stdout)["counts"] == {"success": 1, "failure": 3}
    assert (tmp_path / "streamer.db").exists()


@pytest.mark.parametrize("day", ["20130630", "30 Jun 2013"])
def test_flags_take_a_date_as_a_file_spells_it(run, day):
    run("define m --coin --step 1d")
    run("observe m --success --time", day)
    answer = json.loads(run("query m default --json --window 1d --at", day).stdout)
    assert (answer["span"]["start"], answer["observations"]) == ("2013-06-30T00:00:00Z", 1)


def test_a_setting_goes_before_or_after_the_command(run, monkeypatch):
    monkeypatch.setenv("STREAMER_STORE", "ignored.db")
    run("--store a.db observe m --category x")
    assert json.loads(run("models --store a.db --json").stdout)["models"][0]["observations"] == 1
    assert json.loads(run("models --json").stdout) == {"models": []}


def test_with_no_key_it_shows_the_default_key_or_else_the_busiest(run):
    run("observe m a --success")
    run("observe m b --success --count 2")
    assert [b["key"] for b in json.loads(run("query m --json").stdout)["keys"]] == ["b", "a"]
    run("observe m --failure")
    assert json.loads(run("query m --json").stdout)["key"] == "default"


def test_the_ways_to_define(run):
    def defined(words, *more):
        info = json.loads(run(f"define --json {words}", *more).stdout)
        return info["kind"], info["categories"], info["prior"]

    assert defined("s --coin --prior 10,20") == ("coin", None, {"success": 10, "failure": 20})
    assert defined("s --mean 0.1 --strength 10") == ("coin", None, {"success": 1, "failure": 9})
    assert defined("d --prior 0.5 --categories", '1, "2,3"') == ("category", ["1", "2,3"], 0.5)
    assert defined("d --category") == ("category", None, 0.5)
    assert run("delete d").exit_code == 0
    assert [m["name"] for m in json.loads(run("models --json").stdout)["models"]] == ["s"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("query signpu", 1, 'did you mean "signup"'),
        ("delete other", 1, "no model"),
        ("observe signup --category x", 1, "is a coin model"),
        ("define signup --category", 1, "stays a coin"),
        ("query signup --window 1d", 1, "--step"),
        ("query signup --store no/such.db", 1, "no/such.db"),
        ("observe signup", 2, "exactly one"),
        ("observe signup --success --failure", 2, "exactly one"),
        ("observe signup --success --time soon", 2, "not a time"),
        ("define x --coin --categories a,b", 2, "a --coin or"),
        ("define x --categories a,,b", 2, "empty name"),
        ("define", 2, "--file"),
        ("query signup --level 95", 2, "--level must be less than 1"),
        ("choose signup --draws 0", 2, "--draws must be at least 1"),
        ("export --csv --json", 2, "either"),
        ("worker", 2, "STREAMER_KAFKA"),
    ],
)
def test_an_error_is_one_line_and_an_exit_status(run, words, status, message):
    run("observe signup --success")
    result = run(words)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_users_text_cannot_act_on_the_terminal(run):
    text = "[red]:smile:\x1b[2J\x9b\u202e"
    run("observe m", text, "--category", text)
    for shown in (run("query m"), run("query m", text), run("query", text)):
        assert r"[red]:smile:\x1b[2J\x9b\u202e" in shown.output


def test_bytes_that_are_not_text_are_refused(run):
    run("observe m --success")
    for words in ("observe m --success", "query m", "query", "delete", "define --coin"):
        result = run(words, "\udcff")
        assert result.exit_code in (1, 2)
        assert result.stderr.startswith("streamer: ")


def test_watching_waits_for_the_model_and_shows_each_change(run, spawn, tmp_path):
    watcher = spawn("query", "m", "--watch", cwd=tmp_path)
    watcher.wait_for_log("waiting")
    for n in (1, 2):
        run("observe m --success")
        wait_for(lambda n=n: f"Beta({n + 1}, 1)" in watcher.logs)
    watcher.signal(signal.SIGINT)
    assert watcher.wait() == 0


def test_a_suite_that_ignores_sigint_can_still_interrupt_what_it_starts():
    start = "from tests.support import Process; p = Process(60, program='sleep'); p.signal(2)"
    suite = f"{start}\nwith p: assert p.wait() == -2"
    ignoring = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    subprocess.run([*ignoring, sys.executable, "-c", suite], cwd=ROOT, check=True)


def imported_by(*words):
    command = [sys.executable, "-X", "importtime", "-m", "streamer", *words]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_no_commands_module_imports_the_maths():
    imported = imported_by("--help")
    assert "typer" in imported and "numpy" not in imported


def test_a_query_imports_nothing_heavy_that_it_does_not_need(run, tmp_path):
    run("observe m --success")
    imported = imported_by("query", "m")
    heavy = {
        "faust",
        "kafka",
        "aiokafka",
        "redis",
        "starlette",
        "scipy.stats._stats_py",
        "scipy.linalg._misc",
    }
    assert "numpy" in imported
    assert imported & heavy == set()
