"""How well a model predicts: its own events as they came, or events that it has not counted."""

import heapq
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, structs
from scipy import special

from streamer.core.labelled import Item
from streamer.core.observations import KindName
from streamer.core.priors import Prior
from streamer.core.segments import Segment
from streamer.errors import BadRequest, quoted
from streamer.inference import scores
from streamer.inference.evidence import log_evidence
from streamer.inference.posterior import Floats
from streamer.inference.sparse import Indices, stacks
from streamer.queries import prior_warnings
from streamer.queries.classifier_score import Classified, Confusion
from streamer.queries.grid import Grid, grid_of, stated_prior, whole
from streamer.queries.held_out import Event, HeldOut
from streamer.queries.key_prior import KeyPrior
from streamer.queries.question import AboutCounts, Answer, Behind, Categories, Label, Span
from streamer.queries.view import Counts, View
from streamer.store.protocol import Store

MOST_UNSEEN = 100
_MOSTLY = 10  # unseen outcomes to each known one; a text of one word may well be known
_LARGEST_LOSS = 700  # past it, the perplexity would overflow


class ScoreQuestion(AboutCounts, frozen=True, kw_only=True):
    """Log loss and perplexity: prequential, or on held-out events, which are not counted.

    With labelled `items`, the model is scored as a classifier: also its AUC and confusion.
    """

    events: Annotated[
        list[Event] | None, Meta(description="Held-out observations; their model may be left out")
    ] = None
    category: Annotated[
        Categories | None, Meta(description="Score this category against all others, as a coin")
    ] = None
    items: Annotated[
        list[Item] | None, Meta(description="Things to classify, each with its true key")
    ] = None
    key_prior: KeyPrior = None
    positive: Annotated[
        Label | None, Meta(description="Of a classifier: the key that the AUC and curves are about")
    ] = None


class Unseen(Answer, frozen=True, kw_only=True):
    """What the held-out events had and the model does not."""

    observations: int
    categories: int
    counts: dict[str, int]
    """Outcomes that the model gives no probability, up to 100. They are not in the log loss."""
    keys: int
    key_observations: int
    """Keys with no counts, and their scored events. The prior predicted those.

    For a classifier: labels that have no probability, and their items.
    """


class Roc(Answer, frozen=True, kw_only=True):
    """From (0, 0) to (1, 1). Each point says yes to every forecast at or above its threshold."""

    threshold: list[float | None]
    false_positive_rate: list[float]
    true_positive_rate: list[float]


class Bin(Answer, frozen=True, kw_only=True):
    """Events with similar forecasts: the mean forecast, and how often it came true."""

    predicted: float
    observed: float
    observations: int


class Score(Answer, frozen=True, kw_only=True):
    """`log_loss` is in nats an event. It and `perplexity` are None when nothing was scored.

    For a classifier, an event is an item, and what is predicted is its key.
    """

    model: str
    kind: KindName
    prior: Prior
    prequential: bool
    observations: float
    log_loss: float | None
    perplexity: float | None
    unseen: Unseen | None = None
    auc: float | None = None
    roc: Roc | None = None
    """`auc` and `roc` need held-out events of a yes or no, with at least one of each."""
    calibration: list[Bin] | None = None
    confusion: Confusion | None = None
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


def score(store: Store, question: ScoreQuestion) -> Score:
    view = View(store, question)
    if question.items is not None:
        return _on_items(view, question.items, question)
    if question.key_prior is not None or question.positive is not None:
        raise BadRequest("a key prior and a positive key are for a classifier: give labelled items")
    rows = view.rows()
    if question.events is not None:
        held_out = HeldOut(view.model.name, view.model.kind, time.time())
        held_out.add(question.events)
        return _on_held_out(view, rows, view.as_counted(held_out.rows()), question.category)
    grid = grid_of(view, [(0, rows)], question.category)
    view.warnings += prior_warnings.of_grid(view, grid)
    parts = stacks(grid.prior, grid.cells, widest=len(grid.prior))
    total = sum(float(log_evidence(part.prior, part.counts[:, 0]).sum()) for part in parts)
    n = float(grid.cells.n.sum())
    # Under a half-life the counts can fade to so little that the ratio is all rounding.
    return _score(view, True, n, abs(total) / n if n > 1e-6 else None)


