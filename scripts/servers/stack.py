"""Run Kafka and Redis on free loopback ports, without Docker.

    eval "$(scripts/stack up)"    start them, and point this shell's streamer at them
    scripts/stack down            stop them, and delete their data

Their data and logs are in .stack/ in the checkout, or in the directory that STACK_DIR names.
"""

import argparse
import fcntl
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from scripts.programs import Missing, install_missing
from scripts.servers.kafka import Kafka
from scripts.servers.redis import Redis
from scripts.servers.server import FailedToStart

SERVERS = ("kafka", "redis")


def up(state: Path, full_speed: bool = False) -> str:
    """Start whichever server is not running, on its old port and data if it has any."""
    install_missing(["redis-server", "java", "mvn"])
    kafka = Kafka(directory=state / "kafka", port=_port(state / "kafka"), full_speed=full_speed)
    redis = Redis(directory=state / "redis", port=_port(state / "redis"))
    try:
        for server in (redis, kafka):
            if _pid(server.directory) is None:
                (server.directory / "port").write_text(str(server.port))
                server.start(detached=True)
            print(f"{server.name} is on {server.address}; log: {server.log_file}", file=sys.stderr)
    except BaseException:
        redis.stop()  # does nothing unless this call started it
        raise
    return f"export STREAMER_KAFKA={kafka.address}\nexport STREAMER_STORE={redis.url}"


def down(state: Path) -> None:
    """End the servers that `up` started here, and delete their directories."""
    directories = [state / name for name in SERVERS if (state / name / "port").exists()]
    for directory in directories:
        if (pid := _pid(directory)) is not None:
            os.killpg(pid, signal.SIGKILL)  # no clean shutdown for data that is about to go
        while _pid(directory) is not None:
            time.sleep(0.02)
        shutil.rmtree(directory)
    print("The stack is down." if directories else f"No stack is in {state}.", file=sys.stderr)


def _port(directory: Path) -> int | None:
    file = directory / "port"
    return int(file.read_text()) if file.exists() else None


def _pid(directory: Path) -> int | None:
    """The server's pid while it lives. After a crash or a reboot, that number may be another's."""
    try:
        with (directory / "pid").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return int((directory / "pid").read_text())
    except FileNotFoundError:
        pass
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/stack", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["up", "down"])
    parser.add_argument(
        "--full-speed", action="store_true", help="tune Kafka's JVM for load, not for a quick start"
    )
    arguments = parser.parse_args()
    state = Path(os.environ.get("STACK_DIR") or Path(__file__).parents[2] / ".stack")
    try:
        if arguments.action == "up":
            print(up(state, arguments.full_speed))
        else:
            down(state)
    except (Missing, FailedToStart, OSError) as error:
        sys.exit(f"scripts/stack: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
