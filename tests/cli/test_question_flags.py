"""The command line follows the questions, and pays only for the one that is asked."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import streamer.cli
from streamer.cli.main import app
from streamer.queries import registry

QUESTION = """
from typing import Annotated, Literal
from msgspec import Meta
from streamer.queries.question import AboutCounts, Answer, Label

class EchoQuestion(AboutCounts, frozen=True, kw_only=True):
    key: Label = "default"
    how_often: Annotated[int, Meta(ge=1, description="How many echoes")] = 37
    tone: Literal["low", "high"] = "low"
    walls: tuple[Label, ...] = ()
    fading: bool = True
    only_in_json: dict[str, int] | None = None

class Echo(Answer, frozen=True):
    heard: EchoQuestion

def echo(store, question: EchoQuestion) -> Echo:
    return Echo(heard=question)
"""
COMMAND = '''
from typing import Annotated
from streamer.cli import command, output
from streamer.cli.question_flags import Asked, FieldsOf

def echo(asked: Annotated[Asked, FieldsOf("echo")]) -> None:
    """Say it again."""
    with command.client() as beliefs:
        output.show(beliefs.ask("echo", **asked).heard, True, str)
'''


def run(words):
    return CliRunner().invoke(app, words.split(), catch_exceptions=False, env={"COLUMNS": "200"})


def test_a_new_question_brings_its_command_and_flags(tmp_path, monkeypatch):
    (tmp_path / "echo_question.py").write_text(QUESTION)
    (tmp_path / "echo.py").write_text(COMMAND)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(streamer.cli, "__path__", [*streamer.cli.__path__, str(tmp_path)])
    monkeypatch.setitem(registry.QUESTIONS, "echo", "echo_question:echo")

    assert "Say it again." in run("--help").stdout
    shown = run("echo --help").stdout
    assert all(text in shown for text in ("How many echoes.", "default: 37", "--half-life"))
    assert "only-in-json" not in shown
    heard = json.loads(run("echo m 007 --tone high --walls 1 --walls b --no-fading").stdout)
    wanted = {"key": "007", "how_often": 37, "tone": "high", "walls": ["1", "b"], "fading": False}
    assert wanted.items() <= heard.items()
    assert run("echo m --how-often 0").stderr == "streamer: --how-often must be at least 1\n"


@pytest.mark.parametrize("words", ["--help", "dead-letters"])
def test_what_needs_no_maths_imports_no_scipy(words, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "streamer", words]
    report = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert "streamer.cli" in report
    assert "scipy" not in report