def _score(view: View, prequential: bool, observations: float, loss: float | None) -> Score:
    return Score(
        model=view.model.name,
        kind=view.model.kind,
        prior=stated_prior(view),
        prequential=prequential,
        observations=whole(observations),
        log_loss=loss,
        perplexity=None if loss is None or loss > _LARGEST_LOSS else math.exp(loss),
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def _on_held_out(
    view: View,
    rows: Mapping[str, Counts],
    events: dict[str, dict[str, int]],
    category: Categories | None,
) -> Score:
    learned = {key: rows[key] for key in events if rows.get(key)}
    known = set(view.outcomes_with(*learned.values()))
    unknown: Counter[str] = Counter()
    # Against one category any other outcome is a no, whether or not the model has seen it.
    a_no = None if category is None else min(known - {view.yes(category)}, default=None)
    for row in events.values():
        strange = {name: row.pop(name) for name in row.keys() - known}
        if a_no is None:
            unknown.update(strange)
        elif strange:
            row[a_no] = row.get(a_no, 0) + sum(strange.values())

    grid = grid_of(view, [(0, learned), (1, events)], category)
    counted = grid._replace(cells=grid.cells.take(grid.cells.step == 0))
    view.warnings += prior_warnings.of_grid(view, counted)
    tested = grid.cells.take(grid.cells.step == 1)
    n = float(tested.n.sum())
    loss = scores.log_loss(_forecasts(grid, tested.key, tested.outcome), tested.n) if n else None
    new_keys = [key for key, row in events.items() if row and key not in learned]
    unseen = _unseen(unknown, len(new_keys), sum(sum(events[key].values()) for key in new_keys))
    answer = structs.replace(_score(view, False, n, loss), unseen=unseen)
    if not n or (view.kind.yes is None and category is None):
        return answer
    keys = np.arange(len(grid.keys))
    yes, no = tested.dense(tested.outcome, tested.key, (2, len(keys)))
    return _with_curves(answer, _forecasts(grid, keys, np.zeros_like(keys)), yes, no)


def _on_items(view: View, items: Sequence[Item], question: ScoreQuestion) -> Score:
    if question.events is not None or question.category is not None:
        raise BadRequest("items are scored by themselves, with no events and no one outcome")
    found = Classified(view, items, question.key_prior)
    strange = np.flatnonzero(~found.is_possible)
    labels, n = {found.labels[at] for at in strange.tolist()}, int(found.counts[strange].sum())
    if labels:
        view.warnings.append(
            f"the model gives no probability to the label {quoted(min(labels))}"
            + (f" and {len(labels) - 1:,} more" if len(labels) > 1 else "")
            + f"; such items ({n:,}) count as mistakes, and are not in the log loss"
        )
    known = found.counts @ found.shown.table.sum(axis=1)
    if found.shown.unseen.total() > _MOSTLY * known:
        view.warnings.append(
            f"the model has not seen {'most' if known else 'any'} of the items' outcomes, such as "
            f"{quoted(next(iter(found.shown.unseen)))}; if that is a text, split it into words"
        )
    last_of_two = found.keys[-1] if len(found.keys) == 2 else None
    positive = last_of_two if question.positive is None else str(question.positive)
    confusion = found.confusion(positive)
    answer = structs.replace(
        _score(view, False, float(found.counts.sum()), found.log_loss()),
        unseen=_unseen(found.shown.unseen, len(labels), n),
        confusion=confusion,
    )
    if positive is None:
        areas = [key.auc for key in confusion.keys if key.auc is not None]
        return structs.replace(answer, auc=statistics.fmean(areas) if areas else None)
    odds, yes, no = found.against_rest(positive)
    return _with_curves(answer, odds, yes, no, special.expit) if len(odds) else answer


def _unseen(outcomes: Counter[str], keys: int, key_observations: int) -> Unseen:
    return Unseen(
        observations=outcomes.total(),
        categories=len(outcomes),
        counts=dict(heapq.nsmallest(MOST_UNSEEN, outcomes.items(), lambda x: (-x[1], x[0]))),
        keys=keys,
        key_observations=key_observations,
    )


def _forecasts(grid: Grid, key: Indices, outcome: Indices) -> Floats:
    """The predictive of each (key, outcome), from the grid's step 0."""
    learned, width = grid.cells.take(grid.cells.step == 0), len(grid.prior)
    pairs = np.r_[learned.key * width + learned.outcome, key * width + outcome]
    distinct, which = np.unique(pairs, return_inverse=True)
    counts = learned.summed(which[: len(learned.n)], len(distinct))[which[len(learned.n) :]]
    totals = learned.summed(learned.key, len(grid.keys))
    result: Floats = (grid.prior[outcome] + counts) / (grid.prior.sum() + totals[key])
    return result


def _with_curves(
    answer: Score,
    forecast: Floats,
    yes: Floats,
    no: Floats,
    probability: Callable[[Floats], Floats] = np.asarray,
) -> Score:
    binned = scores.calibration(probability(forecast), yes, no)
    bins = zip(*(part.tolist() for part in binned), strict=True)
    calibration = [Bin(predicted=p, observed=hits / n, observations=int(n)) for p, hits, n in bins]
    answer = structs.replace(answer, calibration=calibration)
    if not (yes.any() and no.any()):
        return answer
    thresholds, false, true = scores.roc(forecast, yes, no)
    roc = Roc(
        threshold=[None, *probability(thresholds).tolist()],
        false_positive_rate=[0.0, *false.tolist()],
        true_positive_rate=[0.0, *true.tolist()],
    )
    return structs.replace(answer, auc=scores.auc(false, true), roc=roc)
