"""Reading back what a feed left in a store."""

from collections import Counter
from typing import Any

from streamer import Beliefs
from streamer.inference.buckets import edges_of


def counts(beliefs, model="m"):
    """Every key's lifetime counts. Empty if there is no such model."""
    entry = beliefs.store.catalog().entries.get(model)
    return beliefs.store.rows(entry) if entry and entry.model else {}


def steps(beliefs, model="m"):
    """By the Unix time at which a step starts, every key's counts in it."""
    entry = beliefs.store.catalog().entries[model]
    tables = {step: beliefs.store.rows(entry, step) for step in beliefs.store.steps(entry)}
    return {step * entry.model.step: table for step, table in tables.items() if table}


def histograms(beliefs: Beliefs, model: str = "m") -> dict[tuple[str, int | None], tuple[Any, ...]]:
    """By key and step, or None for life: Σx and Σx² in units, min, max, and counts by edge."""
    entry, found = beliefs.store.read(model).entry, {}
    for steps in (None, range(10**9)):
        keys, in_steps, h = beliefs.store.histograms(entry, steps=steps).summed()
        buckets = [Counter[int]() for _ in keys]
        edges = edges_of(h.buckets, h.scale.digits)[0].tolist()
        for owner, edge, n in zip(h.owners.tolist(), edges, h.counts.tolist(), strict=True):
            buckets[owner][edge] = n
        places = zip(keys, in_steps.tolist() if steps else [None] * len(keys), strict=True)
        rows = zip(h.sums, h.squares, h.lowest.tolist(), h.highest.tolist(), buckets, strict=True)
        found |= {at: row for at, row in zip(places, rows, strict=True) if any(row[:2]) or row[4]}
    return found
