import json
import os
import shutil
import subprocess

import pytest

from scripts.cache import cached
from scripts.programs import Missing
from tests.support import ROOT, needed


def fetch_compose(directory):
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", directory]
    done = subprocess.run(
        [*create, "--override-channels", "--channel", "conda-forge", "docker-compose>=2"],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Missing(f"micromamba could not fetch docker-compose: {done.stderr[-1000:]}")


def find_compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            usage = subprocess.run([*command, "config", "--help"], capture_output=True, text=True)
            if "--no-interpolate" in usage.stdout and "--format" in usage.stdout:
                return command
    if not shutil.which("micromamba"):
        raise Missing(
            "Docker Compose 2 is not on PATH, and nor is micromamba, which could fetch it"
        )
    return [cached("docker-compose", fetch_compose) / "bin/docker-compose"]


@pytest.fixture(scope="session")
def services():
    """The services as Compose itself reads them, which needs no Docker engine."""
    with needed():
        compose = find_compose()
    done = subprocess.run(
        [*compose, "--env-file", os.devnull, "config", "--format", "json"],
        cwd=ROOT,
        env={name: value for name, value in os.environ.items() if not name.endswith("_PORT")},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)["services"]


@pytest.fixture
def image_sources(tmp_path):
    """A directory with just those files of the checkout that the Dockerfile copies."""
    directory = tmp_path / "sources"
    directory.mkdir()
    for line in (ROOT / "Dockerfile").read_text().splitlines():
        if line.startswith("COPY ") and "--from" not in line:
            for name in [word for word in line.split()[1:-1] if not word.startswith("--")]:
                if (ROOT / name).is_dir():
                    compiled = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(ROOT / name, directory / name, ignore=compiled)
                else:
                    shutil.copy(ROOT / name, directory)
    return directory
