"""Tables for people and JSON for programs. Users' text is never markup or an escape code."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import msgspec
from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text
from typer import Exit

from streamer.errors import Unavailable, printable
from streamer.queries.labels import labelled

if TYPE_CHECKING:
    from streamer.queries.question import Span

A = TypeVar("A")

_UNBROKEN = 20  # characters of text that are never folded: a time


def console(stderr: bool = False) -> Console:
    """In a pipe or a file, lines are never wrapped."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def show(answer: A, as_json: bool, render: Callable[[A], RenderableType]) -> None:
    """An answer about counts comes after its segment, and before its warnings on standard error."""
    if not as_json and (segment := getattr(answer, "segment", None)):
        write([_drawn(line(f"segment: {segment}", "dim"))])
    write([msgspec.json.encode(answer) + b"\n" if as_json else _drawn(render(labelled(answer)))])
    for warning in getattr(answer, "warnings", ()) if hasattr(answer, "behind") else ():
        tell(f"warning: {warning}")


def _drawn(picture: RenderableType) -> bytes:
    screen = console()
    with _writing(), screen.capture() as drawn:
        screen.print(picture, crop=False)
    text = "\n".join(row.rstrip(" ") for row in drawn.get().split("\n"))
    return text.encode(screen.encoding, "backslashreplace")


def write(parts: Iterable[bytes]) -> None:
    with _writing():
        for part in parts:
            sys.stdout.buffer.write(part)
        sys.stdout.buffer.flush()


@contextmanager
def _writing() -> Iterator[None]:
    """To standard output. If the reader has left, as `head` does, the command ends quietly."""
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        if isinstance(error, BrokenPipeError):
            raise Exit(1) from None
        raise Unavailable(f"cannot write the output: {error.strerror}") from None


def tell(message: str) -> None:
    """A message for the person, on standard error."""
    console(stderr=True).print(line(message), soft_wrap=True)


def line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Table:
    """The first `left` columns hold text, and the rest numbers, which are never folded."""
    cells = [list(map(line, row)) for row in rows]
    columns = []
    for i, heading in enumerate(headings):
        words = [word.cell_len for word in line(heading).split(" ")]
        widest = max([*words, *(row[i].cell_len for row in cells if row[i:])])
        column = Column(line(heading), justify="left" if i < left else "right", overflow="fold")
        column.min_width = min(widest, _UNBROKEN) if i < left else widest
        columns.append(column)
    result = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    result.collapse_padding = True
    for row in cells:
        result.add_row(*row)
    return result


def probability(p: float | None) -> str:
    """Four decimals, and more where it takes them to tell the number from 0 or 1.

    >>> [probability(p) for p in (0.58333, 0.00012345, 0.9999987, 1e-12, 1, None)]
    ['0.5833', '0.000123', '0.99999870', '1.00e-12', '1.0000', '–']
    """
    if p is None:
        return "–"
    if 0 < p < 1e-6:
        return f"{p:.2e}"
    nearness = min(abs(p), abs(1 - p))
    decimals = 2 - math.floor(math.log10(nearness)) if nearness else 0
    return f"{p:.{min(max(decimals, 4), 12)}f}"


def chance(p: float, decimals: int = 4) -> str:
    """For what is never certain, however near to 0 or 1 it rounds.

    >>> chance(0.81046), chance(1.0), chance(0.00004), chance(0, decimals=6)
    ('0.8105', '>0.9999', '<0.0001', '<0.000001')
    """
    least = 10**-decimals
    if 0 < round(p, decimals) < 1:
        return f"{p:.{decimals}f}"
    return f"<{least:.{decimals}f}" if p < 0.5 else f">{1 - least:.{decimals}f}"


def interval(ends: Sequence[float]) -> str:
    return f"{probability(ends[0])} – {probability(ends[1])}"


def interval_heading(level: float) -> str:
    return f"{level * 100:.10g}% interval"


def number(n: float) -> str:
    """A count or a pseudo-count.

    >>> number(13004), number(1.5), number(14.69453), number(0.0001)
    ('13,004', '1.5', '14.69', '0.0001')
    """
    if n == int(n):
        return f"{int(n):,}"
    return f"{n:,.1f}" if n >= 1000 else f"{n:.4g}"


def plural(n: float, noun: str, nouns: str = "") -> str:
    return f"{number(n)} {noun if n == 1 else nouns or noun + 's'}"


def some_of(texts: Sequence[str], most: int = 6) -> str:
    """The first few of a list.

    >>> some_of("abc"), some_of("abc", most=1)
    ('a, b, c', 'a and 2 more')
    """
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def prior_line(prior: float | Mapping[str, float]) -> Text:
    """The prior that an answer used."""
    if isinstance(prior, Mapping) and len(prior) > 2 and len(set(prior.values())) == 1:
        prior = next(iter(prior.values()))
    if not isinstance(prior, Mapping):
        return line(f"prior {number(prior)} for each outcome", "dim")
    each = [f"{outcome} = {number(a)}" for outcome, a in prior.items()]
    return line(f"prior {some_of(each) or 'on no outcomes yet'}", "dim")


def span_lines(span: "Span | None") -> list[Text]:
    """What time an answer covers, if not all of it."""
    if span is None:
        return []
    fading = f", half-life {span.half_life}" if span.half_life else ""
    steps = f"{plural(span.steps, 'step')} of {span.step}"
    return [line(f"from {span.start} up to {span.end} ({steps}{fading})", "dim")]


def tell_if_empty(span: "Span | None", observations: float) -> None:
    if span and not observations:
        tell("there are no observations in that span; --at moves its end")
