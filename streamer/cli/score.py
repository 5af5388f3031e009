"""`streamer score`."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace
from rich.console import Group, RenderableType
from typer import Argument, Option

from streamer.cli import options, output
from streamer.cli.command import client, given
from streamer.cli.mapping_options import FileOptions, with_mapping
from streamer.cli.output import line, number, plural, probability
from streamer.cli.plot import check_name, plot_score
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.core.mappings import FieldMapping
from streamer.core.observations import KindName, Observation
from streamer.errors import BadRequest
from streamer.kinds import KINDS
from streamer.queries.held_out import HeldOut

if TYPE_CHECKING:
    from streamer.queries.score import Score, Unseen


@with_mapping
def score(
    model: options.ModelName,
    file: Annotated[
        str | None,
        Argument(help="Events to score and not count; - is standard input. Left out: its own."),
    ] = None,
    outcome: Annotated[
        str | None, Option(help="Score this category against all others, as a coin.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.html", help="Save the ROC and calibration curves.")
    ] = None,
    as_json: options.AsJson = False,
    *,
    file_options: FileOptions,
    asked: Annotated[Asked, FieldsOf("score", without=["category"])],
) -> None:
    """Measure how well a model predicts: log loss, perplexity, ROC and calibration."""
    mapping = file_options.mapping
    if file is None and outcome is None and mapping and mapping.category is not None:
        # With no file there is no field to name, so it means what it does in other questions.
        outcome, mapping = mapping.category, replace(mapping, category=None)
        file_options = file_options._replace(mapping=None if mapping == FieldMapping() else mapping)
    if file is None and any(file_options):
        raise BadRequest("those flags say how to read a file, and none is named")
    asked |= given(category=outcome)
    with client() as beliefs:
        if plot:
            check_name(plot)
            if file is None or (outcome is None and not KINDS[beliefs.model(model).kind].yes):
                raise BadRequest(
                    "--plot needs a file of held-out events, and for a category model --outcome"
                )
        events = (
            None if file is None else _read(file, model, beliefs.model(model).kind, file_options)
        )
        answer = beliefs.score(model, events, **asked)
    output.show(answer, as_json, _render)
    if plot:
        plot_score(answer, plot)


def _read(file: str, model: str, kind: KindName, how: FileOptions) -> Iterator[Observation]:
    from streamer.files.inputs import open_file

    held_out, skipped = HeldOut(model, kind, time.time()), Counter[str]()
    named = model if how.mapping else None
    with open_file(
        file, named, how.mapping, encoding=how.encoding, separator=how.separator, sheet=how.sheet
    ) as source:
        for chunk in source.chunks:
            if fault := held_out.first_fault(chunk):
                raise fault.error.at(source.describe(fault.place))
            skipped += chunk.skipped
    for cause, rows in skipped.most_common():
        output.tell(f"Skipped {plural(rows, 'row')}: {cause}")
    return held_out.totals()


def _render(answer: "Score") -> RenderableType:
    how = "each predicted before it was counted" if answer.prequential else "held out"
    title = f"{answer.model}: {plural(answer.observations, 'observation')}, {how}"
    parts: list[RenderableType] = [line(title, "bold"), *output.span_lines(answer.span)]
    parts.append(output.prior_line(answer.prior))
    if answer.log_loss is None:
        parts.append(line("nothing to score"))
    else:
        area = "" if answer.auc is None else f", AUC {answer.auc:.4f}"
        loss = f"{answer.log_loss:.4f}" if answer.log_loss >= 0.01 else f"{answer.log_loss:.3g}"
        parts.append(line(f"log loss {loss}, perplexity {answer.perplexity:,.4f}{area}"))
    if answer.unseen:
        parts += map(line, _unseen(answer.unseen))
    if answer.calibration:
        rows = (
            [probability(each.predicted), probability(each.observed), number(each.observations)]
            for each in answer.calibration
        )
        parts.append(output.table(["predicted", "observed", "observations"], rows, left=0))
    return Group(*parts)


def _unseen(unseen: "Unseen") -> Iterator[str]:
    if unseen.observations:
        outcomes, names = plural(unseen.categories, "outcome"), ", ".join(list(unseen.counts)[:5])
        events, more = plural(unseen.observations, "observation"), ", …" * (unseen.categories > 5)
        yield f"not scored: {events} of {outcomes} that the model has never seen: {names}{more}"
    if unseen.key_observations:
        events = plural(unseen.key_observations, "observation")
        yield f"scored by the prior alone: {events} of {plural(unseen.keys, 'new key')}"
