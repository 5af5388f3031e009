"""Somebody who keeps asking questions while the faults go on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import cycle

import streamer
from streamer.errors import StreamerError
from tests.faults.pipeline import Pipeline
from tests.support.background import repeated

_EVERY = 0.25

_QUESTIONS: list[Callable[[streamer.Beliefs], object]] = [
    lambda beliefs: beliefs.belief("ctr", "k1"),
    lambda beliefs: beliefs.belief("browser", "k0", window="6h"),
    lambda beliefs: beliefs.belief("balance", "k0"),
    lambda beliefs: beliefs.history("clicked", "k2"),
    lambda beliefs: beliefs.compare("late", ["k0", "k1"]),
    lambda beliefs: beliefs.top("errors"),
    lambda beliefs: beliefs.table("statuses"),
    lambda beliefs: beliefs.experiment("checkout"),
    lambda beliefs: beliefs.models(),
    lambda beliefs: beliefs.dead_letters(limit=5),
    lambda beliefs: beliefs.status(),
]


class Reader:
    """A question may fail with one of streamer's own errors. Anything else ends the run."""

    def __init__(self, rig: Pipeline) -> None:
        self._rig = rig
        self._beliefs = streamer.connect(**rig.settings)
        self._questions = [*_QUESTIONS, self._no_more_than_was_sent]
        self.answers = 0
        self.errors: Counter[tuple[str, str]] = Counter()
        """By code and cause."""

    @contextmanager
    def asking(self) -> Iterator[Future[None]]:
        questions = cycle(self._questions)
        with self._beliefs, repeated(lambda: self._ask(next(questions)), _EVERY) as asked:
            yield asked

    def ask_all(self) -> None:
        """When all is well, each question must have an answer."""
        for question in self._questions:
            question(self._beliefs)

    def _ask(self, question: Callable[[streamer.Beliefs], object]) -> None:
        try:
            question(self._beliefs)
        except StreamerError as error:
            self.errors[error.code, _cause(error)] += 1
        else:
            self.answers += 1

    def _no_more_than_was_sent(self, beliefs: streamer.Beliefs) -> None:
        counted = beliefs.belief("errors", "/").observations
        tally = self._rig.workload.expected["errors"]
        sent = tally["/", "success", None] + tally["/", "failure", None]
        assert counted <= sent, f"a belief has {counted:,} observations of the {sent:,} sent"


def _cause(error: StreamerError) -> str:
    """The message's first sentence, without its addresses, numbers and names."""
    first = re.split(r"[.;] ", getattr(error, "problem", str(error)))[0]
    return re.sub(r'"[^"]*"|\S*\d[^\s,]*', "…", first)
