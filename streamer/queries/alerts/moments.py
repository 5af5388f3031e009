"""As of which step a rule is judged."""

from streamer.core.dates import parse_time
from streamer.core.rules import Rule
from streamer.core.times import format_time
from streamer.errors import BadRequest, Conflict
from streamer.queries.alerts.looks import Looks
from streamer.queries.freshness import seconds_behind
from streamer.store.protocol import Reading, Store

_SKEW = 30  # seconds by which the asker's clock may be ahead


def moment(at: str | float | None, now: float) -> float:
    found = now if at is None or at == "now" else parse_time(at)
    if found > now + _SKEW:
        raise BadRequest.of_option("at", f"is in the future: {format_time(found)}")
    return min(found, now)


def look_at(store: Store, reading: Reading, rule: Rule, at: float, now: float) -> Looks:
    """Steps that are not yet counted would look silent, so `silent` does not go beyond them."""
    name, step = reading.model.name, reading.model.step
    assert step
    if (first := reading.horizon(now)) is not None and at // step < first:
        raise Conflict(f'the history of "{name}" goes back only to {format_time(first * step)}')
    if rule.silent is not None:
        now = max(now - (seconds_behind(store, reading) or 0), 0)
    last = int(min(at, now) // step)
    return Looks(range(last, last + 1), is_live=last == now // step)
