"""The examples in the docs are run, and must print what the docs show.

In a `console` block, lines that start with "$ " are commands and the rest is their standard output,
in which spacing is free and "..." stands for anything. Every command must succeed, unless the page
shows its error. `python` blocks are executed, and `pycon` blocks are doctests. The blocks of a page
share one directory, which starts with just the flights.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from producers.flights import data_file
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("benchmarks/*.md")]
BLOCK = re.compile(r"^```(console|python|pycon)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*?(?:<<-? ?'?(\w+)'?.*\n(?:.*\n)*?\2)?)$", re.M)


def name(page):
    return str(page.relative_to(ROOT))


def matches(expected, actual):
    def squeezed(text):
        return " ".join(re.sub("─+", "─", text).split())

    parts = (re.escape(squeezed(part)) for part in expected.split("..."))
    return re.fullmatch(".*".join(parts), squeezed(actual)) is not None


def run_session(text):
    _, *parts = COMMAND.split(text)
    assert parts, "a console block needs a command"
    for command, expected in zip(parts[::3], parts[2::3], strict=True):
        shell = ["bash", "-e", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, capture_output=True, text=True, timeout=120)
        report = f"$ {command}\nexpected:{expected}\ngot:\n{done.stdout}{done.stderr}"
        shows_error = re.search("^streamer: ", expected, re.M)
        assert done.returncode in ((1, 2) if shows_error else (0,)), report
        assert "Traceback (most recent call last)" not in done.stderr, report
        # A page shows what a terminal would, so it may show the messages too.
        shown = [done.stdout]
        if expected.strip():
            shown += [done.stdout + done.stderr, done.stderr + done.stdout]
        assert any(matches(expected, text) for text in shown), report


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    (tmp_path / "flights.csv.zip").symlink_to(data_file())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # or `| head` could break a pipe
    variables = {}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "console":
            run_session(text)
        elif language == "python":
            exec(compile(text, name(page), "exec"), variables)
        else:
            test = doctest.DocTestParser().get_doctest(text, variables, name(page), None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            assert runner.run(test, clear_globs=False).failed == 0
            variables = test.globs


def test_a_wrong_figure_would_be_noticed():
    assert matches("a  0.5\n...\nz", "a 0.5\nb 1\nz\n")
    assert not matches("a  0.5\n...\nz", "a 0.6\nb 1\nz\n")
    assert not matches("", "unexpected")


@pytest.mark.parametrize(
    "session",
    [
        "$ false\n...\n",
        "$ false | cat\n...\n",
        "$ false; true\n",
        "$ echo begun; kill -KILL $$\nbegun\n...\n",
        "$ echo 'streamer: no'\nstreamer: no\n",
        f"$ {sys.executable} -c 'print(\"streamer: no\"); 1/0'\nstreamer: no\n...\n",
    ],
    ids=["exit", "pipe", "list", "killed", "no error", "traceback"],
)
def test_a_failing_command_would_be_noticed(session):
    with pytest.raises(AssertionError, match="expected:"):
        run_session(session)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{target}#{anchor}"
