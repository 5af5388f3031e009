"""A belief as a small HTML table, which is how a notebook shows it."""

import heapq
import math
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from streamer.errors import printable

if TYPE_CHECKING:
    from streamer.queries.amounts.belief import AmountBelief
    from streamer.queries.belief import Belief

MOST_ROWS = 10


def belief_table(belief: "Belief") -> str:
    outcomes = list(belief.predictive)
    if len(outcomes) > MOST_ROWS:
        outcomes = heapq.nlargest(MOST_ROWS, outcomes, key=belief.predictive.__getitem__)
    total = len(belief.predictive) + (belief.rest.categories if belief.rest else 0)
    note = f"; the {len(outcomes)} likeliest of {total:,} categories" * (total > len(outcomes))
    headings = ["outcome", "count", "prior", "predictive", _level(belief), "MAP", "MLE"]
    rows = [_cells(belief, outcome) for outcome in outcomes]
    for outcome in outcomes:
        if varying := (belief.dispersion or {}).get(outcome):
            ends = _ends(varying.interval)
            rows.append([f"{outcome}, allowing for steps that vary", "", "", "", ends, "", ""])
    return _table(belief, note, headings, rows)


def amounts_table(belief: "AmountBelief") -> str:
    b = belief
    rows = [["mean", _amount(b.mean), _between(b.interval)]]
    for varying in (b.dispersion or {}).values():
        rows.append(["mean, allowing for steps that vary", "", _between(varying.interval)])
    for q, found in b.quantiles.items():
        ends = _between(found.interval) + " (rough)" * found.rough
        rows.append([f"quantile {q}", _amount(found.value), ends])
    rows += [[name, _amount(getattr(b, name)), ""] for name in ("sd", "min", "max", "sum")]
    if above := b.above:
        chance = _amount(above.probability)
        rows.append([f"P(next > {_amount(above.amount)})", chance, _between(above.interval)])
    return _table(b, "", ["", "estimate", _level(b)], rows)


def _amount(value: float | None) -> str:
    return "–" if value is None else f"{value:,.{max(6, len(f'{value:.0f}') + 2)}g}"


def _between(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(_amount, ends)) if ends else "–"


def _level(belief: "Belief | AmountBelief") -> str:
    return f"{belief.level * 100:.10g}% interval"


def _table(
    belief: "Belief | AmountBelief", note: str, headings: list[str], rows: Iterable[list[str]]
) -> str:
    noun = "observation" if belief.observations == 1 else "observations"
    caption = f"{belief.model} / {belief.key}: {belief.observations:,.12g} {noun}"
    if belief.span:
        caption += f", from {belief.span.start} up to {belief.span.end}"
    head, body = _row("th", headings), "".join(_row("td", row) for row in rows)
    # The classes keep a notebook from reading $…$ in a key as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{_text(caption + note)}</caption>'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def _cells(belief: "Belief", outcome: str) -> list[str]:
    ends = belief.interval[outcome]
    decimals = _decimals(*ends)
    estimates = (belief.predictive, belief.map, belief.mle)
    predictive, mode, mle = (f"{of[outcome]:.{decimals}f}" if of else "–" for of in estimates)
    counts = (f"{of[outcome]:,.12g}" for of in (belief.counts, belief.prior))
    return [outcome, *counts, predictive, _ends(ends), mode, mle]


def _decimals(low: float, high: float) -> int:
    return max(4, 1 - math.floor(math.log10(max(high - low, 1e-14)))) if high > low else 4


def _ends(ends: tuple[float, float]) -> str:
    return " – ".join(f"{end:.{_decimals(*ends)}f}" for end in ends)


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def _text(text: str) -> str:
    return escape(printable(text))
