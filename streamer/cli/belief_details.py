"""The tables of the details that `streamer query` can add to one belief."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from rich.console import RenderableType

from streamer.cli import output
from streamer.cli.output import interval, line, plural, probability
from streamer.kinds import KINDS

if TYPE_CHECKING:
    from streamer.queries.belief import Belief
    from streamer.queries.belief_details import Density, Next


def sections(belief: "Belief", outcomes: Sequence[str], limit: int) -> Iterator[RenderableType]:
    """What to print below the belief's own table, which lists `outcomes`."""
    yield from _dispersion(belief, outcomes)
    if above := belief.above:
        chance = probability(above.probability)
        yield line(f"P(rate of {above.outcome} > {above.rate:.10g}) = {chance}")
    if following := belief.next_counts:
        counts = ", ".join(f"{n:,} × {name}" for name, n in following.counts.items())
        yield line(f"P(next: {counts}) = {probability(following.probability)}")
    if belief.log_evidence is not None:
        yield line(f"log-likelihood at the MLE = {belief.log_likelihood:,.4f}")
        yield line(f"log evidence = {belief.log_evidence:,.4f}")
    for table in _tables(belief, outcomes, limit):
        yield line("")
        yield table


def _dispersion(belief: "Belief", outcomes: Sequence[str]) -> Iterator[RenderableType]:
    yes, varying = KINDS[belief.kind].yes, belief.dispersion or {}
    yes = belief.labels[0] if belief.labels else yes
    for outcome in [yes] if yes else outcomes:
        if found := varying.get(outcome):
            heading = output.interval_heading(belief.level)
            yield line(found.in_words("the rate" if yes else f"the share of {outcome}"), "yellow")
            yield line(f"  {heading} that allows for it: {interval(found.interval)}")


def _tables(belief: "Belief", outcomes: Sequence[str], limit: int) -> Iterator[RenderableType]:
    if hdi := belief.hdi:
        heading = f"highest-density {output.interval_heading(belief.level)}"
        rows = ([o, interval(ends) if (ends := hdi[o]) else "no single peak"] for o in outcomes)
        yield output.table(["outcome", heading], rows)
    if belief.next:
        yield _next(belief.next, limit)
    if belief.density:
        yield _density(belief.density)
    if belief.draws:
        draws = zip(*(belief.draws[outcome] for outcome in outcomes), strict=True)
        numbered = ([str(i), *map(probability, draw)] for i, draw in enumerate(draws, 1))
        yield output.table(["draw", *outcomes], numbered)


def _next(forecast: "Next", limit: int) -> RenderableType:
    """The `limit` likeliest numbers, in order."""
    chances = forecast.probabilities
    at_least = list(accumulate(reversed(chances)))[::-1]
    shown = sorted(sorted(range(len(chances)), key=lambda k: -chances[k])[:limit])
    rows = ([f"{k:,}", probability(chances[k]), probability(round(at_least[k], 10))] for k in shown)
    heading = f"{forecast.outcome} in the next {plural(forecast.trials, 'trial')}"
    return output.table([heading, "exactly", "at least"], rows, left=0)


def _density(curves: "Density") -> RenderableType:
    points = zip(curves.x, curves.prior, curves.likelihood, curves.posterior, strict=True)
    rows = ([f"{x:.8g}", *(f"{height:.4g}" for height in heights)] for x, *heights in points)
    return output.table([f"rate of {curves.outcome}", "prior", "likelihood", "posterior"], rows)
