"""What the workers leave in the store for operators: their reports, and dead letters."""

import time
from typing import Annotated

import msgspec
from msgspec import Meta

from streamer.changes import MAX_DEAD_LETTERS, DeadLetter
from streamer.queries.question import Answer, Question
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


class DeadLettersQuestion(Question, frozen=True, kw_only=True):
    """The newest records from Kafka that could not be counted, and totals by reason."""

    limit: Annotated[int, Meta(ge=0, le=MAX_DEAD_LETTERS, description="How many to list")] = 100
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


def live_workers(store: Store) -> list[Report]:
    reports = (msgspec.json.decode(text, type=Report) for text in store.reports().values())
    fresh = (report for report in reports if time.time() - report.time < REPORT_LIFETIME)
    return sorted(fresh, key=lambda report: report.name)
