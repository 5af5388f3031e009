"""What a run leaves: its figures as Markdown, or else the evidence of its failure."""

import signal
import subprocess
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from scripts.chaos.faults import WORKERS
from scripts.chaos.soak import Soak
from tests.faults.full_workload import FullWorkload
from tests.faults.pipeline import Pipeline


def figures(soak: Soak, workload: FullWorkload) -> str:
    rig, reader, distinct = soak.rig, soak.reader, workload.distinct()
    overall = {
        "Events": f"{workload.events:,}",
        "Kafka records": f"{workload.records_by_kind.total():,}",
        "Distinct ids, and units": f"{distinct['ids']:,}, {distinct['units']:,}",
        "Bad records or observations, each one dead letter": f"{workload.dead_letters.total():,}",
        "Workers at a time, and in all": f"{WORKERS}, {len(rig.workers)}",
        "Faults": soak.played.total(),
        "Faults that began during another": soak.overlapped,
        "Questions answered meanwhile": f"{reader.answers:,}",
        "Questions that failed with streamer's own errors": f"{reader.errors.total():,}",
        "Comparisons of every count": soak.comparisons,
        "Counts in the last comparison": f"{sum(map(len, rig.counted().values())):,}",
        "Counts that differed": len(soak.differences),
        "Slowest exit on SIGTERM": f"{soak.workers.slowest_stop:.1f} s",
        "Duration": f"{soak.seconds:,.0f} s",
    }
    by_kind = [
        (kind, f"{events:,}", f"{workload.records_by_kind[kind]:,}")
        for kind, events in workload.events_by_kind.items()
    ]
    refusals = [
        (f"`{code}`: {cause}", f"{n:,}") for (code, cause), n in reader.errors.most_common()
    ]
    faults = ", ".join(f"{name} ({n})" for name, n in sorted(soak.played.items()))
    tables = [
        _table(["Figure", "Value"], overall.items()),
        _table(["Kind", "Events", "Kafka records"], by_kind),
        _table(["Why a question failed", "Times"], refusals),
    ]
    return "\n\n".join([*tables, f"Faults: {faults}."])


def leave_evidence(rig: Pipeline, directory: Path) -> None:
    """Beside the servers' own logs and data: each worker's log and stacks, and the positions."""
    (directory / "failure.txt").write_text(traceback.format_exc())
    views: dict[str, Callable[[], Iterable[object]]] = {
        "offsets": lambda: sorted(rig.beliefs.store.offsets().items()),
        "reports": lambda: rig.beliefs.store.reports().values(),
        "partitions": lambda: rig.beliefs.status().partitions,
    }
    for name, view in views.items():
        try:
            text = "\n".join(map(str, view()))
        except Exception:
            text = traceback.format_exc()
        (directory / f"{name}.txt").write_text(text)
    for number, worker in enumerate(rig.workers, 1):
        worker.signal(signal.SIGABRT)  # at which its fault handler logs every thread's stack
        worker.signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            worker.wait(10)
        (directory / f"worker-{number}-pid-{worker.pid}.log").write_text(worker.logs)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in [header, *rows])
    return "\n".join([head, "|---|" + "---:|" * (len(header) - 1), *body])
