"""Feeding the flights file, against csv.DictReader into River: python -m benchmarks.feed

Each contender is a process of its own, and reports the time of its work without its imports.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks.environments import RIVER, environment
from benchmarks.tables import MB, show
from producers.flights import data_file

FLIGHTS = 336_776

_MEASURED = """
import json, sys, time, re, pathlib
path = sys.argv[1]
{imports}
start = time.perf_counter(), time.process_time()
{work}
seconds, cpu = time.perf_counter() - start[0], time.process_time() - start[1]
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())
print(json.dumps([seconds, cpu, int(peak[1]) * 1024, late]))
"""
_RIVER = """
beliefs = collections.defaultdict(proba.Beta)
with open(path, newline="") as file:
    for row in csv.DictReader(file):
        if row["arr_delay"] != "NA":
            beliefs[row["carrier"]].update(float(row["arr_delay"]) >= 15)
late = sum(belief.alpha - 1 for belief in beliefs.values())
"""
_OURS = """
with streamer.connect(store="streamer.db", kafka="") as beliefs:
    beliefs.define("late", kind="coin", **{definition})
    beliefs.feed(path, "late", success="arr_delay >= 15", **{mapping})
    late = beliefs.store.outcomes(beliefs.store.read("late").entry)["success"]
"""


def ours(definition: dict[str, str] | None = None, **mapping: str) -> str:
    work = _OURS.format(definition=definition or {}, mapping=mapping)
    return _MEASURED.format(imports="import streamer, streamer.files.feeding", work=work)


def measure(name: str, python: Path | str, script: str, path: Path, rounds: int) -> list[str]:
    """The table's row for the fastest of some rounds."""
    copies, runs = int(path.stem), []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            command = [str(python), "-c", script, str(path)]
            runs.append(json.loads(subprocess.check_output(command, cwd=scratch)))
    seconds, cpu, peak, late = min(runs, key=lambda run: run[1])
    if late != copies * 80_100:
        raise SystemExit(f"{name} counted {late} late flights")
    rows = copies * FLIGHTS
    figures = f"{rows:,}", f"{seconds:.2f}", f"{cpu:.2f}", f"{rows / cpu:,.0f}", f"{peak / MB:.0f}"
    return [name, *figures]


def repeated(folder: str, copies: int) -> Path:
    with zipfile.ZipFile(data_file()) as archive:
        header, _, rows = archive.read("flights.csv").partition(b"\n")
    path = Path(folder, f"{copies}.csv")
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[rows] * copies])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    river = _MEASURED.format(
        imports="import collections, csv\nfrom river import proba", work=_RIVER
    )
    history = {"step": "1d", "keep": "400d"}
    with tempfile.TemporaryDirectory() as folder:
        once, ten_times, python = repeated(folder, 1), repeated(folder, 10), sys.executable
        runs: list[tuple[str, Path | str, str, Path, int]] = [
            ("DictReader into River", environment(RIVER) / "python", river, once, rounds),
            ("streamer", python, ours(key="carrier"), once, rounds),
            ("streamer, ten times the rows", python, ours(key="carrier"), ten_times, 1),
            ("streamer, by tail number", python, ours(key="tailnum"), once, rounds),
            ("streamer, with times", python, ours(key="carrier", time="time_hour"), once, rounds),
            (
                "streamer, with daily history",
                python,
                ours(history, key="carrier", time="time_hour"),
                once,
                rounds,
            ),
        ]
        header = ["Contender", "Rows", "Seconds", "CPU s", "Rows a CPU second", "Peak MB"]
        show("Late flights by carrier, from a CSV file", header, [measure(*run) for run in runs])


if __name__ == "__main__":
    main()
