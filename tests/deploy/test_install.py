"""The package as a user gets it: outside the checkout, with the newest dependencies it allows."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.support import ROOT


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def wheel(sources):
    """Built from the source distribution, so that both are known to be whole."""
    run(find_uv_bin(), "build", "--quiet", "--python", sys.executable, cwd=sources)
    [file] = sources.glob("dist/*.whl")
    with zipfile.ZipFile(file) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = [path for path in (sources / "streamer").rglob("*") if path.is_file()]
    assert shipped == {str(path.relative_to(sources)) for path in package}
    return file


def git_url(sources):
    shutil.copy(ROOT / ".gitignore", sources)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (
        ["init", "--quiet"],
        ["add", "."],
        ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"],
    ):
        run(*git, *step, cwd=sources)
    return f"git+{sources.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_installed_it_feeds_answers_and_runs_a_worker(
    package, image_sources, stack_env, spawn, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    venv = tmp_path / "venv"
    run(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, venv)
    run(find_uv_bin(), "pip", "install", "--quiet", "--python", venv, package(image_sources))
    shutil.rmtree(image_sources)
    streamer = venv / "bin/streamer"

    def feed_and_ask():
        events = '{"model": "signup", "successes": 3, "trials": 8}\n'
        run(streamer, "feed", "-", "--wait", input=events)
        return json.loads(run(streamer, "query", "signup", "--json"))["predictive"]["success"]

    worker = spawn("worker", program=streamer, env=stack_env)
    assert feed_and_ask() == 0.4  # embedded
    for name, value in stack_env.items():
        monkeypatch.setenv(name, value)
    assert feed_and_ask() == 0.4
    assert worker.stop() == 0
