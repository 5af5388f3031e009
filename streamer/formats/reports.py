"""What the reports of test runners have in common: a record for each test of each suite."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from streamer.formats.blocks import Block
from streamer.formats.file_format import Wanted
from streamer.formats.text import TextInput

EXAMPLE = "--model tests --key test --category outcome --id run"
FIELDS = "test", "suite", "outcome", "attempts", "seconds", "time", "run"

_ROWS = 10_000


class Result(NamedTuple):
    """It starts with the `FIELDS`, but for `run`."""

    test: str | None
    suite: str | None
    outcome: str
    attempts: int
    seconds: float | str | None
    time: str | None
    line: int
    is_failing: bool
    """Whether it has a failure that no rerun surely made good."""


class Report(NamedTuple):
    suites: list[list[Result]]
    unexplained: str | None = None
    """A sign of failure that belongs to none of the results."""


def report_blocks(
    read: Callable[[TextInput], Report], called: str, text: TextInput, wanted: Wanted
) -> Iterator[Block]:
    """`run` is a digest of the whole text and the suite's number, so that it can be an id."""
    picker = wanted.picker(FIELDS, f"{text.name} is {called}")
    digest = hashlib.blake2b(digest_size=8)

    def digested(pieces: Iterable[str]) -> Iterator[str]:
        for piece in pieces:
            digest.update(piece.encode("utf-8", "surrogatepass"))
            yield piece

    suites = read(text._replace(pieces=digested(text.pieces))).suites
    results = [result for suite in suites for result in suite]
    runs = [run for n, s in enumerate(suites, 1) for run in [f"{digest.hexdigest()}-{n}"] * len(s)]
    for start in range(0, len(results), _ROWS):
        *columns, lines, _ = zip(*results[start : start + _ROWS], strict=True)
        columns.append(tuple(runs[start : start + _ROWS]))
        yield picker.block([list(columns[at]) for at in picker.wanted], lines)
