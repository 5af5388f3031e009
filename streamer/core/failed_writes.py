"""Writes that failed in the background, held until there is a caller to tell."""

import threading

from streamer.errors import BadObservation, StreamerError, Unavailable


class RecordRefused(Unavailable):
    """Kafka answered, and would not take one record. That says nothing of the next."""


class FailedWrites:
    def __init__(self) -> None:
        self.first: StreamerError | None = None
        self._observations = 0
        self._lock = threading.Lock()

    def add(self, observations: int, error: StreamerError) -> None:
        with self._lock:
            self.first = self.first or error
            self._observations += observations

    def check(self, whole: bool = False) -> None:
        """Raise the first failure, once, with how many observations all of them affected.

        With `whole`, the failures took the rest of the write down with them.
        """
        with self._lock:
            first, self.first = self.first, None
            lost, self._observations = self._observations, 0
        if first is None:
            return
        if whole:
            raise type(first)(f"nothing was counted: {first}") from first
        how_many = f"{lost:,} observation{'s' * (lost != 1)}"
        if isinstance(first, BadObservation):
            raise first.at(f"{how_many} refused")
        raise type(first)(f"{how_many} may not have been counted: {first}") from first
