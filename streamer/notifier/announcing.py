"""What to announce, as a pure function of what was announced before and of one more look."""

import secrets
from collections.abc import Collection
from itertools import accumulate, islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from streamer.core.times import format_time
from streamer.notifier.looking import EVERYTHING, Look, Seen
from streamer.store.journal import Notice, NoticeStatus

MAX_KEYS = 10_000
"""Of one rule. Further keys are announced once some of these are resolved."""
MAX_DETAILS = 10
_DETAIL_LENGTH = 500
_KEY_BYTES = 32_000
_SPACING = 5
"""Times `gather`: how long keys may keep joining, and how far apart a rule's like messages are."""


class Timing(NamedTuple):
    """In seconds."""

    every: float
    gather: float
    resolve_after: float
    cannot_tell_after: float


class RuleState(msgspec.Struct, frozen=True, omit_defaults=True):
    model: str
    announced: dict[str, float | None] = {}
    """For each key that was announced as firing: since when it is clear, or None."""
    gathered: dict[str, str] = {}
    """Keys that wait for others to join them, with the reasons of the first few."""
    joined: tuple[float, float] = (0.0, 0.0)
    """When the first and the last of those came."""
    fired_at: float = 0.0
    resolved_at: float = 0.0


class Doubt(msgspec.Struct, frozen=True, omit_defaults=True):
    """A time in which a rule cannot tell. Short breaks do not end it, and do not count."""

    since: float
    """When `is_on` last changed."""
    is_on: bool = True
    earlier: float = 0.0
    """Seconds for which it was on before `since`."""
    is_announced: bool = False


class State(msgspec.Struct, frozen=True, omit_defaults=True):
    rules: dict[str, RuleState] = {}
    doubts: dict[str, Doubt] = {}
    outage: str = ""
    """The id of the last notice that the store was away."""


def advance(state: State, look: Look, now: float, timing: Timing) -> tuple[State, list[Notice]]:
    doubts, notices = _doubts(state.doubts, look, now, timing)
    rules = {}
    for name in sorted({*state.rules, *look.rules}):
        rule = state.rules.get(name) or RuleState(look.rules[name].model)
        seen = look.rules.get(name) or Seen(rule.model, {}, set())
        is_sure = look.doubts.keys().isdisjoint([name, EVERYTHING])
        rule, fired = _fire(name, _noted(rule, seen, is_sure, now), now, timing)
        # A key also seems clear when the workers have just died, so only counted time counts.
        rule, resolved = _resolve(name, rule, now - seen.behind, timing, name in look.rules)
        notices += filter(None, [fired, resolved])
        if rule.announced or rule.gathered:
            rules[name] = rule
    return State(rules, doubts, state.outage), notices


def after_outage(state: State, doubt: Doubt, told: Notice | None) -> tuple[State, list[Notice]]:
    """Take in a doubt that could not be stored, and its notice, unless another notifier has."""
    rules = {n: replace(r, announced=dict.fromkeys(r.announced)) for n, r in state.rules.items()}
    known = state.doubts.get(EVERYTHING)
    if (known and known.is_announced) or (told and told.id == state.outage):
        return replace(state, rules=rules), []
    after = State(rules, state.doubts | {EVERYTHING: doubt}, told.id if told else state.outage)
    return after, [told] if told else []


def _doubts(
    before: dict[str, Doubt], look: Look, now: float, timing: Timing
) -> tuple[dict[str, Doubt], list[Notice]]:
    """Each rule has its own, so that one that is always broken hides no later outage."""
    doubts, notices = {}, []
    news: dict[NoticeStatus, list[str]] = {}
    for name in sorted({*before, *look.doubts}):
        is_on = name in look.doubts or EVERYTHING in look.doubts
        doubt, status = _doubt(before.get(name) or Doubt(now), is_on, now, timing)
        if doubt:
            doubts[name] = doubt
        if status:
            news.setdefault(status, []).append(name)
    for status, names in news.items():
        reasons = dict.fromkeys(look.doubts.get(n) or look.doubts.get(EVERYTHING) for n in names)
        notice = _notice(now, status, [reason for reason in reasons if reason])
        if EVERYTHING not in names:
            notice = replace(notice, count=len(names), rules=names[:MAX_DETAILS])
        notices.append(notice)
    return doubts, notices


