"""Every key's belief as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from streamer.core.priors import pseudo_counts
from streamer.errors import BadRequest
from streamer.files.export_writer import chosen
from streamer.inference.summary import beta_summary
from streamer.queries.amounts.estimates import USUAL_QUANTILES, estimate_fields
from streamer.queries.amounts.view import AmountView
from streamer.queries.question import AboutCounts
from streamer.store.protocol import Store

LEVEL = 0.95
HEADINGS = "model,key,outcome,count,observations,prior,posterior,predictive,low,high"

# A spreadsheet that splits on semicolons or tabs ignores our quotes, so a cell may start there too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])|^(?=[\t\r\n])""")
_ROWS = 10_000


def beliefs_csv(store: Store, model: str | None = None) -> Iterator[bytes]:
    """A row for each key and outcome; in an open model, for those that the key has seen.

    An amount model has a row for each key's mean and usual quantiles. An experiment has none.
    """
    models = [store.read(name).model for name in chosen(store, model)]
    if model is not None and models[0].experiment:
        raise BadRequest(f'"{model}" is an experiment; see: streamer experiment {model} --json')
    yield f"{HEADINGS}\r\n".encode("utf-8-sig")  # without the mark, Excel does not take it as UTF-8
    for each in models:
        if each.kind == "amount":
            yield _of_amounts(store, each.name)
        elif not each.experiment:
            cells = _cells(store, each.name)
            while some := list(islice(cells, _ROWS)):
                yield _encoded(each.name, some)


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


def _of_amounts(store: Store, name: str) -> bytes:
    keys, samples = AmountView(store, AboutCounts(model=name)).samples()
    named = {"mean": None} | {f"p{q * 100:g}": q for q in USUAL_QUANTILES}
    estimates = [estimate_fields(samples, quantile, LEVEL) for quantile in named.values()]
    return _csv(
        [
            name,
            inert(key),
            what,
            "",
            e["observations"],
            "",
            "",
            e["value"],
            *(e["interval"] or ["", ""]),
        ]
        for key, *own in zip(keys, *estimates, strict=True)
        for what, e in zip(named, own, strict=True)
    )


def _encoded(model: str, cells: Iterable[tuple[str, str, int, int, float, float]]) -> bytes:
    keys, outcomes, *numbers = zip(*cells, strict=True)
    count, total, prior, strength = np.array(numbers, dtype=np.float64)
    a, b = prior + count, (strength - prior) + (total - count)
    beliefs = np.array([prior, a, *beta_summary(a, b, LEVEL)]).tolist()
    columns = [model] * len(keys), map(inert, keys), map(inert, outcomes), *numbers[:2], *beliefs
    return _csv(zip(*columns, strict=True))


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
