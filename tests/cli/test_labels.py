"""A coin's labels are what people read and may type. Programs keep success and failure."""

import json
import shlex

import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app

AT = "--at 1970-01-01T07:00Z"


@pytest.fixture(scope="module")
def beliefs(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("labels") / "streamer.db") as client:
        client.define("m", labels=["late", "punctual"], prior="punctual=8,late=2", step="1h")
        client.define("plain", prior="2,8", kind="coin", step="1h")
        for model in ("m", "plain"):
            for hour in range(8):
                for key, n in {"a": 10 if hour < 5 else 60, "b": 3, "c": 90}.items():
                    client.observe(model, key, successes=n, trials=100, time=hour * 3600)
        client.flush()
        yield client


@pytest.fixture
def run(beliefs):
    def run(line, status=0):
        words = ["--store", str(beliefs.settings.store), *shlex.split(line)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.mark.parametrize(
    "command",
    [
        "query m",
        "query m a --hdi --above 0.5 --next 2 --next-counts late=1 --density 3 --draws 2 --seed 1",
        f"history m a {AT}",
        f"history m a {AT} --category late",
        f"drift m a {AT}",
        f"drift m {AT}",
        f"drift m a {AT} --lasting",
        f"rate m a {AT} --category late",
        "top m --prior late=1,punctual=3",
        "top m --category punctual",
        "compare m a b",
        "choose m --draws 5 --seed 1",
        "table m",
        "table m --category late",
        "classify m --given late",
        "fit-prior m",
        "score m",
    ],
)
def test_people_read_the_labels_and_programs_do_not(run, command):
    text = run(command)
    assert "late" in text and "success" not in text and "failure" not in text
    plain = (
        command.replace(" m", " plain").replace("late", "success").replace("punctual", "failure")
    )
    answer, same = (json.loads(run(f"{line} --json").splitlines()[0]) for line in (command, plain))
    assert answer.pop("labels") == ["late", "punctual"]
    assert json.dumps(answer).replace('"m"', '"plain"') == json.dumps(same)


def test_a_notebook_and_a_feed_use_them(beliefs, run, tmp_path):
    assert "<td>late</td><td>230</td><td>2</td>" in beliefs.belief("m", "a")._repr_html_()
    (tmp_path / "rows.csv").write_text("who,delay\nsuccess,1\n")
    text = run(f"feed {tmp_path}/rows.csv --model m --key who --success 'delay > 5' --dry-run")
    assert 'all count as "punctual"' in text and "success  punctual 1" in text


def test_a_key_named_success_keeps_its_name(run):
    assert run("query m success").startswith("m / success:")


def test_slips_are_named(run):
    assert "named twice" in run("top m --prior late=1,success=2,failure=3", status=2)
    assert 'did you mean "late"' in run("top m --category lat", status=2)
    assert "name one of its two" in run("top m --category late,punctual", status=2)
