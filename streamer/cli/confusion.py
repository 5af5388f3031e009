"""A classifier's score as a table: the confusion matrix, with each key's figures beside it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType

from streamer.cli import output
from streamer.cli.decisions import SHOWN, more_line
from streamer.cli.output import line, number, probability

if TYPE_CHECKING:
    from streamer.queries.classifier_score import Confusion

_WIDEST = 8  # keys, of a matrix


def confusion_table(confusion: "Confusion") -> Iterator[RenderableType]:
    """With too many keys for a matrix, it has each key's commonest mistake."""
    names = sorted({name for key in confusion.keys for name in key.classified_as})
    is_matrix, rows = len(names) <= _WIDEST, []
    for key in sorted(confusion.keys, key=lambda key: -key.items * (len(confusion.keys) > SHOWN)):
        cells = [number(key.classified_as.get(name, 0)) for name in names[:_WIDEST]]
        if not is_matrix:
            wrong = {name: n for name, n in key.classified_as.items() if name != key.key}
            worst = max(wrong, key=wrong.__getitem__, default=None)
            cells = ["–" if worst is None else f"{worst} ({number(wrong[worst])})"]
        figures = map(probability, (key.precision, key.recall, key.auc))
        rows.append([key.key, number(key.items), *cells, *figures])
    middle = [f"as {name}" for name in names] if is_matrix else ["most mistaken for"]
    yield output.table(["true key", "items", *middle, "precision", "recall", "AUC"], rows[:SHOWN])
    yield from more_line(len(rows), "key")
    if len(confusion.keys) > 2:
        about = confusion.positive
        said = "the mean over the keys" if about is None else f"that of {about} against the rest"
        yield line(f"the AUC at the top is {said}", "dim")
