"""Amounts as people read them, and the tables of `streamer query` for an amount model."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from streamer.cli import key_tables, output
from streamer.cli.output import interval_heading, line, number, plural, probability

if TYPE_CHECKING:
    from streamer.queries.amounts.belief import AmountBelief, AmountBusiest
    from streamer.queries.amounts.estimates import AmountEstimate


def amount(value: float | None, ends: Sequence[float] | None = None) -> str:
    """Five figures, and more where it takes them to tell the `ends` of its interval apart.

    >>> amount(137.54321), amount(-1234567.8), amount(0.00001), amount(None)
    ('137.54', '-1,234,568', '0.00001', '–')
    >>> amount(1e9 + 0.25, (1e9, 1e9 + 0.5))
    '1,000,000,000.25'
    """
    if not value:
        return "–" if value is None else "0"
    whole_figures = math.floor(math.log10(abs(value))) + 1
    decimals = 5 - whole_figures
    if ends and ends[1] > ends[0]:
        decimals = max(decimals, 1 - math.floor(math.log10(ends[1] - ends[0])))
    if whole_figures < -12:
        return f"{value:.3g}"
    text = f"{value:,.{max(min(decimals, 15 - whole_figures), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def exact(value: float | None) -> str:
    """For what was counted rather than estimated."""
    return "–" if value is None else amount(value, (0, 1e-300))


def between(ends: Sequence[float] | None) -> str:
    """With "to", since a dash would be taken for a sign."""
    return f"{amount(ends[0], ends)} to {amount(ends[1], ends)}" if ends else "–"


def statistic(quantile: float | str | None) -> str:
    """
    >>> statistic(None), statistic(0.5), statistic("0.999")
    ('mean', 'p50', 'p99.9')
    """
    return "mean" if quantile is None else f"p{float(quantile) * 100:.12g}"


def estimate_cells(found: "AmountEstimate") -> list[str]:
    return [
        number(found.observations),
        amount(found.value, found.interval),
        between(found.interval),
    ]


def estimate_headings(quantile: float | None, level: float) -> list[str]:
    return ["observations", statistic(quantile), interval_heading(level)]


def belief_table(belief: "AmountBelief") -> RenderableType:
    b = belief
    title = f"{b.model} / {b.key}: {plural(b.observations, 'observation')}"
    if b.effective_observations:
        title += f", which say as much as {number(b.effective_observations)} unweighted"
    head = [line(title, "bold"), *output.span_lines(b.span)]
    if b.range is None:
        return Group(*head)
    rows = [["mean", amount(b.mean, b.interval), between(b.interval)]]
    for q, found in b.quantiles.items():
        name = statistic(q) + " *" * found.rough
        rows.append([name, amount(found.value, found.interval), between(found.interval)])
    table = output.table(["", "estimate", interval_heading(b.level)], rows)
    return Group(*head, table, *_notes(b), *_details(b))


def busiest_table(answer: "AmountBusiest") -> RenderableType:
    first = answer.keys[0]
    headings = ["key", *estimate_headings(None, first.level), *map(statistic, first.quantiles)]
    rows = [
        [
            *(b.key, number(b.observations), amount(b.mean, b.interval), between(b.interval)),
            *(amount(q.value, q.interval) for q in b.quantiles.values()),
        ]
        for b in answer.keys
    ]
    wider = [between(b.dispersion["mean"].interval) if b.dispersion else "" for b in answer.keys]
    return key_tables.table(headings, rows, wider, of="mean")


def _notes(b: "AmountBelief") -> Iterator[RenderableType]:
    assert b.range
    if any(found.rough for found in b.quantiles.values()):
        yield line("* too few amounts lie beyond it, so its interval may be too narrow", "dim")
    for found in (b.dispersion or {}).values():
        yield line(found.in_words("the mean"), "yellow")
        yield line(f"  {interval_heading(b.level)} that allows for it: {between(found.interval)}")
    yield line(
        f"sum {amount(b.sum) if b.effective_observations else exact(b.sum)}, sd {amount(b.sd)}"
    )
    outside = f"P(next is outside) ≤ {probability(b.range.outside)}"
    yield line(f"range {exact(b.min)} to {exact(b.max)}, {outside}")


def _details(b: "AmountBelief") -> Iterator[RenderableType]:
    if above := b.above:
        ends = f"{interval_heading(b.level)} {output.interval(above.interval)}"
        yield line(f"P(next > {exact(above.amount)}) = {probability(above.probability)}, {ends}")
        least, most = map(number, above.observations)
        cut = f"{least} to {most} were above it; it cuts a bucket"
        yield line(f"{least} of them above it" if least == most else cut, "dim")
    if b.buckets:
        rows = ([exact(each.low), exact(each.high), number(each.count)] for each in b.buckets)
        yield from (line(""), output.table(["from", "to", "count"], rows, left=0))
    if b.draws:
        ends_of_draws = min(b.draws), max(b.draws)
        draws = ([str(i), amount(draw, ends_of_draws)] for i, draw in enumerate(b.draws, 1))
        yield from (line(""), output.table(["draw", "value"], draws))
