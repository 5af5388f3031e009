"""python -m benchmarks [ours|profile|WORKLOAD]…"""

import argparse
from contextlib import ExitStack

from benchmarks import ours
from benchmarks.backlog import Backlog, load
from benchmarks.profiling import profile
from benchmarks.tables import show_runs
from benchmarks.workloads import MAIN, VARIANTS
from scripts.servers import Kafka

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=["ours"])
parser.add_argument("--records", type=int, default=5_000_000)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--kafka", help="a running broker, where backlogs are kept between runs")
parser.add_argument("--profile", action="store_true")
options = parser.parse_args()
workloads = {"ours": MAIN} | {workload.name: workload for workload in VARIANTS}
with ExitStack() as stack:
    kafka = options.kafka or stack.enter_context(Kafka(full_speed=True)).address
    for workload in map(workloads.__getitem__, options.names):
        size = workload.size(options.records)
        backlog = load(Backlog(kafka, f"bench-{workload.name}-{size}", workload, size))
        if options.profile:
            profile(backlog)
        else:
            runs = [ours.drain(backlog) for _ in range(options.rounds)]
            show_runs("One worker", "Workload", {workload.title: runs})
