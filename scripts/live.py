"""Serve the dashboard over live coins and dice, until Ctrl-C or until one of them ends.

python -m scripts.live [OPTIONS OF streamer serve]
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

PRODUCERS = [
    ["producers.coins", "--rate", "30", "--step", "5s"],
    ["producers.categories", "--rate", "10", "--step", "5s"],
]


def run(modules: Sequence[Sequence[str]]) -> int:
    """Run Python modules side by side. The exit status is that of the first to end, or 0."""
    children: list[subprocess.Popen[bytes]] = []
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    try:
        for number in endings:
            signal.signal(number, signal.default_int_handler)
        for module in modules:
            # Out of the terminal's group, so that each gets one signal, ours, and ends cleanly.
            children.append(subprocess.Popen([sys.executable, "-m", *module], process_group=0))
        return os.waitstatus_to_exitcode(os.wait()[1])
    except KeyboardInterrupt:
        return 0
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_IGN)
        for child in children:
            child.terminate()
        for child in children:
            try:
                child.wait(10)
            except subprocess.TimeoutExpired:
                child.kill()


if __name__ == "__main__":
    sys.exit(run([["streamer", "serve", *sys.argv[1:]], *PRODUCERS]))
