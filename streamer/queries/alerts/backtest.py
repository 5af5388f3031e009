"""When would a rule have fired? It is judged at each kept step, as `alerts` judges it."""

import time
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from streamer.core.dates import parse_time
from streamer.core.models import Catalog
from streamer.core.rule_checks import checked_rule
from streamer.core.rules import ModelRule, changed
from streamer.core.times import format_duration, format_time
from streamer.errors import BadRequest, Conflict
from streamer.inference.buckets import Floats
from streamer.inference.histograms import Places
from streamer.queries.alerts.judges import judge_of
from streamer.queries.alerts.looks import Flags, Looks, lasted
from streamer.queries.alerts.moments import look_at, moment
from streamer.queries.alerts.rules import RuleInfo, info
from streamer.queries.freshness import behind, explained
from streamer.queries.question import Answer, Question, Span
from streamer.store.protocol import Reading, Store

UNNAMED = "untitled"


class BacktestQuestion(Question, frozen=True, kw_only=True):
    """When a rule would have fired in the kept history, and for how long."""

    rule: Annotated[str | None, Meta(description="The rule's name")] = None
    settings: Annotated[
        dict[str, Any],
        Meta(description="A whole rule if they name a model, and else changes to the stored one"),
    ] = {}
    start: Annotated[str | float | None, Meta(description="Replay only from this time")] = None
    at: Annotated[str | float | None, Meta(description="Replay only up to this time")] = None
    limit: Annotated[int, Meta(ge=0, le=100_000, description="How many episodes to list")] = 20


class Episode(Answer, frozen=True, kw_only=True):
    """Steps in a row at whose ends one key fired. `message` and `value` are of the worst."""

    key: str
    start: str
    end: str
    duration: str
    steps: int
    ongoing: bool
    """It still fired at the last step."""
    message: str
    value: float | None


class Backtest(Answer, frozen=True, kw_only=True):
    rule: RuleInfo
    span: Span
    total: int
    """How many episodes there were."""
    per_day: float
    keys: int
    """How many keys ever fired."""
    firing_steps: int
    """At how many of the span's steps any key fired."""
    brief: int
    """How many episodes ended after one step. One more step of `for` would have spared those."""
    median: str | None
    longest: str | None
    noisiest: dict[str, int]
    """Up to five keys with the most episodes, and how many."""
    episodes: list[Episode]
    """The latest, up to the limit, in order of time."""
    warnings: list[str]


def backtest(store: Store, question: BacktestQuestion) -> Backtest:
    now, given = time.time(), _rule_of(store.catalog(), question)
    reading = store.read(given.model)
    model, late = reading.model, behind(store, reading)
    rule = ModelRule.of(model.name, checked_rule(model, given.rule))
    assert model.step and model.keep
    step, lengths = model.step, rule.lengths(model.step, model.keep)
    looks, warnings = _looks(store, reading, rule, question, now)
    judge, before = judge_of(store, model, rule), lengths.wait + bool(lengths.wait)

    latest: list[tuple[int, str, Episode]] = []
    counts: dict[str, int] = {}
    sizes = [np.zeros(0, np.intp)]
    is_firing, brief = np.zeros(len(looks.steps), bool), 0
    for block in judge.verdicts(looks.extended(before)):
        fires = lasted(block.holds, lengths.wait, looks.extended(before))[:, before:]
        key, start, stop = _episodes(fires)
        is_firing |= fires.any(axis=0)
        sizes.append(stop - start)
        brief += int(((stop - start == 1) & (stop < len(looks.steps))).sum())
        counts |= {k: n for k, n in zip(block.keys, np.bincount(key).tolist(), strict=False) if n}

        by_name = np.argsort(np.argsort(np.array(block.keys, object)))
        listed = np.lexsort([by_name[key], start])[::-1][: question.limit]
        key, start, stop = key[listed], start[listed], stop[listed]
        worst = _worst(block.strength[:, before:], key, start, stop) + before
        for row, first, end, found in zip(
            *(each.tolist() for each in (key, start, stop)), block.findings(key, worst), strict=True
        ):
            episode = Episode(
                key=block.keys[row],
                start=format_time((looks.steps.start + first) * step),
                end=format_time((looks.steps.start + end) * step),
                duration=format_duration((end - first) * step),
                steps=end - first,
                ongoing=end == len(looks.steps),
                message=found.message,
                value=found.value,
            )
            latest.append((first, episode.key, episode))
        latest = sorted(latest, reverse=True)[: question.limit]

    ordered = np.sort(np.concatenate(sizes)).tolist()
    return Backtest(
        rule=info(question.rule or UNNAMED, model, rule),
        span=Span(
            start=format_time(looks.steps.start * step),
            end=format_time(looks.steps.stop * step),
            step=format_duration(step),
            steps=len(looks.steps),
        ),
        total=len(ordered),
        per_day=len(ordered) * 86_400 / (len(looks.steps) * step),
        keys=len(counts),
        firing_steps=int(is_firing.sum()),
        brief=brief,
        median=format_duration(ordered[len(ordered) // 2] * step) if ordered else None,
        longest=format_duration(ordered[-1] * step) if ordered else None,
        noisiest=dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:5]),
        episodes=[episode for *_, episode in reversed(latest)],
        warnings=[*warnings, *judge.warnings, *([explained(model.name, late)] if late else [])],
    )


def _rule_of(catalog: Catalog, question: BacktestQuestion) -> ModelRule:
    if "model" in question.settings:
        return changed(None, question.settings)
    if question.rule is None:
        raise BadRequest("name the rule to replay, or give a model and the settings of one")
    return changed(catalog.rule(question.rule), question.settings)


def _looks(
    store: Store, reading: Reading, rule: ModelRule, question: BacktestQuestion, now: float
) -> tuple[Looks, list[str]]:
    """From the model's first kept event. If its history is long past, up to its last one."""
    model, horizon = reading.model, reading.horizon(now)
    assert model.step and model.keep
    busy = [step for step in store.steps(reading.entry) if horizon is not None and step >= horizon]
    if not busy:
        raise Conflict(f'"{model.name}" has no history to replay yet')
    at, warnings = moment(question.at, now), []
    if at - busy[-1] * model.step > model.keep + model.step:
        at = busy[-1] * model.step
        warnings.append(f'the replay ends with the last events of "{model.name}"')
    last, first = look_at(store, reading, rule, at, now), busy[0]
    if question.start is not None:
        first = max(first, int(parse_time(question.start) // model.step))
    if first >= last.steps.stop:
        kept = " to ".join(format_time(step * model.step) for step in (busy[0], busy[-1] + 1))
        raise Conflict(f'there is nothing to replay in that span; "{model.name}" has {kept}')
    return last.extended(last.steps.start - first), warnings


def _episodes(fires: Flags) -> tuple[Places, Places, Places]:
    """The row of each run, its first column and the column after its last.

    >>> np.array(_episodes(np.array([[1, 1, 0, 1], [0, 0, 1, 0]], bool))).T.tolist()
    [[0, 0, 2], [0, 3, 4], [1, 2, 3]]
    """
    row, edge = np.diff(np.pad(fires, [(0, 0), (1, 1)])).nonzero()
    return row[::2], edge[::2], edge[1::2]


def _worst(strength: Floats, key: Places, start: Places, stop: Places) -> Places:
    found = (a + strength[k, a:b].argmax() for k, a, b in zip(key, start, stop, strict=True))
    return np.fromiter(found, np.intp)
