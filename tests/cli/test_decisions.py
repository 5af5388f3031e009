import json

import msgspec
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app
from tests.support.decisions import fill

HOSTILE = "[bold]x\x1b[2J"


@pytest.fixture
def beliefs(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        client.define("m", kind="coin", step="1h", keep="1d")
        fill(client, time="2024-01-01T00:00:00Z", a=(900, 5200), b=(100, 4800), **{HOSTILE: (1, 2)})
        client.flush()
        yield client


@pytest.fixture
def run(beliefs):
    store = ["--store", str(beliefs.settings.store)]
    return lambda *words: CliRunner().invoke(app, [*store, *words], catch_exceptions=False)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (
            "compare m b a --lower-is-better --split 1,2 --level 0.5 --prior 3",
            {"keys": ["b", "a"], "lower_is_better": True, "split": "1,2", "level": 0.5, "prior": 3},
        ),
        (
            "choose m a new --lower-is-better --draws 9 --seed 0 --prior 3",
            {"keys": ["a", "new"], "lower_is_better": True, "draws": 9, "seed": 0, "prior": 3},
        ),
        (
            "top m --by count --order asc --limit 1 --offset 1 --level 0.5 --prior 3",
            {"by": "count", "order": "asc", "limit": 1, "offset": 1, "level": 0.5, "prior": 3},
        ),
        ("top m --search B", {"search": "B"}),
        ("fit-prior m", {}),
    ],
)
def test_every_flag_reaches_the_question(beliefs, run, command, options):
    shared = {"category": "failure", "window": "3h", "half_life": "2h", "at": "2024-01-01T01:00Z"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in shared.items()]
    expected = beliefs.ask(command.split()[0], model="m", **options, **shared)
    assert run(*command.split(), *flags, "--json").stdout_bytes.strip() == msgspec.json.encode(
        expected
    )
    assert "half-life 2h" in run(*command.split(), *flags).stdout


def test_compare_gives_its_verdict_and_warns_apart(run):
    result = run("compare", "m", "a", "b", "--split", "50,50")
    assert '"a" wins' in result.stdout
    assert "warning: traffic is split 52.0% / 48.0%" in result.stderr
    assert result.exit_code == 0


def test_one_choice_is_the_bare_key(run):
    assert run("choose", "m", "a", "b").stdout == "a\n"


@pytest.mark.parametrize("command", ["compare m", "top m", "choose m --draws 99 --seed 0"])
def test_a_key_stays_text(run, command):
    shown = run(*command.split()).stdout
    assert r"[bold]x\x1b[2J" in shown
    assert "\x1b" not in shown


def test_apply_defines_the_prior_or_fails(beliefs, run):
    fitted = json.loads(run("fit-prior", "m", "--apply", "--json").stdout)["prior"]
    assert beliefs.model("m").prior == fitted
    assert run("fit-prior", "m", "--window", "1h").exit_code == 0
    refused = run("fit-prior", "m", "--window", "1h", "--apply")
    assert (refused.exit_code, beliefs.model("m").prior) == (1, fitted)
    assert "No fit" in refused.stderr
