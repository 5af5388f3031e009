"""Downloads that are made once for each user and kept."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's directory `name`, which `fill` creates unless an earlier call finished doing so.

    Callers in other processes wait for the first, and a fill that was cut short is done again.
    """
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamer"
    root.mkdir(parents=True, exist_ok=True)
    directory, done = root / name, root / name / ".complete"
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(directory, ignore_errors=True)
            fill(directory)
            done.touch()
    return directory
