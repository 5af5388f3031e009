"""Where a worker spends its time, by py-spy, which needs the right to trace another process."""

import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import ours
from benchmarks.backlog import Backlog
from benchmarks.environments import environment
from benchmarks.tables import show


def profile(backlog: Backlog) -> None:
    spy = environment("py-spy==0.4.4") / "py-spy"
    with tempfile.TemporaryDirectory() as scratch:
        stacks = Path(scratch, "stacks")

        @contextmanager
        def sampled(pid: int) -> Iterator[None]:
            options = ["--pid", str(pid), "--format", "raw", "--output", str(stacks)]
            command = [str(spy), "record", "--rate", "200", "--nonblocking", "--gil", *options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sampler:
                try:
                    yield
                finally:
                    sampler.send_signal(signal.SIGINT)

        ours.drain(backlog, sampled)
        lines = stacks.read_text().splitlines()
    own, within = Counter[str](), Counter[str]()
    for line in lines:
        stack, _, samples = line.rpartition(" ")
        frames = stack.split(";")
        own[frames[-1]] += int(samples)
        within.update(dict.fromkeys(frames, int(samples)))
    total = own.total()
    show(
        f"Samples that hold the interpreter's lock: {backlog.workload.name}",
        ["Line", "Itself", "With what it calls"],
        [[at, f"{n / total:.1%}", f"{within[at] / total:.1%}"] for at, n in own.most_common(25)],
    )
