"""The catalog's copy in a compacted topic, from which a store that lost it gets it back."""

import logging
import threading
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from streamer.core.definitions import revise
from streamer.core.models import CLEARING, Catalog, Entry
from streamer.core.observations import MAX_DIMENSIONS, check_model_name
from streamer.core.precedence import outranks
from streamer.kafka.cleanup import check_definitions_are_kept
from streamer.kafka.cluster import Cluster, Partition, client_options
from streamer.kafka.creating import LARGEST_RECORD
from streamer.kafka.mirror import Mirror
from streamer.kafka.publisher import Publisher
from streamer.store import lanes
from streamer.store.formats import check_format
from streamer.store.protocol import Stale, Store
from streamer.store.removals import finish_forgetting

if TYPE_CHECKING:
    from streamer.kafka.batches import Batch

log = logging.getLogger(__name__)


class _Envelope(msgspec.Struct):
    format: int
    entry: msgspec.Raw


class ModelsTopic:
    """Safe to share between threads."""

    def __init__(
        self, cluster: Cluster, publisher: Publisher, seen: Callable[[Entry], None] = lambda _: None
    ) -> None:
        """`seen` is given every entry that is read from the topic, outdated ones too."""
        self._cluster, self._seen = cluster, seen
        self._mirror = Mirror(cluster.topics.models, publisher)
        self._lock = threading.Lock()
        self._partition: Partition | None = None
        self._first = self._position = 0
        self._is_reconciled = False
        self._best: dict[str, Entry] = {}
        self._last: dict[str, Entry] = {}  # which is what compaction will keep

    def reconcile(self, store: Store, required: Collection[str] = ()) -> Catalog:
        """Give the store and the topic each other's newer entries, and return the result.

        An entry that Kafka refuses is an error only if its name is `required`.
        """
        with self._lock:
            self._is_reconciled = False  # what is read stays news if the store then fails
            self._read_to_end()
            catalog = self._restore(store)
            self._is_reconciled = True
            changed = [e for name, e in catalog.entries.items() if self._last.get(name) != e]
            self._mirror.send(changed, required)
            if not any(entry.cleared for entry in changed):  # the topic must have those first
                gone = self._last.keys() - catalog.entries.keys()
                self._mirror.erase([name for name in gone if catalog.is_cleared(self._last[name])])
            return catalog

    def has_news(self) -> bool:
        """Whether the topic has been written to since `reconcile` last gave it to a store."""
        with self._lock:
            if self._partition is None or not self._is_reconciled:
                return True
            return self._cluster.end_offsets([self._partition])[self._partition] != self._position

    def _restore(self, store: Store) -> Catalog:
        while True:
            catalog = store.catalog()
            newer = {
                name: entry
                for name, entry in self._best.items()
                if outranks(entry, catalog.entries.get(name))
            }
            both = Catalog("", catalog.entries | newer)
            for name in [name for name, entry in self._best.items() if both.is_cleared(entry)]:
                del self._best[name]
                newer.pop(name, None)
            # Even an empty catalog gets a stamp, so that losing it can be noticed.
            if catalog.stamp and not newer:
                return catalog
            with suppress(Stale):
                stamp = store.put(list(newer.values()), catalog.stamp, is_restored=True)
                if newer:
                    log.info("restored %d definitions from Kafka to %s", len(newer), store.address)
                if self._first and not catalog.stamp:
                    log.warning(
                        "Kafka has deleted the first %d records of %s; define again any model "
                        "that is now missing",
                        *(self._first, self._cluster.topics.models),
                    )
                finish_forgetting(store, newer.values())
                return Catalog(stamp, both.entries).without_cleared()

    def _read_to_end(self) -> None:
        topic = self._cluster.topics.models
        partition = self._cluster.ensure([topic])[topic][0]
        if partition != self._partition:
            check_definitions_are_kept(self._cluster)
        first = self._cluster.first_offsets([partition])[partition]
        if (partition, first) != (self._partition, self._first):
            # What retention has deleted is then not in `_last`, and so is copied there again.
            self._partition, self._first, self._position, self._last = partition, first, first, {}
        end = self._cluster.end_offsets([partition])[partition]
        if self._position < end:
            from streamer.kafka import fetcher  # slow to import, and seldom needed

            options = client_options(self._cluster.settings)
            batches = fetcher.read_between(options, partition, self._position, end)
            fetcher.run_to_end(self._read(batches))

    async def _read(self, batches: AsyncIterator["Batch"]) -> None:
        async for batch in batches:
            for piece in batch.slices(batch.start, LARGEST_RECORD):
                keys = (record.key for record in piece.records)
                records = zip(piece.offsets, keys, piece.values, strict=True)
                unread = [refusal.offset for refusal in piece.refusals]
                unread += [at for at, key, value in records if not self._take(key, value, at)]
                self._position = piece.end
                if unread:
                    log.warning(
                        "%s has %d records that are not definitions, the first at offset %d; "
                        "passing over them",
                        *(batch.partition.topic, len(unread), min(unread)),
                    )

    def _take(self, key: bytes | None, value: bytes | None, offset: int) -> bool:
        """Whether it is a definition or a tombstone."""
        if value is None:
            self._last.pop((key or b"").decode(errors="replace"), None)
            return True
        try:
            envelope = msgspec.json.decode(value, type=_Envelope)
            check_format(envelope.format, f"offset {offset} of {self._cluster.topics.models}")
            entry = msgspec.json.decode(envelope.entry, type=Entry)
            _check(entry)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return False
        self._seen(entry)
        self._last[entry.name] = entry
        if outranks(entry, self._best.get(entry.name)):
            self._best[entry.name] = entry
        return True


def _check(entry: Entry) -> None:
    """Raise ValueError unless streamer could have written it. Workers rely on that."""
    if not (entry.cleared and entry.name.startswith(CLEARING) and not entry.model):
        check_model_name(entry.name)
    for each in entry.forgotten:
        if not all(0 <= place < each.parts <= MAX_DIMENSIONS for place in each.only):
            raise ValueError("a segment has no such dimension")
    numbers = entry.revision, entry.generation, *entry.starts.values()
    numbers += tuple(n for each in entry.forgotten for n in (each.revision, *each.ends.values()))
    if not all(0 <= number < 2**63 for number in numbers):
        raise ValueError("a number is out of range")
    for partition in chain(entry.starts, *(each.ends for each in entry.forgotten)):
        lanes.topic_of(partition)
    if model := entry.model:
        fields = msgspec.to_builtins(model)
        if fields.pop("name") != entry.name or revise(entry.name, None, fields) != model:
            raise ValueError("no definition gives this model")
