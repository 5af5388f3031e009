"""Beliefs over HTTP from one process: python -m benchmarks.http

The request rate, from wrk, is set beside that of a stock route that returns a constant, in the same
application. Latency is taken at a steady 500 requests a second, from when each request was due,
while another process observes 10,000 events a second for the same keys.
"""

import argparse
import asyncio
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

import streamer
from benchmarks.measure import Watched, cpu_seconds, watched
from benchmarks.tables import show, spread
from scripts.servers import Kafka, Redis
from streamer.core.observations import Observation
from streamer.web import server
from streamer.web.access import Access
from streamer.web.app import create_app

KEYS = 10_000
BELIEF = "/v1/models/clicks/belief?key=ad-"
CONSTANT = "/constant?key=ad-"
CONNECTIONS = 64
ASKED_A_SECOND = 500
OBSERVED_A_SECOND = 10_000

Settings = Mapping[str, str]


def serve() -> None:
    """What `streamer serve` runs, and the constant as its first route, the quickest to match."""

    async def constant(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    app = create_app(streamer.connect(), Access())
    app.routes.insert(0, Route("/constant", constant))
    listener = server.listen("127.0.0.1", 0, beyond_loopback=False)
    running = server.server_of(app)
    print("port", listener.getsockname()[1], flush=True)
    running.run([listener])


def observe() -> None:
    rng, started = random.Random(0), time.monotonic()
    with streamer.connect() as beliefs:
        print("observing", flush=True)
        for tick in range(1, 10**9):
            for _ in range(OBSERVED_A_SECOND // 100):
                beliefs.observe("clicks", f"ad-{rng.randrange(KEYS)}", success=rng.random() < 0.1)
            time.sleep(max(started + tick / 100 - time.monotonic(), 0))


def throughput(api: Watched, port: int, path: str, seconds: int) -> tuple[float, float]:
    """Requests a second, and the server's CPU seconds for each."""
    with TemporaryDirectory() as scratch:
        script = Path(scratch, "keys.lua")
        url = f'"{path}" .. math.random(0, {KEYS - 1})'
        script.write_text(f"request = function() return wrk.format(nil, {url}) end")
        command = ["wrk", "-t1", "-T30", f"-c{CONNECTIONS}", f"-d{seconds}", f"-s{script}"]
        before = cpu_seconds(api.pid)
        said = subprocess.check_output([*command, f"http://127.0.0.1:{port}"], text=True)
    done, rate = re.search(r"(\d+) requests in", said), re.search(r"Requests/sec: *(\S+)", said)
    if not done or not rate or "Non-2xx" in said or "Socket errors" in said:
        raise SystemExit(f"some requests failed:\n{said}")
    return float(rate[1]), (cpu_seconds(api.pid) - before) / int(done[1])


async def latencies(port: int, seconds: int) -> list[float]:
    """A slow answer holds up no later request, so a stall counts against all that it delays."""
    idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def ask(key: int, due: float) -> float:
        reader, writer = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"GET {BELIEF}{key} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        if not (length := re.match(rb"HTTP/1.1 200 .*content-length: (\d+)", head, re.DOTALL)):
            raise SystemExit(f"a request failed:\n{head.decode()}")
        await reader.readexactly(int(length[1]))
        idle.append((reader, writer))
        return time.perf_counter() - due

    rng, started, asked = random.Random(1), time.perf_counter(), []
    for i in range(seconds * ASKED_A_SECOND):
        due = started + i / ASKED_A_SECOND
        await asyncio.sleep(due - time.perf_counter())
        asked.append(asyncio.create_task(ask(rng.randrange(KEYS), due)))
    return await asyncio.gather(*asked)


@contextmanager
def child(settings: Settings, *command: str) -> Iterator[Watched]:
    env = {f"STREAMER_{name.upper()}": value for name, value in settings.items()}
    env["PYTHONPATH"] = str(Path(__file__).parents[1])
    with watched([sys.executable, "-m", *command], env) as process:
        yield process


def measure(name: str, settings: Settings, rounds: int, seconds: int) -> tuple[list[str], ...]:
    rng = random.Random(2)
    sizes = (rng.randrange(10, 10_000) for _ in range(KEYS))
    seen = [
        Observation("clicks", f"ad-{key}", successes=rng.randrange(n // 5), trials=n)
        for key, n in enumerate(sizes)
    ]
    with ExitStack() as stack:
        beliefs = stack.enter_context(streamer.connect(**settings))
        if settings["kafka"]:
            stack.enter_context(child(settings, "streamer", "worker"))
        beliefs.write([seen], wait=True)
        api = stack.enter_context(child(settings, "benchmarks.http", "--role", "serve"))
        port = int(api.line_with("port").split()[1])
        throughput(api, port, BELIEF, 1)
        runs = [
            [throughput(api, port, p, seconds) for p in (CONSTANT, BELIEF)] for _ in range(rounds)
        ]
        with child(settings, "benchmarks.http", "--role", "observe") as producer:
            idle = beliefs.model("clicks").observations
            producer.until(lambda: beliefs.model("clicks").observations > idle + OBSERVED_A_SECOND)
            before, started = beliefs.model("clicks").observations, time.monotonic()
            waits = asyncio.run(latencies(port, rounds * seconds))
            counted = (beliefs.model("clicks").observations - before) / (time.monotonic() - started)
    constant, belief = zip(*runs, strict=True)
    rates = [
        name,
        *(spread(rate for rate, _ in each) for each in (constant, belief)),
        spread((b[0] / c[0] for c, b in runs), digits=2),
        *(f"{median(cpu for _, cpu in each) * 1e6:.0f}" for each in (constant, belief)),
    ]
    marks = median(waits), quantiles(waits, n=100)[-1], max(waits)
    return rates, [name, f"{counted:,.0f}", *(f"{mark * 1000:.1f}" for mark in marks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=2, help="of each round")
    parser.add_argument("--role", choices=["serve", "observe"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role:
        return {"serve": serve, "observe": observe}[options.role]()
    if not shutil.which("wrk"):
        raise SystemExit("this needs wrk: apt-get install wrk, or brew install wrk")
    with TemporaryDirectory() as scratch:
        embedded = {"store": str(Path(scratch, "streamer.db")), "kafka": ""}
        rows = [measure("Embedded", embedded, options.rounds, options.seconds)]
    with Kafka() as kafka, Redis() as redis:
        pipeline = {"store": redis.url, "kafka": kafka.address}
        rows.append(measure("Kafka and Redis", pipeline, options.rounds, options.seconds))
    rates, waits = zip(*rows, strict=True)
    show(
        f"Requests a second, over {CONNECTIONS} connections and {KEYS:,} keys",
        ["Store", "A constant", "A belief", "Ratio", "CPU µs, constant", "CPU µs, belief"],
        rates,
    )
    show(
        f"Milliseconds for a belief, at {ASKED_A_SECOND} a second during ingest",
        ["Store", "Counted a second", "Median", "p99", "Most"],
        waits,
    )
    return None


if __name__ == "__main__":
    main()
