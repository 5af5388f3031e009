"""Rules and what they find, in words for a person who has just been woken."""

from streamer.core.models import Model
from streamer.core.rules import Rule
from streamer.core.times import format_duration
from streamer.kinds.coin import COIN_OUTCOMES, SUCCESS


def subject(model: Model, rule: Rule) -> str:
    """What a rule watches.

    >>> subject(Model("m", "amount"), Rule(quantile=0.999)), subject(Model("m", "coin"), Rule())
    ('p99.9', 'the rate')
    """
    if model.kind == "amount":
        return "the mean" if rule.quantile is None else f"p{rule.quantile * 100:.10g}"
    if model.kind == "category":
        return share_of(*rule.categories) if rule.categories else "any category's share"
    [outcome] = rule.categories or [SUCCESS]
    if model.labels:
        return share_of(model.labels[COIN_OUTCOMES.index(outcome)])
    return share_of(outcome) if rule.categories else "the rate"


def share_of(*categories: str) -> str:
    more = f" or {len(categories) - 5} more" if categories[5:] else ""
    return f"the share of {' or '.join(categories[:5])}{more}"


def figure(model: Model, value: float, digits: int = 3) -> str:
    """A share as a percentage, or an amount.

    >>> [figure(Model("m", "coin"), p) for p in (0.02, 0.31416, 0.99991)]
    ['2%', '31.4%', '99.991%']
    >>> figure(Model("m", "amount"), 123456.7)
    '123,457'
    """
    if model.kind == "amount":
        return f"{value:,.0f}" if abs(value) >= 10 ** (digits + 1) else f"{value:,.{digits + 1}g}"
    if value > 0.99:  # what matters then is the rest
        return f"{100 - float(f'{100 - 100 * value:.{max(digits - 1, 1)}g}'):.12g}%"
    return f"{100 * value:.{digits}g}%"


def duration(model: Model, steps: int) -> str:
    assert model.step
    return format_duration(steps * model.step)


def described(model: Model, rule: Rule) -> str:
    """
    >>> described(Model("m", "coin", step=60, keep=6000), Rule(above=0.02, window="5m", for_="2m"))
    'the rate over 5m is above 2%, for 2m'
    """
    assert model.step and model.keep
    window, wait, silence = rule.lengths(model.step, model.keep)
    if silence:
        return f"a busy key has no events for {duration(model, silence)}"
    words = f"{subject(model, rule)} over {duration(model, window)} "
    if rule.drift:
        words += "drifts" if rule.drift == "any" else f"drifts {rule.drift}"
        words += f" by {figure(model, rule.min_change, 9)} or more" if rule.min_change else ""
    else:
        words += f"is {limit(model, rule)}"
    return words + (f", for {duration(model, wait)}" if wait else "")


def limit(model: Model, rule: Rule) -> str:
    return f"{rule.condition} {figure(model, getattr(rule, rule.condition), 9)}"
