"""Python environments apart from the product's, for the peers and the profiler."""

import subprocess
import sys
from pathlib import Path

from scripts.cache import cached

RIVER = "river==0.27.0"
DDSKETCH = "ddsketch==3.0.1"
BAYESIAN_TESTING = "bayesian-testing==0.10.0"
GBSTATS = "gbstats==0.8.0"


def environment(*pins: str) -> Path:
    """The bin directory of a cached environment that holds these requirements."""

    def install(directory: Path) -> None:
        print(f"Installing {' '.join(pins)} into {directory}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        subprocess.run([directory / "bin/pip", "install", "--quiet", *pins], check=True, stdout=2)

    name = "-".join(pin.replace("==", "-") for pin in pins)
    return cached(f"bench-{name}", install) / "bin"


def make_importable(pin: str) -> None:
    """Let this process import a peer. Libraries that both have still come from the product's."""
    sys.path += map(str, environment(pin).parent.glob("lib/*/site-packages"))
