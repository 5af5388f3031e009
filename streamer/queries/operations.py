"""What the workers leave in the store for operators: their reports, and dead letters."""

import time
from typing import Annotated

import msgspec
from msgspec import Meta

from streamer.queries.question import Answer, Question
from streamer.store.changes import MAX_DEAD_LETTERS, DeadLetter
from streamer.store.protocol import Store

REPORT_LIFETIME = 10


class Report(Answer, frozen=True, kw_only=True):
    """A worker's account of itself, renewed every second."""

    name: str
    time: float
    rate: float
    """Observations a second, over the last five seconds."""
    observations: int
    partitions: list[tuple[str, int]]


class StoredReport(Report, frozen=True, kw_only=True):
    """`time` is by the worker's own clock, which is all that an older streamer writes or reads."""

    store_time: float | None = None

    def age(self, store_now: float) -> float:
        if self.store_time is not None:
            return abs(store_now - self.store_time)  # a failover may set the clock back
        # An older worker's clock may agree with either the store's or ours.
        return min(abs(store_now - self.time), time.time() - self.time)


class DeadLettersQuestion(Question, frozen=True, kw_only=True):
    """The newest records from Kafka that could not be counted, and totals by reason."""

    limit: Annotated[
        int, Meta(ge=0, le=MAX_DEAD_LETTERS, description="How many of the newest to list")
    ] = 100
    reason: Annotated[str | None, Meta(description="List only those with this reason")] = None


class DeadLetters(Answer, frozen=True, kw_only=True):
    total: int
    reasons: dict[str, int]
    dead_letters: list[DeadLetter]


def dead_letters(store: Store, question: DeadLettersQuestion) -> DeadLetters:
    reasons = dict(sorted(store.dead_letter_totals().items(), key=lambda item: -item[1]))
    letters = store.dead_letters(MAX_DEAD_LETTERS if question.reason else question.limit)
    wanted = [letter for letter in letters if question.reason in (None, letter.reason)]
    return DeadLetters(
        total=sum(reasons.values()), reasons=reasons, dead_letters=wanted[: question.limit]
    )


def stored_reports(store: Store) -> list[StoredReport]:
    return [msgspec.json.decode(text, type=StoredReport) for text in store.reports().values()]


def live_workers(store: Store) -> list[Report]:
    """Judged and dated by the store's clock, so that neither theirs nor ours need be right."""
    return [
        Report(
            name=report.name,
            time=report.store_time or report.time,
            rate=report.rate,
            observations=report.observations,
            partitions=report.partitions,
        )
        for report in sorted(stored_reports(store), key=lambda report: report.name)
        if report.age(store.now()) < REPORT_LIFETIME
    ]
