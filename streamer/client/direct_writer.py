"""Writes that go straight to a store."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from streamer.client.spool import Spool
from streamer.client.writers import Wait
from streamer.core.failed_writes import FailedWrites
from streamer.core.observations import Observation
from streamer.counting import defining, deleting
from streamer.counting.admission import Admission
from streamer.counting.committing import count_directly
from streamer.counting.events import packed, unpacked
from streamer.counting.forgetting import Forget, Forgotten, forget
from streamer.counting.receipt import fill_in
from streamer.counting.sweeping import Sweeper
from streamer.counting.tally import Tally
from streamer.errors import BadRequest, StreamerError
from streamer.formats.blocks import Fault
from streamer.mapping.chunks import Chunk
from streamer.mapping.observations import chunk_of_list
from streamer.store.protocol import Store


class DirectWriter:
    """The Writer protocol, counting in this process."""

    cluster = None

    def __init__(self, store: Store, failed: FailedWrites, defined_only: bool = False) -> None:
        self._store, self._failed = store, failed
        self.admission, self._sweeper = Admission(store, defined_only), Sweeper(store)

    def send(self, observations: Sequence[Observation]) -> None:
        """Each shard's share is a write of its own."""
        chunk, shards = chunk_of_list(observations), len(self._store.shards)
        refused: list[Fault] = []

        def filled(only: list[int] | None, tally: Tally | None = None) -> Tally:
            tally = tally or Tally(self._store.catalog(), time.time(), None, shards, self.admission)
            refused[:] = chunk.added_to(tally, only=only).faults
            return tally

        unwritten = len(observations)
        try:
            whole = filled(None)
            for shard in whole.touched:
                tally = whole if whole.touched == [shard] else filled([shard])
                unwritten -= self._count(tally, partial(filled, [shard])).accepted
        except StreamerError as error:
            self._failed.add(unwritten, error)
        else:
            if refused:
                self._failed.add(unwritten, refused[0].error)

    def flush(self) -> Wait:
        return iter(())

    def held(self, chunk: Chunk) -> bytes:
        return packed(chunk.events)

    def write(self, tally: Tally, spool: Spool, committing: Callable[[], object]) -> Wait:
        def refill(another: Tally) -> None:
            for part in spool:
                for error in another.add(unpacked(part)).values():
                    raise error

        receipt = committing()
        fill_in(receipt, self._count(tally, refill), is_partial=False)
        return iter(())

    def define(self, definitions: Mapping[str, Mapping[str, object]]) -> None:
        defining.define(self._store, definitions)

    def delete(self, selection: deleting.Selection) -> list[str]:
        return deleting.delete(self._store, selection)

    def forget(self, name: str, asked: Forget) -> Forgotten:
        return forget(self._store, name, asked)

    def recount(self, name: str, accept_loss: bool) -> Wait:
        raise BadRequest("a recount reads a topic: set STREAMER_KAFKA, or --kafka HOST:PORT")

    def caught_up(self, name: str) -> Wait:
        return iter(())

    def close(self) -> None:
        pass

    def _count(self, tally: Tally, fill: Callable[[Tally], object]) -> Tally:
        counted = count_directly(self._store, tally, fill)
        with suppress(StreamerError):  # the counts are in, whatever happens now
            self._sweeper.turn()
        return counted
