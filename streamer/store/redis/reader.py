"""Reading a catalog and its counts from Redis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from streamer.core.models import Catalog, Entry, Model, decode_entry
from streamer.errors import Conflict, Unavailable
from streamer.store.count_table import NO_STEP
from streamer.store.formats import check_format
from streamer.store.protocol import LISTED, Flips, History, Outcomes, Reading, Row
from streamer.store.redis import layout as spelling
from streamer.store.redis import pages as paged
from streamer.store.redis.clock import RedisClock
from streamer.store.redis.server import RedisServer

if TYPE_CHECKING:  # it imports NumPy, which a producer never needs
    from streamer.store.histogram_table import HistogramTable


class RedisReader:
    """The Reader protocol for the keys under one hash tag, which are shard `number` of `shards`."""

    def __init__(self, server: RedisServer, tag: str, number: int, shards: int) -> None:
        self._server, self._shards = server.at(tag), shards
        part = f"shard {number + 1} of {shards} in " if shards > 1 else ""
        self.address = part + server.address
        self._clock = RedisClock(self._server)
        self._root = f"{tag}:"
        self._meta = self._root + "meta"
        self._entries: dict[str, tuple[str, Entry]] = {}  # each with the stamp it was read under
        self._catalog = Catalog()
        self.is_moving_in = False
        """Only the move itself may use a namespace that it has not finished."""

    def now(self) -> float:
        """Redis's clock. Only one call in five seconds asks Redis, and so may raise Unavailable."""
        return self._clock.now()

    def stamp(self) -> str:
        fields = "stamp", "format", "shards", "moving"
        stamp, found, shards, is_moving = self._server.call("HMGET", self._meta, *fields)
        check_format(int(found or 1), self.address)
        if is_moving and not self.is_moving_in:
            raise Unavailable(
                f"a move into {self._server.address} has not finished; "
                "if it has stopped, run `streamer move` again"
            )
        if stamp and int(shards or 1) != self._shards:
            raise Conflict(
                f"the namespace in {self._server.address} was made with STREAMER_SHARDS="
                f"{shards or 1}, and the setting here is {self._shards}. Use the same, or copy "
                "the namespace into new shards with `streamer move`"
            )
        return stamp or ""

    def catalog(self) -> Catalog:
        catalog = self._catalog
        while (stamp := self.stamp()) != catalog.stamp:
            stored = paged.texts(self._server, self._root + "models")
            catalog = Catalog(stamp, {name: decode_entry(text) for name, text in stored.items()})
            self._entries = {name: (stamp, e) for name, e in catalog.entries.items() if e.model}
        self._catalog = catalog
        return catalog

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        while True:
            stamp, entry = self._entries.get(name) or self._look_up(name)
            asked = () if key is None else (key, int(brief))
            hashes = [self._meta, self._root + "offsets", self._root + "workers"]
            reply = self._server.run("read", hashes, stamp, *self._place(entry), LISTED, *asked)
            if reply is not None:
                break
            self._entries.pop(name, None)
        state, keys, outcome_count, outcomes, row, whole, (own, mapped, has_workers) = reply
        observations, oldest, newest, ids_since, had_ids = (n and int(n) for n in state)
        model = model_of(entry)
        sizes = observations or 0, keys, outcome_count
        if row is not None:
            counts = spelling.row_of(model, row)
        else:
            counts = paged.counts(self._server, f"{self._prefix(entry)}row:{key}")
            if self.stamp() != stamp and self._look_up(name)[1].generation != entry.generation:
                return self.read(name, key, brief)  # it was deleted between two pages
        unlisted = (
            (whole[0] - len(counts), int(whole[1]) - sum(counts.values())) if whole else (0, 0)
        )
        counted_to = own and float(own)
        if own and (model.source or (model.experiment and model.topics)):
            counted_to = min(counted_to, float(mapped or 0))
        has_ids = ids_since is not None
        more: list[Any] = [unlisted, has_ids, counted_to, bool(has_workers), bool(had_ids)]
        return Reading(entry, model, *sizes, outcomes, oldest, newest, counts, *more)

    def key_count(self, reading: Reading) -> int:
        return reading.keys

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        if among is None:
            return paged.counts(self._server, self._prefix(entry) + "outcomes")
        found = paged.values(self._server, self._prefix(entry) + "outcomes", among)
        return {outcome: int(n) for outcome, n in zip(among, found, strict=True) if n}

    def totals(self, entry: Entry) -> dict[str, int]:
        return paged.counts(self._server, self._prefix(entry) + "keys")

    def rows(
        self, entry: Entry, step: int | None = None, only: Outcomes | None = None
    ) -> dict[str, Row]:
        return self._rows(entry, only).table(step)

    def flips(self, entry: Entry, step: int, only: Outcomes | None = None) -> Flips:
        return self._rows(entry, only).flips(step)

    def rows_of(
        self,
        entry: Entry,
        keys: Sequence[str],
        only: Outcomes | None = None,
        step: int | None = None,
    ) -> list[Row]:
        return self._rows(entry, only).named(keys, step)

    def steps(self, entry: Entry) -> dict[int, int]:
        totals = paged.counts(self._server, self._prefix(entry) + "steps")
        return dict(sorted((int(step), n) for step, n in totals.items() if n > 0))

    def histories(
        self, entry: Entry, keys: Sequence[str], steps: range, only: Outcomes | None = None
    ) -> list[History]:
        return self._rows(entry, only).histories(keys, steps)

    def histograms(
        self, entry: Entry, keys: Sequence[str] | None = None, steps: range | None = None
    ) -> "HistogramTable":
        from streamer.store.packed_histograms import table_of
        from streamer.store.redis.histograms import of_keys, of_steps

        prefix, scale = self._prefix(entry), model_of(entry).scale
        if keys is not None:
            found = of_keys(self._server, prefix, list(dict.fromkeys(keys)), steps)
        else:
            busy = [NO_STEP] if steps is None else filter(steps.__contains__, self.steps(entry))
            found = of_steps(self._server, prefix, busy, scale)
        return table_of(scale, list(found))

    def close(self) -> None:
        self._server.close()

    def _prefix(self, entry: Entry) -> str:
        return f"{self._root}model:{entry.name}:{entry.generation}:"

    def _place(self, entry: Entry) -> tuple[str, str]:
        return self._prefix(entry), spelling.layout(model_of(entry))

    def _look_up(self, name: str) -> tuple[str, Entry]:
        stamp, text = self.stamp(), self._server.call("HGET", self._root + "models", name)
        if not stamp or not text or not (entry := decode_entry(text)).model:
            raise self.catalog().unknown(name)
        self._entries[name] = stamp, entry
        return stamp, entry

    def _rows(self, entry: Entry, only: Outcomes | None) -> paged.RowPages:
        return paged.RowPages(self._server, self._prefix(entry), model_of(entry), only)


def model_of(entry: Entry) -> Model:
    assert entry.model
    return entry.model
