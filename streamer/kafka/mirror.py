"""Writing entries to the models topic, where one that Kafka refuses must not stop the rest."""

import logging
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec

from streamer.core.failed_writes import RecordRefused
from streamer.core.models import Entry
from streamer.kafka.publisher import Outgoing, Publisher
from streamer.store.formats import format_for

log = logging.getLogger(__name__)

_RETRY_AFTER = 60.0


class Mirror:
    def __init__(self, topic: str, publisher: Publisher) -> None:
        self._topic, self._publisher = topic, publisher
        self._refused_at: dict[tuple[str, int], float] = {}  # by name and revision

    def send(self, entries: Iterable[Entry], required: Collection[str]) -> None:
        """Raises RecordRefused only for a `required` name. Others are logged, and sent later."""
        now, failure = time.monotonic(), None
        self._refused_at = {e: at for e, at in self._refused_at.items() if now - at < _RETRY_AFTER}
        due = (
            e for e in entries if e.name in required or (e.name, e.revision) not in self._refused_at
        )
        for entry, sent in [(entry, self._publisher.send(self._record(entry))) for entry in due]:
            try:
                self._publisher.confirm(sent)
            except RecordRefused as error:
                self._refused_at[entry.name, entry.revision] = now
                message = (
                    f'the change to "{entry.name}" has taken effect, but a rebuild of Redis '
                    f"would lose it: {error}"
                )
                if entry.name in required:
                    failure = RecordRefused(message)
                else:
                    log.warning("%s", message)
        if failure:
            raise failure

    def erase(self, names: Iterable[str]) -> None:
        """Send tombstones, so that compaction frees these names' records."""
        records = (Outgoing(self._topic, None, name.encode()) for name in names)
        for sent in list(map(self._publisher.send, records)):
            with suppress(RecordRefused):  # such a record takes room, and does no other harm
                self._publisher.confirm(sent)

    def _record(self, entry: Entry) -> Outgoing:
        value = msgspec.json.encode({"format": format_for([entry]), "entry": entry})
        return Outgoing(self._topic, value, entry.name.encode())