def _doubt(
    doubt: Doubt, is_on: bool, now: float, timing: Timing
) -> tuple[Doubt | None, NoticeStatus | None]:
    if doubt.is_on != is_on:
        earlier = doubt.earlier + (now - doubt.since if doubt.is_on else 0)
        doubt = Doubt(now, is_on, earlier, doubt.is_announced)
    if not is_on and now - doubt.since >= timing.resolve_after:
        return None, "can_tell" if doubt.is_announced else None
    is_long = doubt.earlier + now - doubt.since >= timing.cannot_tell_after
    if is_on and is_long and not doubt.is_announced:
        return replace(doubt, is_announced=True), "cannot_tell"
    return doubt, None


def _noted(rule: RuleState, seen: Seen, is_sure: bool, now: float) -> RuleState:
    """A key is clear only while every look can tell that it is well."""
    unwell = {*seen.keys, *seen.near}
    announced = {
        key: (now if since is None else since) if is_sure and key not in unwell else None
        for key, since in rule.announced.items()
    }
    new = (key for key in seen.keys if key not in announced and key not in rule.gathered)
    gathered = dict(rule.gathered)
    for key in islice(new, MAX_KEYS - len(announced) - len(gathered)):
        gathered[key] = seen.keys[key][:_DETAIL_LENGTH] if len(gathered) < MAX_DETAILS else ""
    joined = rule.joined
    if len(gathered) > len(rule.gathered):
        joined = joined[0] if rule.gathered else now, now
    return replace(rule, model=seen.model, announced=announced, gathered=gathered, joined=joined)


def _fire(
    name: str, rule: RuleState, now: float, timing: Timing
) -> tuple[RuleState, Notice | None]:
    if not rule.gathered or not _is_due(rule.joined, rule.fired_at, now, timing):
        return rule, None
    announced = rule.announced | dict.fromkeys(rule.gathered)
    after = replace(rule, announced=announced, gathered={}, fired_at=now)
    details = list(islice(rule.gathered.values(), MAX_DETAILS))
    return after, _about_keys(now, "firing", name, after, list(rule.gathered), details)


def _resolve(
    name: str, rule: RuleState, now: float, timing: Timing, exists: bool
) -> tuple[RuleState, Notice | None]:
    ripe = {
        key: since + timing.resolve_after
        for key, since in rule.announced.items()
        if since is not None and since + timing.resolve_after <= now
    }
    if not ripe or not _is_due(ripe.values(), rule.resolved_at, now, timing):
        return rule, None
    announced = {key: since for key, since in rule.announced.items() if key not in ripe}
    after = replace(rule, announced=announced, resolved_at=now)
    details = [] if exists else ["the rule was deleted"] * MAX_DETAILS
    return after, _about_keys(now, "resolved", name, after, list(ripe), details)


def _is_due(joined: Collection[float], last_sent: float, now: float, timing: Timing) -> bool:
    spacing = _SPACING * timing.gather
    return now >= max(min(max(joined) + timing.gather, min(joined) + spacing), last_sent + spacing)


def _about_keys(
    now: float,
    status: NoticeStatus,
    name: str,
    rule: RuleState,
    keys: list[str],
    details: list[str],
) -> Notice:
    sizes = accumulate(len(msgspec.json.encode(key)) + 1 for key in keys)
    fitting = [key for key, size in zip(keys, sizes, strict=True) if size <= _KEY_BYTES]
    notice = _notice(now, status, details[: len(fitting)])
    firing = len(rule.announced) + len(rule.gathered)
    return replace(
        notice, rule=name, model=rule.model, count=len(keys), keys=fitting, firing=firing
    )


def _notice(now: float, status: NoticeStatus, details: list[str]) -> Notice:
    time = format_time(int(now))
    short = [detail[:_DETAIL_LENGTH] for detail in details[:MAX_DETAILS]]
    return Notice(id=secrets.token_hex(8), time=time, status=status, details=short)
