"""What the reader of a scorecard should know before acting on it."""

from collections.abc import Iterator

from streamer.core.times import format_duration
from streamer.errors import quoted, suggestion
from streamer.experiments.contributions import ROUNDED, UNITS
from streamer.queries.compare_warnings import MOST_UNDATED
from streamer.queries.scorecard.card import Card
from streamer.queries.scorecard.results import Results
from streamer.queries.verdict import listed

MOST_EXCLUDED = 0.01
MOST_UNRIPE = 0.25

EXPLORATORY = (
    "segments are exploratory: among many, some differ by chance, so test what you find here in "
    "an experiment of its own; the decision is from all units"
)


def about_units(card: Card, results: Results) -> Iterator[str]:
    control, everyone = card.variants[0], card.n.sum()
    if everyone and not card.n[0]:
        seen = [variant for variant, n in card.units.items() if n]
        yield f"the control {quoted(control)} has no units{suggestion(control, seen)}"
    if unplanned := card.variants[card.judged.stop :]:
        yield f"not in the split, and so never shipped: {listed(unplanned)}"
    if results.unlisted:
        yield f"{results.unlisted:,} more variants, with the fewest units, are left out"
    if (share := card.excluded / max(everyone + card.excluded, 1)) > MOST_EXCLUDED:
        yield (
            f"{share:.1%} of the units saw more than one variant and are excluded, which can bias "
            "the results; check that a unit always gets the same variant"
        )
    if rounded := int(card.sums.counted(ROUNDED).sum()):
        yield f"{rounded:,} of the units had too many events to keep exact times; they may be bots"
    yield from _about_time(card)


def about_metrics(card: Card, shipped: str | None) -> Iterator[str]:
    for name, by_variant in card.metrics.items():
        if card.n.any() and not card.sums.squares[name].any():
            yield f"{name} is 0 for every unit; check that its events arrive, with the same units"
        result, metric = by_variant.get(shipped or ""), card.experiment.metrics[name]
        if result and result.finding == "worse" and metric.margin is None:
            yield f"{name} is worse in {quoted(shipped)}, but is neither primary nor a guardrail"


def about_ripeness(card: Card, results: Results) -> Iterator[str]:
    """Until `within` runs out, making things happen sooner looks like making more happen."""
    within = card.experiment.ripening(card.experiment.goals)
    if (share := results.younger_than(within) / max(card.n.sum(), 1)) > MOST_UNRIPE:
        yield (
            f"{share:.0%} of the units have not had their full {format_duration(within)}, so a "
            "variant that only changes how soon things happen can look better or worse; "
            "ripe_only = true leaves them out"
        )


def _about_time(card: Card) -> Iterator[str]:
    n = card.sums.counted(UNITS)
    if any(result.adjusted for results in card.metrics.values() for result in results.values()):
        yield (
            "the variants' shares of the units changed over time, so their means cannot be "
            "compared; the lifts compare them step by step"
        )
    shared = ((n > 0) & (n[0] > 0)).any(axis=-1)
    if card.n[0] and (apart := [at for at in card.judged if card.n[at] and not shared[at]]):
        names = listed([card.variants[at] for at in apart])
        yield f"{names} never had units in the same step as the control, so time may explain a lift"
    if card.experiment.split is None and (undated := n[:, 0].sum()) > MOST_UNDATED * card.n.sum():
        yield (
            f"{undated / card.n.sum():.0%} of the units are in no kept step: if the shares "
            "changed in that time, the decision may be false; give a split, or a longer keep"
        )
