import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import msgspec
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.feed_report import summary
from streamer.cli.main import app
from streamer.files import feeding
from streamer.files.inputs import Input
from streamer.mapping.chunks import Chunk
from tests.support import ROOT, wait_for
from tests.support.feeding import counts

TESTS = "suite,name,verdict\napi,login,failed\napi,login,passed\nui,[b]\x1b[2J,passed\nui,x,\n"
FLAKY = ["--model", "m", "--key", "suite", "--key", "name", "--success", "verdict == failed"]
COINS = ["--model", "m", "--success", "ok"]


@pytest.fixture
def beliefs(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


@pytest.fixture
def run(beliefs, tmp_path):
    def invoke(text, *words):
        (tmp_path / "data.csv").write_text(text)
        words = ["feed", str(tmp_path / "data.csv"), *words, "--store", str(beliefs.settings.store)]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return invoke


@pytest.fixture
def start(tmp_path):
    """Starts `streamer WORDS` with a pipe, or `stdin`, as its input. Its messages go to `.log`."""
    with ExitStack() as stack:

        def popen(*words, env=(), stdin=subprocess.PIPE, **options):
            log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
            process = subprocess.Popen(
                [sys.executable, "-m", "streamer", *map(str, words)],
                env={**os.environ, "PYTHONPATH": str(ROOT), **dict(env)},
                cwd=tmp_path,
                stdin=stdin,
                stderr=stack.enter_context(log.open("w")),
                bufsize=0,
                **options,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            process.log = log.read_text
            return process

        yield popen


def test_the_summary_says_what_was_skipped_and_why(run, beliefs):
    result = run(TESTS, *FLAKY, "--where", "suite in api,ui", "--json", "--wait")
    assert result.stderr == 'Counted 3 rows.\nSkipped 1 row: "verdict" is missing.\n'
    expected = {"counted": 3, "skipped": {'"verdict" is missing': 1}, "bad": 0}
    assert json.loads(result.stdout) == expected
    assert counts(beliefs)["api/login"] == {"success": 1, "failure": 1}


def test_the_summary_says_how_many_were_repeats(run, beliefs):
    text, words = "id,ok\na,0\nb,1\na,1\n", [*COINS, "--id", "id", "--json"]
    first, again = run(text, *words), run(text, *words)
    assert first.stderr == "Counted 3 rows.\nOf those, 1 was a repeat: an id counts only once.\n"
    assert json.loads(first.stdout) == {"counted": 3, "skipped": {}, "bad": 0, "repeats": 1}
    assert "Of those, 3 were repeats" in again.stderr
    assert counts(beliefs) == {"default": {"success": 2}}


def test_a_warning_stands_if_some_chunk_has_it_and_none_denies_it(beliefs):
    said = [{"a": True, "b": True, "c": False}, {"b": False, "c": True, "d?": True}, {}]
    chunks = [Chunk(events=[], faults=[], fault=None, warnings=each) for each in said]
    fed = feeding.feed(beliefs, Input(iter(chunks)), False, False, feeding.Watcher())
    assert fed.warnings == msgspec.to_builtins(fed)["warnings"] == ["a", "d?"]
    assert list(summary(fed, "Counted"))[1:] == ["Warning: a.", "Warning: d?"]


def test_a_dry_run_prints_a_table(run, beliefs):
    result = run(TESTS, *FLAKY, "--dry-run")
    assert "m api/login failure 1, success 1 2" in " ".join(result.stdout.split())
    assert r"ui/[b]\x1b[2J" in result.stdout
    assert result.stderr.startswith("Would count 3 rows.")
    assert beliefs.models() == []


def test_exit_statuses(run, beliefs):
    text = "ok\nyes\n" + "maybe\n" * 30
    refused, misused = run(text, *COINS), run(text, "--model", "m")
    assert (refused.exit_code, misused.exit_code, counts(beliefs)) == (1, 2, {})
    assert 'data.csv, line 3: "ok" is "maybe"' in refused.stderr
    skipping = run(text, *COINS, "--skip-bad")
    assert (skipping.exit_code, counts(beliefs)) == (0, {"default": {"success": 1}})
    assert skipping.stderr.count("maybe") == 20
    assert "Left out 30 bad rows." in skipping.stderr


@pytest.mark.parametrize(
    ("mapping", "first", "good", "ending", "status"),
    [
        (COINS, b"A title\nok,note\n", b'yes,"two\nlines"\n', None, 1),
        (COINS, b'e": "cut by tail"}\n', b'{"ok": true}\n', signal.SIGINT, 130),
        ([], b"\n", b'{"model": "m", "success": true}\n', signal.SIGTERM, 130),
    ],
    ids=["table", "records", "observations"],
)
def test_a_live_pipe_counts_as_it_goes(start, beliefs, mapping, first, good, ending, status):
    feed = start("feed", "-", *mapping)
    feed.stdin.write(first + good)
    wait_for(lambda: counts(beliefs) == {"default": {"success": 1}})
    feed.stdin.write(b"\xff\n" + good[:6])
    line = (first + good).count(b"\n") + 1
    wait_for(lambda: f"standard input, line {line}: " in feed.log())
    feed.stdin.write(good[6:])
    wait_for(lambda: counts(beliefs) == {"default": {"success": 2}})
    if ending:
        feed.send_signal(ending)
    else:
        feed.stdin.close()
    assert feed.wait(30) == status
    assert "Counted 2 rows." in feed.log()


def test_a_stray_quote_does_not_hold_a_pipe_up_for_ever(start, beliefs):
    feed = start("feed", "-", *COINS)
    feed.stdin.write(b'ok\n"yes\n')
    wait_for(lambda: feed.stdin.write(b"no\n" * 20) and counts(beliefs))
    assert "line 2: a quote is never closed" in feed.log()


def test_a_file_on_standard_input_is_still_whole_or_nothing(start, beliefs, tmp_path):
    (tmp_path / "data.csv").write_text("ok\nyes\nmaybe\n")
    with (tmp_path / "data.csv").open() as file:
        assert start("feed", "-", *COINS, stdin=file).wait(30) == 1
    assert beliefs.models() == []


def test_an_export_goes_down_a_pipe(start, beliefs, tmp_path):
    beliefs.feed(model="m", key=["a", "b"], success=[1, 0])
    export = start("export", stdout=subprocess.PIPE)
    assert start("feed", "-", "--store", "other.db", stdin=export.stdout).wait(30) == 0
    with streamer.connect(store=tmp_path / "other.db") as other:
        assert counts(other) == {"a": {"success": 1}, "b": {"failure": 1}}


ROWS = 30_000

# Sends itself a signal at the given call of a function, so that the moment is never left to luck.
INTERRUPTED = """
import itertools, os, pkgutil, sys
from streamer.cli.main import main

owner, name, call, number = sys.argv[1:5]
del sys.argv[1:5]
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
real = getattr(owner, name)

def interrupted(*arguments, **options):
    if next(calls) == int(call):
        os.kill(os.getpid(), int(number))
    return real(*arguments, **options)

setattr(owner, name, interrupted)
if "STREAMER_KAFKA" in os.environ:
    pkgutil.resolve_name("streamer.kafka.publisher")._TRANSACTION_SECONDS = 8
main()
"""
READING = "streamer.counting.tally:Tally", "add", 3
COMMITTING = "streamer.client.direct_writer", "count_directly", 1
SENT = "streamer.cli.feed_report:Terminal", "committing", 1


@pytest.fixture
def interrupt(spawn, tmp_path):
    """Feeds ROWS rows, with this signal at this moment, and gives the ended process."""
    path = tmp_path / "rows.csv"
    path.write_text("at,ok,note\n" + "".join(f"{10**9 + i},1,{'x' * 30}\n" for i in range(ROWS)))

    def feed(moment, number, env):
        words = "feed", path, *COINS, "--time", "at"
        script = "-c", INTERRUPTED, *moment, int(number)
        process = spawn(*script, *words, program=sys.executable, env={**env, "PYTHONPATH": ROOT})
        process.wait(60)
        return process

    return feed


def test_an_interrupted_file_counts_whole_or_not_at_all(interrupt, store_url, namespace):
    env = {"STREAMER_STORE": store_url, "STREAMER_NAMESPACE": namespace}
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        stopped = interrupt(READING, signal.SIGINT, env)
        assert (stopped.wait(), stopped.logs.splitlines()[-1]) == (
            130,
            "Interrupted. Counted nothing.",
        )
        assert interrupt(READING, signal.SIGKILL, env).wait() == -signal.SIGKILL
        assert beliefs.models() == []
        late = interrupt(COMMITTING, signal.SIGINT, env)
        assert (late.wait(), late.logs.splitlines()[-1]) == (0, f"Counted {ROWS:,} rows.")
        assert counts(beliefs) == {"default": {"success": ROWS}}


def test_nor_does_a_worker_count_part_of_one(interrupt, stack_env, spawn, tmp_path):
    """The last write waits until the broker has given up on the killed one's transaction."""
    spawn("worker", env=stack_env)
    assert interrupt(SENT, signal.SIGKILL, stack_env).wait() == -signal.SIGKILL
    assert "Interrupted. Sent nothing." in interrupt(SENT, signal.SIGINT, stack_env).logs
    settings = {name.removeprefix("STREAMER_").lower(): v for name, v in stack_env.items()}
    with streamer.connect(**settings) as beliefs:
        beliefs.feed(tmp_path / "rows.csv", "m", success="ok", time="at", wait=True)
        assert counts(beliefs) == {"default": {"success": ROWS}}


@pytest.mark.parametrize(("value", "is_noted"), [("failed", False), ("Failed", True)])
def test_a_condition_that_no_row_meets_is_noted(run, value, is_noted):
    result = run(TESTS, "--model", "m", "--success", f"verdict == {value}")
    assert (result.exit_code, "No row met --success" in result.stderr) == (0, is_noted)
