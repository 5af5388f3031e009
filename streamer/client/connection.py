"""What a client holds open: its store, its writer, and the observations not yet sent."""

import threading
from collections.abc import Sequence
from typing import Self

from streamer.client.buffer import Buffer
from streamer.client.validation import Validator
from streamer.client.writers import Writer, sit_out
from streamer.core.failed_writes import FailedWrites
from streamer.core.models import Catalog
from streamer.core.observations import Observation
from streamer.errors import BadRequest, StreamerError
from streamer.settings import Settings
from streamer.store.opening import open_store
from streamer.store.protocol import Store


class Connection:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._store = open_store(settings)
        self._failed = FailedWrites()
        self._opened: Writer | None = None
        self._opening = threading.Lock()
        self._buffer = Buffer(self._send, self.flush)
        self._validator = Validator(self._read_catalog)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def flush(self, wait: bool = False) -> None:
        """Return once Kafka or the store has all that was observed; with `wait`, once it counts."""
        with self._buffer.lock:
            self._buffer.drain()
            counting = self._opened.flush() if self._opened else iter(())
        self._failed.check()
        if wait:
            sit_out(counting)

    def check(self) -> None:
        """Raise unless the store, and Kafka if it is set, can be used."""
        self.store.check()
        if self._writer.cluster:
            self._writer.cluster.check()

    def check_can_wait(self, contact: bool = True) -> None:
        """Waiting needs the store, so refuse before the write. Not part of the public API."""
        store = self.store
        if contact:
            store.check()

    def close(self) -> None:
        self._buffer.stop_clock()
        try:
            self.flush()
        finally:
            if self._opened:
                self._opened.close()
            self._store.close()

    @property
    def store(self) -> Store:
        """For streamer's own interfaces; not part of the public API."""
        if self._publishes_blind:
            raise BadRequest(
                "Kafka is set, so the counts are in the workers' Redis: "
                "set STREAMER_STORE, or --store, to its redis:// URL"
            )
        return self._store

    @property
    def _publishes_blind(self) -> bool:
        return bool(self.settings.kafka) and not self.settings.store_is_redis

    def _send(self, batch: Sequence[Observation]) -> None:
        try:
            self._writer.send(batch)
        except StreamerError as error:  # it could not be opened, and there may be no caller to tell
            self._failed.add(len(batch), error)

    @property
    def _writer(self) -> Writer:
        with self._opening:  # with two, a flush would miss what the other has in flight
            writer = self._opened = self._opened or self._open_writer()
        return writer

    def _open_writer(self) -> Writer:
        if not self.settings.kafka:
            from streamer.client.direct_writer import DirectWriter

            return DirectWriter(self._store, self._failed, self.settings.defined_only)
        from streamer.client.kafka_writer import KafkaWriter

        return KafkaWriter(self.settings, lambda: self.store, self._failed)

    def _read_catalog(self) -> Catalog:
        return Catalog() if self._publishes_blind else self._store.catalog()
