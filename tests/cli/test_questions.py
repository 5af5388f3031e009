"""The commands history, drift, table, classify and score, and the deeper options of query."""

import json
import shlex

import msgspec
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app

HOSTILE = "[bold]x\x1b[2J"
TIME = {"prior": "0.5", "window": "7h", "half_life": "9h", "at": "1970-01-01T07:00Z"}


@pytest.fixture(scope="module")
def beliefs(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("questions") / "streamer.db") as client:
        for model, kind in [("coin", "coin"), ("die", "category"), ("empty", "category")]:
            client.define(model, kind=kind, step="1h", keep="1d")
        for hour in range(8):
            time, n = hour * 3600, 10 if hour < 5 else 60
            client.observe("coin", "moved", successes=n, trials=100, time=time)
            client.observe("coin", "steady", successes=10, trials=100, time=time)
            client.observe("die", HOSTILE, counts={HOSTILE: n * 3, "a": 50, "b": 50}, time=time)
        client.flush()
        yield client


@pytest.fixture
def run(beliefs):
    store = ["--store", str(beliefs.settings.store)]
    return lambda line: CliRunner().invoke(
        app, [*store, *shlex.split(line)], catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("command", "question", "options"),
    [
        ("history coin moved", "history", {"rolling": "2h", "limit": 3, "level": 0.5}),
        ("drift coin moved", "drift", {"min_change": 0.9, "category": "failure", "level": 0.5}),
        ("table coin", "table", {"key_prior": "uniform", "limit": 1, "columns": 1}),
        ("classify coin", "classify", {"given": "success", "key_prior": "moved=1", "limit": 1}),
        ("score coin", "score", {"category": "failure"}),
        (
            "query coin moved",
            "belief",
            {"above": 0, "next": 2, "density": 3, "draws": 2, "seed": 0},
        ),
        (
            "query coin moved",
            "belief",
            {"next_counts": "success=1", "category": "failure", "next": 1},
        ),
    ],
)
def test_every_flag_reaches_the_question(beliefs, run, command, question, options):
    options = options | TIME
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    expected = getattr(beliefs, question)(*command.split()[1:], **options)
    assert json.loads(run(f"{command} {flags} --json").stdout) == json.loads(
        msgspec.json.encode(expected)
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("history coin moved --rolling 1h", "success ▁▁▁▁▁███ 0.1078 to 0.5980"),
        ("history coin moved --limit 2", "8 steps from 1970-01-01T00:00:00Z, the last 2 listed"),
        ("history coin moved --window 1h", "--at moves its end"),
        ("history empty", "no observations"),
        ("drift coin", "moved 1970-01-01T05:00:00Z 0.1016 0.5993 0.4977"),
        ("drift coin moved", "changed at 1970-01-01T05:00:00Z"),
        ("drift coin moved --min-change 0.6", "only a change under 0.6"),
        ("drift coin steady", "drift takes 0.99"),
        ("drift coin never", "two steps"),
        ("drift coin --among steady --among never", "0 of 1 key changed"),
        ("query coin moved --density 2 --whole-range", "1 1 0 0"),
        ("drift empty", "0 of 0 keys"),
        ("table coin", "P(outcome | key) success failure"),
        ("table empty", "no observations"),
        ("classify coin --given success", "moved 0.5000 0.7404"),
        ("classify die --given new", "left out: new"),
        ("score empty", "nothing to score"),
        ("query coin never --above 0.25", "P(rate of success > 0.25) = 0.7500"),
        ("query coin never --next 3", "2 0.2500 0.5000"),
        ("query coin never --hdi --evidence", "no single peak"),
        ("query coin never --density 3 --prior 2,2", "0.5 1.5 1 1.5"),
    ],
)
def test_tables_for_people(run, command, expected):
    result = run(command)
    assert result.exit_code == 0
    assert expected in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    "command",
    [
        "history die '{0}'",
        "drift die",
        "drift die '{0}'",
        "table die",
        "classify die --given '{0}' --given '{0}2'",
        "query die '{0}' --category '{0}' --hdi --above 0 --next 1 --density 2 --draws 1",
        "query die '{0}' --next-counts '{0}=1'",
    ],
)
def test_users_text_stays_text(run, command):
    printed = run(command.format(HOSTILE)).stdout
    assert "[bold]x\\x1b[2J" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("drift coin", 0),
        ("drift coin --fail-on-drift", 1),
        ("drift coin moved --fail-on-drift --json", 1),
        ("drift coin steady --fail-on-drift", 0),
        ("drift coin --fail-on-drift --min-change 0.6", 0),
        ("drift coin --min-change 5", 2),
        ("query coin --hdi", 2),
    ],
)
def test_exit_status(run, command, status):
    assert run(command).exit_code == status


def test_a_table_is_scored_like_the_events_that_it_holds(beliefs, run, tmp_path):
    rows = [("moved", 20)] * 9 + [("moved", 0), ("steady", 0), ("steady", "NA"), ("new", 30)]
    (file := tmp_path / "held.csv").write_text(
        "who,delay\n" + "".join(f"{k},{d}\n" for k, d in rows)
    )
    command = f"score coin {file} --key who --success 'delay >= 15'"
    events = [{"key": key, "success": delay >= 15} for key, delay in rows if delay != "NA"]
    expected = beliefs.score("coin", events)
    assert json.loads(run(f"{command} --json").stdout) == msgspec.to_builtins(expected)
    result = run(command)
    assert f"AUC {expected.auc:.4f}" in result.stdout
    assert "1 observation of 1 new key" in result.stdout
    assert "Skipped 1 row" in result.stderr
    assert beliefs.model("coin").observations == 1600


def test_observations_are_scored_past_the_limit_of_one_count(run, tmp_path):
    event = {"model": "die", "counts": {"a": 10**12, f"{HOSTILE}2": 1}}
    (file := tmp_path / "held.jsonl").write_text(f"{json.dumps(event)}\n" * 3)
    printed = run(f"score die {file}").stdout
    assert "3,000,000,000,000 observations" in printed
    assert "perplexity 3.0000" in printed
    assert "3 observations of 1 outcome that the model has never seen: [bold]x\\x1b[2J2" in printed


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"model": "die", "success": true}', 'for the model "die"'),
        ('{"model": "coin", "category": "a"}', "is a coin model"),
        ('{"model": "coin", "success": "maybe"}', "true, false"),
        ("nonsense", "JSON"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_scored(run, tmp_path, second, message):
    (file := tmp_path / "held.jsonl").write_text(
        f'{{"model": "coin", "success": true}}\n{second}\n'
    )
    result = run(f"score coin {file}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "line 2" in result.stderr
    assert message in result.stderr


def test_a_mapping_needs_a_file(run):
    assert "none is named" in run("score die --category a --key k").stderr
