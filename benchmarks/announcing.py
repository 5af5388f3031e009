"""From a fault to the webhook's message: python -m benchmarks.announcing

A real Kafka, Redis, worker and notifier, with the default timing. Each round has a model of its
own with one busy key: 100 events a second, in steps of 10 s, under the rule "above 2% in 5
minutes". Its window is first filled with events that fail at 0.5%, and then the rate goes to 30%.
The rounds overlap, and begin 1.7 s apart, so that they meet the notifier's looks at all phases.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import streamer
from scripts.servers import Kafka, Redis

RATE, WINDOW, BEFORE, AFTER = 100, 300, 0.005, 0.3
TICK = 0.1
TARGET = 30


def receiver(arrivals: dict[str, float]) -> HTTPServer:
    """Notes when each rule was first announced as firing."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if message["status"] == "firing":
                arrivals.setdefault(message["text"].split()[2].rstrip(","), time.monotonic())
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def delays(beliefs: streamer.Beliefs, rounds: int, arrivals: dict[str, float]) -> list[float]:
    chance, names = random.Random(0), [f"round-{n}" for n in range(rounds)]
    for name in names:
        beliefs.define(name, kind="coin", step="10s")
        beliefs.define_rule(name, model=name, above=0.02, window="5m")
        for second in range(WINDOW):
            failed = sum(chance.random() < BEFORE for _ in range(RATE))
            beliefs.observe(name, "/", successes=failed, trials=RATE, time=time.time() - second)
    beliefs.flush(wait=True)
    start = time.monotonic()
    shifts = {name: start + 10 + 1.7 * n for n, name in enumerate(names)}
    for tick in range(int((max(shifts.values()) - start + 4 * TARGET) / TICK)):
        if len(arrivals) == rounds:
            break
        time.sleep(max(start + tick * TICK - time.monotonic(), 0))
        for name, shift in shifts.items():
            rate = AFTER if time.monotonic() >= shift else BEFORE
            for _ in range(int(RATE * TICK)):
                beliefs.observe(name, "/", success=chance.random() < rate)
    return [arrivals.get(name, float("inf")) - shift for name, shift in shifts.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    rounds = parser.parse_args().rounds
    arrivals: dict[str, float] = {}
    with Kafka() as kafka, Redis() as redis, receiver(arrivals) as hook, ExitStack() as started:
        env = {name: value for name, value in os.environ.items() if "STREAMER_" not in name}
        env |= {"STREAMER_KAFKA": kafka.address, "STREAMER_STORE": redis.url, "no_proxy": "*"}
        env["STREAMER_WEBHOOK"] = f"http://127.0.0.1:{hook.server_port}/"
        for command in "worker", "notify":
            process = subprocess.Popen([sys.executable, "-m", "streamer", command], env=env)
            started.callback(started.enter_context(process).terminate)
        with streamer.connect(kafka=kafka.address, store=redis.url, namespace="streamer") as client:
            found = delays(client, rounds, arrivals)
    print("| Seconds from the fault to the message | Least | Median | Most | Target |")
    print("|---|--:|--:|--:|--:|")
    figures = " | ".join(f"{pick(found):.1f}" for pick in (min, statistics.median, max))
    print(f"| {rounds} rounds | {figures} | {TARGET} |")
    sys.exit(not 0 < min(found) <= max(found) <= TARGET)


if __name__ == "__main__":
    main()
