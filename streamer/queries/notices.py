"""What notifiers have announced, and what they have yet to deliver."""

from typing import Annotated

from msgspec import Meta

from streamer.queries.question import Answer, Question
from streamer.store.journal import MAX_NOTICES, Journal, Notice
from streamer.store.protocol import Store

DESTINATIONS = ("kafka", "webhook")


class NoticesQuestion(Question, frozen=True, kw_only=True):
    """The newest firings and resolutions that `streamer notify` has announced."""

    limit: Annotated[int, Meta(ge=0, le=MAX_NOTICES, description="How many to list")] = 100
    rule: Annotated[str | None, Meta(description="List only those of this rule")] = None


class Delivery(Answer, frozen=True, kw_only=True):
    waiting: int
    problem: str | None = None
    """Why the last try failed."""


class Notices(Answer, frozen=True, kw_only=True):
    total: int
    """Of all time."""
    notices: list[Notice]
    """The newest first."""
    destinations: dict[str, Delivery]


def notices(store: Store, question: NoticesQuestion) -> Notices:
    journal = Journal(store)
    head = journal.head()
    numbers = range(head.newest, head.oldest - 1, -1)
    found = journal.notices(numbers if question.rule else numbers[: question.limit])
    wanted = [notice for notice in found if question.rule in (None, notice.rule)]
    return Notices(
        total=head.newest, notices=wanted[: question.limit], destinations=deliveries(store)
    )


def deliveries(store: Store) -> dict[str, Delivery]:
    """For each destination that a notifier has had."""
    cursors = {name: Journal(store).cursor(name) for name in DESTINATIONS}
    return {
        name: Delivery(
            waiting=min(head.newest - cursor.delivered, MAX_NOTICES), problem=cursor.problem or None
        )
        for name, (head, cursor) in cursors.items()
        if cursor
    }
