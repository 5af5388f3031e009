"""How far an answer is behind what Kafka has."""

from typing import TypeVar

from msgspec.structs import replace

from streamer.core.times import format_time
from streamer.queries.question import Answer, Behind
from streamer.store.protocol import Reading, Store

A = TypeVar("A", bound=Answer)

UP_TO_DATE = 10.0
"""Seconds. Busy workers are a few behind, and say so a second or two later."""


def seconds_behind(store: Store, reading: Reading) -> float | None:
    """None if no workers count for the model, and infinite if they have never caught up."""
    if reading.counted_to is None:
        return None
    return max(store.now() - reading.counted_to, 0) if reading.counted_to else float("inf")


def behind(store: Store, reading: Reading, allowed: float = UP_TO_DATE) -> Behind | None:
    """None if the model is up to date, or if no workers count for it."""
    seconds = seconds_behind(store, reading)
    if seconds is None or (seconds <= allowed and reading.has_workers):
        return None
    if not reading.counted_to:
        return Behind(seconds=None, counted_to=None)
    return Behind(seconds=round(seconds, 1), counted_to=format_time(int(reading.counted_to)))


def explained(model: str, late: Behind) -> str:
    advice = "is `streamer worker` running? `streamer status` shows the lag"
    if late.seconds is None:
        return f'no worker has caught up with "{model}", so events may be missing; {advice}'
    return (
        f'"{model}" is counted only up to {late.counted_to}, {late.seconds:,.0f} s ago, so newer '
        f"events may be missing; {advice}"
    )


def dated(answer: A, model: str, late: Behind | None) -> A:
    """An answer that has `behind` and `warnings`, with this in both."""
    if late is None:
        return answer
    warnings = [*getattr(answer, "warnings", ()), explained(model, late)]
    return replace(answer, behind=late, warnings=warnings)
