"""streamer beside its peers, on one broker and the same records. README.md gives the method."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks import sections
from benchmarks.contests import CONTESTS, ENTRANTS
from benchmarks.measure import Failed
from benchmarks.profiling import profile
from benchmarks.sections import Bench
from benchmarks.setting_up import bench_for, parse
from benchmarks.targets import show_targets
from benchmarks.workloads import Miscounted

_OTHERS = {"observe": sections.observe, "latency": sections.latency, "memory": sections.memory}
_NAMES = [*CONTESTS, *ENTRANTS, *_OTHERS]


def run(bench: Bench, asked: Sequence[str]) -> bool:
    """A section that fails does not stop the others. Returns whether none did."""
    parts: list[Callable[[Bench], None]] = []
    for contest, (title, entrants) in CONTESTS.items():
        if names := [name for name in entrants if name in asked or contest in asked]:
            parts.append(partial(sections.contest, title=title, names=names))
    parts += [section for name, section in _OTHERS.items() if name in asked]
    whole = True
    for part in parts:
        try:
            part(bench)
        except (Failed, Miscounted, subprocess.CalledProcessError) as error:
            print(f"\n**A section failed:** {error}", flush=True)
            whole = False
    show_targets(bench)
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(_NAMES)}")
    parser.add_argument("--profile", action="store_true", help="our worker on their records")
    options = parse(parser, fewest_records=10_000)
    known = list(ENTRANTS) if options.profile else _NAMES
    for name in set(options.names) - set(known):
        parser.error(f"{name} is not one of: {', '.join(known)}")
    with bench_for(options) as bench:
        if options.profile:
            for name in options.names or ["ours"]:
                profile(bench.backlog(ENTRANTS[name].workload, ENTRANTS[name].share))
        elif not run(bench, options.names or _NAMES):
            sys.exit(1)


if __name__ == "__main__":
    main()
