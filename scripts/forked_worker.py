"""`streamer worker` as a fork of a process that has imported it, which saves a second of CPU.

It is no child of this process. It is here, and not with the tests, since each fork imports it.
"""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from multiprocessing import forkserver
from pathlib import Path

_IMPORTED = [__name__, "streamer.cli.main", "streamer.worker.worker", "typer._adapters"]


class ForkedWorker:
    """It has a process group of its own, and the methods of `subprocess.Popen` that tests use."""

    def __init__(
        self, arguments: Sequence[str], env: Mapping[str, str], cwd: Path | str, log: Path
    ) -> None:
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(_IMPORTED)
        with chdir(Path(__file__).parents[1]):  # so that it imports this checkout
            forkserver.ensure_running()
        self._process = forks.Process(target=_run, args=(arguments, env, cwd, log), daemon=True)
        self._process.start()
        assert self._process.pid
        self.pid = self._process.pid

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if (status := self.poll()) is None:
            raise subprocess.TimeoutExpired("streamer worker", timeout or 0)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _run(arguments: Sequence[str], env: Mapping[str, str], cwd: Path | str, log: Path) -> None:
    from streamer.cli.main import main

    os.setpgid(0, 0)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    with log.open("ab") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv[1:] = arguments
    main()
