"""Every key's belief as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from streamer.core.priors import pseudo_counts
from streamer.files.export_writer import chosen
from streamer.inference.summary import beta_summary
from streamer.store.protocol import Store

LEVEL = 0.95
HEADINGS = "model,key,outcome,count,observations,prior,posterior,predictive,low,high"

# A spreadsheet that splits on semicolons or tabs ignores our quotes, so a cell may start there too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])|^(?=[\t\r\n])""")
_ROWS = 10_000


def beliefs_csv(store: Store, model: str | None = None) -> Iterator[bytes]:
    """A row for each key and outcome; in an open model, for those that the key has seen."""
    names = chosen(store, model)
    yield f"{HEADINGS}\r\n".encode("utf-8-sig")  # without the mark, Excel does not take it as UTF-8
    for name in names:
        cells = _cells(store, name)
        while some := list(islice(cells, _ROWS)):
            yield _encoded(name, some)


def inert(text: str) -> str:
    """`text` with an apostrophe wherever a spreadsheet could see the start of a formula.

    >>> print(inert("=1+1"), inert("a;@b"), inert("a-b"))
    '=1+1 a;'@b a-b
    """
    return _FORMULA.sub(r"\1'", text)


def _cells(store: Store, name: str) -> Iterator[tuple[str, str, int, int, float, float]]:
    """Key, outcome, count, the key's total, the outcome's prior, and that of all outcomes."""
    reading = store.read(name)
    rows, declared = store.rows(reading.entry), reading.model.outcomes
    outcomes = declared or sorted(set().union(*rows.values()))
    prior = dict(zip(outcomes, pseudo_counts(reading.model.prior, outcomes), strict=True))
    strength = float(np.sum(list(prior.values())))
    for key, row in sorted(rows.items()):
        total = sum(row.values())
        for outcome in declared or sorted(row):
            yield key, outcome, row.get(outcome, 0), total, prior[outcome], strength


def _encoded(model: str, cells: Iterable[tuple[str, str, int, int, float, float]]) -> bytes:
    keys, outcomes, *numbers = zip(*cells, strict=True)
    count, total, prior, strength = np.array(numbers, dtype=np.float64)
    a, b = prior + count, (strength - prior) + (total - count)
    beliefs = np.array([prior, a, *beta_summary(a, b, LEVEL)]).tolist()
    text = io.StringIO()
    columns = [model] * len(keys), map(inert, keys), map(inert, outcomes), *numbers[:2], *beliefs
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue().encode()
