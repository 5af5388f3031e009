"""`streamer score`."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import asdict, replace
from rich.console import Group, RenderableType
from typer import Argument, Option

from streamer.cli import command, options, output
from streamer.cli.command import client
from streamer.cli.confusion import confusion_table
from streamer.cli.mapping_options import FileOptions, with_mapping
from streamer.cli.output import line, number, plural, probability
from streamer.cli.plot import check_name, plot_score
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.core.labelled import Item
from streamer.core.mappings import FieldMapping
from streamer.core.observations import KindName, Observation
from streamer.errors import BadRequest, Conflict
from streamer.kinds import KINDS

if TYPE_CHECKING:
    from streamer.queries.score import Score, Unseen

_ITEMS = "To score a classifier"


@with_mapping
def score(
    model: options.ModelName,
    file: Annotated[
        str | None,
        Argument(help="Events to score, not count; - is standard input. Default: the model's own."),
    ] = None,
    outcome: Annotated[
        str | None, Option(help="Score this category against all others, as a coin.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.html", help="Save the ROC and calibration curves.")
    ] = None,
    classifier: Annotated[
        bool,
        Option(
            "--classifier",
            help="Each record is an item to classify, and its key is the true label.",
            rich_help_panel=_ITEMS,
        ),
    ] = False,
    words: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD",
            help="An item's text, split at spaces. May be repeated. Implies --classifier.",
            rich_help_panel=_ITEMS,
        ),
    ] = None,
    given: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD",
            help="One of an item's features. May be repeated. Implies --classifier.",
            rich_help_panel=_ITEMS,
        ),
    ] = None,
    as_json: options.AsJson = False,
    *,
    file_options: FileOptions,
    asked: Annotated[Asked, FieldsOf("score", without=["category"])],
) -> None:
    """Measure how well a model predicts: log loss, perplexity, ROC, calibration and confusion."""
    mapping, classifier = file_options.mapping, bool(classifier or words or given)
    if classifier and file is None:
        raise BadRequest("a classifier is scored on a file of labelled items; name one")
    if file is None and outcome is None and mapping and mapping.category is not None:
        # With no file there is no field to name, so it means what it does in other questions.
        outcome, mapping = mapping.category, replace(mapping, category=None)
        file_options = file_options._replace(mapping=None if mapping == FieldMapping() else mapping)
    if file is None and any(file_options):
        raise BadRequest("those flags say how to read a file, and none is named")
    asked |= command.given(category=outcome)
    with client() as beliefs:
        if plot:
            check_name(plot)
            is_yes_or_no = classifier or outcome is not None or KINDS[beliefs.model(model).kind].yes
            if file is None or not is_yes_or_no:
                raise BadRequest(
                    "--plot needs a file of held-out events, and for a category model --outcome"
                )
        if file is not None:
            kind = beliefs.model(model).kind  # a wrong name is told before the file is read
            if classifier:
                asked["items"] = _items(file, file_options, given or [], words or [])
            else:
                asked["events"] = _read(file, model, kind, file_options)
        answer = beliefs.score(model, **asked)
    if plot and answer.confusion and answer.confusion.positive is None:
        raise BadRequest("--plot draws one key against the rest: name it with --positive")
    output.show(answer, as_json, _render)
    if plot and answer.calibration and answer.perplexity is None:
        raise Conflict("there is no finite perplexity to plot")
    if plot:
        plot_score(answer, outcome, plot)


def _read(file: str, model: str, kind: KindName, how: FileOptions) -> Iterator[Observation]:
    from streamer.files.inputs import open_file
    from streamer.queries.held_out import HeldOut

    held_out, skipped = HeldOut(model, kind, time.time()), Counter[str]()
    named = model if how.mapping else None
    with open_file(
        file, named, how.mapping, encoding=how.encoding, separator=how.separator, sheet=how.sheet
    ) as source:
        for chunk in source.chunks:
            if fault := held_out.first_fault(chunk):
                raise fault.error.at(source.describe(fault.place))
            skipped += chunk.skipped
    _tell_skipped(skipped)
    return held_out.totals()


def _items(file: str, how: FileOptions, given: list[str], words: list[str]) -> list[Item]:
    from streamer.files.labelled import items_in

    flags = how._asdict() | asdict(how.mapping or FieldMapping()) | {"given": given, "words": words}
    read = items_in(file, {name: value for name, value in flags.items() if name != "mapping"})
    _tell_skipped(read.skipped)
    for warning in read.warnings:
        output.tell(f"warning: {warning}")
    return read.items


def _tell_skipped(skipped: Counter[str]) -> None:
    for cause, rows in skipped.most_common():
        output.tell(f"Skipped {plural(rows, 'row')}: {cause}")


def _render(answer: "Score") -> RenderableType:
    how = "each predicted before it was counted" if answer.prequential else "held out"
    scored = plural(answer.observations, "item" if answer.confusion else "observation")
    title = f"{answer.model}: {scored}, {how}"
    parts: list[RenderableType] = [line(title, "bold"), *output.span_lines(answer.span)]
    parts.append(output.prior_line(answer.prior))
    parts.append(line(", ".join(_figures(answer)) or "nothing to score"))
    if answer.confusion:
        if answer.unseen and answer.unseen.observations:
            names, kinds = list(answer.unseen.counts), plural(answer.unseen.categories, "outcome")
            more = ", …" * (len(names) > 5)
            parts.append(line(f"{kinds} never seen, so left out: {', '.join(names[:5])}{more}"))
        return Group(*parts, *(confusion_table(answer.confusion) if answer.observations else ()))
    if answer.unseen:
        parts += map(line, _unseen(answer.unseen))
    if answer.calibration:
        rows = (
            [probability(each.predicted), probability(each.observed), number(each.observations)]
            for each in answer.calibration
        )
        parts.append(output.table(["predicted", "observed", "observations"], rows, left=0))
    return Group(*parts)


def _figures(answer: "Score") -> Iterator[str]:
    if answer.confusion and answer.confusion.accuracy is not None:
        yield f"accuracy {answer.confusion.accuracy:.4f}"
    if (loss := answer.log_loss) is not None:
        yield f"log loss {loss:.4f}" if loss >= 0.01 else f"log loss {loss:.3g}"
    if answer.perplexity is not None and not answer.confusion:
        yield f"perplexity {answer.perplexity:,.4f}"
    if answer.auc is not None:
        yield f"AUC {answer.auc:.4f}"


def _unseen(unseen: "Unseen") -> Iterator[str]:
    if unseen.observations:
        outcomes, names = plural(unseen.categories, "outcome"), ", ".join(list(unseen.counts)[:5])
        events, more = plural(unseen.observations, "observation"), ", …" * (unseen.categories > 5)
        yield f"not scored: {events} of {outcomes} that the model has never seen: {names}{more}"
    if unseen.key_observations:
        events = plural(unseen.key_observations, "observation")
        yield f"scored by the prior alone: {events} of {plural(unseen.keys, 'new key')}"
