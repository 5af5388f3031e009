"""Freeing the steps of history that have passed their time."""

from streamer.store.protocol import Store


def free_expired(store: Store, name: str, now: float) -> None:
    reading = store.read(name)
    horizon = reading.horizon(now)
    if horizon is not None and reading.oldest is not None and reading.oldest < horizon:
        store.expire(reading.entry, horizon)
