import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from scripts.forked_worker import ForkedWorker
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]

# A shell starts a background job with SIGINT ignored, and children inherit that. They do not
# inherit a handler, so with this one every process that a test starts can be interrupted.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


class Process:
    """`python -m streamer ARGUMENTS…`, started at once and ended with its `with` block.

    `module` runs another module, and `program` something other than this Python. `env` is added
    to the test's environment. `logs` holds standard output and standard error together.

    A worker is forked, unless `env` has a variable for Python itself.
    """

    def __init__(
        self,
        *arguments: object,
        module: str = "streamer",
        program: object = None,
        env: Mapping[str, object] | None = None,
        cwd: Path | str | None = None,
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="streamer-process-")
        self._log = Path(self._scratch.name, "log")
        self._last_logs: str | None = None
        start = [program] if program else [sys.executable, "-m", module]
        self.command = [str(part) for part in (*start, *arguments)]
        path = {} if program else {"PYTHONPATH": ROOT}
        given = {**os.environ, **path, "PYTHONUNBUFFERED": 1, **(env or {})}
        variables = {name: str(value) for name, value in given.items()}
        cwd = cwd or self._scratch.name
        is_worker = self.command[1:4] == ["-m", "streamer", "worker"] and not program
        self._process: ForkedWorker | subprocess.Popen[bytes]
        with self._log.open("ab") as log:
            if is_worker and not any(name.startswith("PYTHON") for name in env or ()):
                self._process = ForkedWorker(self.command[3:], variables, cwd, self._log)
            else:
                self._process = subprocess.Popen(
                    self.command,
                    env=variables,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=0,
                )
        self.pid = self._process.pid

    @property
    def logs(self) -> str:
        if self._last_logs is not None:
            return self._last_logs
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def wait(self, timeout: float = 30.0) -> int:
        """The exit status, once there is one."""
        return self._process.wait(timeout)

    def wait_for_log(self, text: str, timeout: float = 30.0) -> None:
        wait_for(
            lambda: text in self.logs or not self.running, timeout, what=f"{text!r} in the log"
        )
        assert text in self.logs, f"it exited with {self.wait()} and never said {text!r}"

    def stop(self, timeout: float = 10.0) -> int:
        """Send SIGTERM, and give the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self) -> None:
        """End it at once, with any children."""
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.signal(signal.SIGKILL)  # a new fork has no group yet
        self._process.wait()

    def close(self) -> None:
        """End it, and print its logs, which pytest shows if the test failed."""
        if self._last_logs is None:
            self.kill()
            self._last_logs = self.logs
            self._scratch.cleanup()
            print(f"--- {' '.join(self.command)}\n{self.logs[-10_000:]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
