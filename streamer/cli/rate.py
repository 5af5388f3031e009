"""`streamer rate`."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Group, RenderableType
from typer import Argument, Option

from streamer.cli import key_tables, options, output
from streamer.cli.command import client
from streamer.cli.output import interval_heading, line, number, plural
from streamer.cli.question_flags import Asked, FieldsOf
from streamer.core.observations import DEFAULT_KEY

if TYPE_CHECKING:
    from streamer.queries.rate import BusiestRates, Rate


def rate(
    asked: Annotated[Asked, FieldsOf("rate", without=["prior"])],
    key: Annotated[
        str | None, Argument(help='Left out: the key "default" if it has data, else the busiest.')
    ] = None,
    limit: Annotated[int, Option(min=1, help="How many keys a table shows.")] = 20,
    as_json: options.AsJson = False,
) -> None:
    """Show how many events there are in a unit of time, and how many to expect next."""
    with client() as beliefs:
        answer = beliefs.rate(key=DEFAULT_KEY if key is None else key, **asked)
        if key is None and (not answer.events or key_tables.is_grouped(asked)):
            busiest = beliefs.busiest_rates(limit=limit, **asked)
            if busiest.keys:
                output.show(busiest, as_json, _busiest)
                return
    output.show(answer, as_json, _one)
    if answer.rate is not None:
        output.tell_if_empty(answer.span, answer.events)


def _one(answer: "Rate") -> RenderableType:
    title = f"{answer.model} / {answer.key}: {plural(answer.events, 'event')}{_of(answer)}"
    parts = [line(title, "bold"), *output.span_lines(answer.span)]
    if answer.rate is None:
        return Group(*parts)
    notices = []
    if answer.dispersion:
        notices = [line(answer.dispersion.in_words("the rate"), "yellow")]
        notices.append(line("  both intervals allow for it"))
    return Group(*parts, output.table(_headings(answer), [_cells(answer)], left=0), *notices)


def _busiest(answer: "BusiestRates") -> RenderableType:
    first = answer.keys[0]
    rows = ([each.key, number(each.events), *_cells(each)] for each in answer.keys)
    return Group(
        key_tables.heading(answer.model, len(answer.keys), answer.total),
        *output.span_lines(answer.span),
        output.table(["key", f"events{_of(first)}", *_headings(first)], rows),
    )


def _of(answer: "Rate") -> str:
    return "" if answer.category is None else f" of {answer.category}"


def _headings(answer: "Rate") -> list[str]:
    assert answer.span
    interval = interval_heading(answer.level)
    return [f"per {answer.per}", interval, f"next {answer.span.step}", interval]


def _cells(answer: "Rate") -> list[str]:
    assert answer.rate is not None and answer.interval and answer.next
    return [
        _figure(answer.rate),
        " – ".join(map(_figure, answer.interval)),
        _figure(answer.next.mean),
        " – ".join(map(number, answer.next.interval)),
    ]


def _figure(value: float) -> str:
    """
    >>> _figure(2269 / 7), _figure(12345.6), _figure(0.0012345), _figure(0)
    ('324.14', '12,345.60', '0.00123', '0')
    """
    return f"{value:,.2f}" if value >= 1 else f"{value:.3g}"
