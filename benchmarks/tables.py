"""Figures as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.measure import Run

MB = 10**6


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def spread(values: Iterable[float], digits: int = 0) -> str:
    """The median, and the least and the most."""
    ordered = sorted(values)
    middle, least, most = (f"{v:,.{digits}f}" for v in (median(ordered), ordered[0], ordered[-1]))
    return middle if len(ordered) == 1 else f"{middle} ({least}–{most})"


def show_runs(title: str, heading: str, runs: Iterable[tuple[str, Sequence[Run]]]) -> None:
    header = [heading, "Events", "A second", "Seconds", "CPU s", "Redis CPU s"]
    rows = [[name, *_cells(each)] for name, each in runs]
    show(title, [*header, "A CPU second", "Peak MB"], rows)


def _cells(runs: Sequence[Run]) -> list[str]:
    redis_cpu, peak = median(r.redis_cpu for r in runs), median(r.peak_memory for r in runs)
    return [
        f"{runs[0].events:,}",
        spread(run.rate for run in runs),
        f"{median(run.seconds for run in runs):.2f}",
        f"{median(run.cpu for run in runs):.2f}",
        f"{redis_cpu:.2f}" if redis_cpu else "–",
        f"{median(run.cpu_rate for run in runs):,.0f}",
        f"{peak / MB:,.0f}" if peak else "–",
    ]
