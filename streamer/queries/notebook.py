"""A belief as a small HTML table, which is how a notebook shows it."""

import heapq
import math
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from streamer.errors import printable

if TYPE_CHECKING:
    from streamer.queries.belief import Belief

MOST_ROWS = 10


def belief_table(belief: "Belief") -> str:
    outcomes = list(belief.predictive)
    if len(outcomes) > MOST_ROWS:
        outcomes = heapq.nlargest(MOST_ROWS, outcomes, key=belief.predictive.__getitem__)
    noun = "observation" if belief.observations == 1 else "observations"
    caption = f"{belief.model} / {belief.key}: {belief.observations:,.12g} {noun}"
    if belief.span:
        caption += f", from {belief.span.start} up to {belief.span.end}"
    total = len(belief.predictive) + (belief.rest.categories if belief.rest else 0)
    if total > len(outcomes):
        caption += f"; the {len(outcomes)} likeliest of {total:,} categories"
    level = f"{belief.level * 100:.10g}% interval"
    head = _row("th", ["outcome", "count", "prior", "predictive", level, "MAP", "MLE"])
    body = "".join(_row("td", _cells(belief, outcome)) for outcome in outcomes)
    # The classes keep a notebook from reading $…$ in a key as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{_text(caption)}</caption>'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def _cells(belief: "Belief", outcome: str) -> list[str]:
    low, high = belief.interval[outcome]
    decimals = max(4, 1 - math.floor(math.log10(max(high - low, 1e-14)))) if high > low else 4
    estimates = (belief.predictive, belief.map, belief.mle)
    predictive, mode, mle = (f"{of[outcome]:.{decimals}f}" if of else "–" for of in estimates)
    counts = (f"{of[outcome]:,.12g}" for of in (belief.counts, belief.prior))
    return [outcome, *counts, predictive, f"{low:.{decimals}f} – {high:.{decimals}f}", mode, mle]


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def _text(text: str) -> str:
    return escape(printable(text))
