"""The Python API."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from os import PathLike
from time import time as now
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from streamer.client.chooser import Chooser
from streamer.client.keywords import ChooserKeywords, ConnectKeywords, FeedKeywords, PeekKeywords
from streamer.client.managing import ModelManaging
from streamer.client.rules import RuleSetting
from streamer.client.spool import Spool
from streamer.client.status import Status, status
from streamer.client.writers import Wait, sit_out
from streamer.core.observations import DEFAULT_KEY, Observation
from streamer.errors import BadObservation, BadRequest
from streamer.queries import registry
from streamer.settings import Settings, load_settings
from streamer.store.opening import open_store

if TYPE_CHECKING:  # these import NumPy or SciPy, which a producer never needs
    from streamer.client.peeking import Peeked
    from streamer.counting.tally import Tally
    from streamer.files.feeding import Fed
    from streamer.mapping.chunks import Chunk


class Written(msgspec.Struct, frozen=True):
    observations: int


def connect(**settings: Unpack[ConnectKeywords]) -> "Beliefs":
    """Open a client. Settings that are not given come from the environment.

    >>> with connect(store=getfixture("tmp_path") / "example.db") as beliefs:
    ...     beliefs.observe("signup", "b", success=True)
    ...     round(beliefs.belief("signup", "b").predictive["success"], 3)
    0.667
    """
    return Beliefs(load_settings(**settings))


class Beliefs(ModelManaging, RuleSetting):
    """Observe, define and ask. Safe to share between threads; close it when done."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._choosers: list[weakref.ref[Chooser]] = []

    def observe(
        self,
        model: str,
        key: str | int | Mapping[str, str | int] = DEFAULT_KEY,
        *,
        success: bool | int | str | None = None,
        category: str | int | None = None,
        successes: int | None = None,
        trials: int | None = None,
        counts: Mapping[str, int] | None = None,
        amount: float | Decimal | str | None = None,
        occurrences: int | None = None,
        variant: str | int | None = None,
        segments: Mapping[str, str | int | bool | None] | None = None,
        metric: str | None = None,
        time: datetime | float | str | None = None,
        id: str | int | None = None,
    ) -> None:
        """Record what happened. It is checked now, and sent with others within 20 ms.

        If sending fails, a later `observe`, `flush` or `close` raises, and says how many were hit.
        """
        if self._failed.first:
            self._failed.check()
        if variant is None and metric is None and occurrences is None:
            observation = self._validator.observation(
                model, key, success, category, successes, trials, counts, time, id, amount
            )
        else:
            said = success, category, successes, trials, counts, time, id, amount, occurrences
            observation = self._validator.checked(
                model, key, *said, None, variant, segments, metric
            )
        self._buffer.add(observation)

    def write(
        self,
        chunks: Iterable[Sequence[Observation]],
        *,
        wait: bool = False,
        dry_run: bool = False,
        on_bad: Callable[[int, BadObservation], None] | None = None,
        committing: Callable[[], object] = lambda: None,
    ) -> Written:
        """Count all of the observations or none, in memory that follows the number of keys.

        A bad one refuses them all, unless `on_bad`, given its index in its chunk, returns.
        `committing` is called at the last moment at which an interruption leaves nothing counted.
        """
        from streamer.mapping.observations import chunk_of_list

        first = 1

        def numbered() -> Iterator["Chunk"]:
            nonlocal first
            for observations in chunks:
                yield chunk_of_list(observations, first)
                first += len(observations)

        def checked(chunk: "Chunk") -> None:
            for fault in chunk.faults:
                if on_bad is None:
                    raise fault.error.at(f"item {fault.place}")
                on_bad(fault.order[0] - first, fault.error)

        written, counting = self.submit(numbered(), checked, wait, dry_run, committing)
        sit_out(counting)
        return written

    def submit(
        self,
        chunks: Iterable["Chunk"],
        checked: Callable[["Chunk"], None],
        wait: bool = False,
        dry_run: bool = False,
        committing: Callable[[], object] = lambda: None,
    ) -> tuple[Written, Wait]:
        """What every whole write goes through. Not part of the public API.

        `checked` is given each chunk with all its faults, and raises to refuse the write.
        """
        self._buffer.drain()
        counting: Wait = iter(())
        tally = self._tally()
        with closing(Spool()) as spool:
            for chunk in chunks:
                checked(accepted := chunk.added_to(tally))
                if accepted.counted and not dry_run:
                    spool.append(self._writer.held(accepted))
            if spool.size:
                if wait:
                    self.check_can_wait(contact=False)  # the catalog was just read from it
                counting = self._writer.write(tally, spool, committing)
        return Written(tally.accepted), counting if wait else iter(())

    def feed(
        self,
        data: object = None,
        model: str | None = None,
        *,
        as_topic: str | None = None,
        skip_bad: bool = False,
        dry_run: bool = False,
        wait: bool = False,
        **mapping: Unpack[FeedKeywords],
    ) -> "Fed":
        """Count all of `data` or none of it: a path, an iterable, or a data frame or other columns.

        An iterable holds records, or the paths of several files.
        With a `model`, the other keywords are the flags of `streamer feed`, and name fields:
        `key="carrier", success="arr_delay >= 15"`. With no `data`, they are the columns themselves.
        Without a `model`, `data` holds observations in the wire format, or is an export.
        With `as_topic`, it holds records like that topic's, and counts for all that read it.
        """
        from streamer.files import feeding, inputs
        from streamer.mapping.plans import Readers

        if wait:
            self.check_can_wait()
        readers = None if as_topic is None else Readers.of(as_topic, self.store)
        with inputs.open_input(data, model, dict(mapping), readers) as source:
            fed = feeding.feed(self, source, skip_bad, dry_run, feeding.Watcher())
        self.flush(wait)
        return fed

    def peek(
        self,
        topic: str,
        model: str | None = None,
        *,
        limit: int = 3,
        schema: str | PathLike[str] | None = None,
        message: str | None = None,
        **mapping: Unpack[PeekKeywords],
    ) -> "Peeked":
        """A topic's newest records and their fields, and what a mapping would count of them.

        The mapping is given as for `feed`, or else is that of `model`. `schema` is a file's path.
        """
        from streamer.client import peeking

        if not (cluster := self._writer.cluster):
            raise BadRequest("peek reads a topic: set STREAMER_KAFKA, or --kafka HOST:PORT")
        stored = self.model(model).source if model is not None and not mapping else None
        source = peeking.source_of(topic, model, stored, schema, message, dict(mapping))
        return peeking.peek(self, cluster, source, model or ("peek" if mapping else None), limit)

    def export(self, path: str | PathLike[str], model: str | None = None) -> None:
        """Write the definitions and counts of one model, or all, to a file that `feed` reads."""
        from streamer.files import export_writer

        self._buffer.drain()
        export_writer.save(export_writer.export(self.store, model), path)

    def ask(self, question: str, /, **fields: object) -> Any:
        """Ask any question by its name, as the query agent would."""
        self._buffer.drain()
        return registry.ask(self.store, question, fields)

    def chooser(
        self,
        model: str,
        keys: Sequence[str | int] = (),
        *,
        every: float | str | timedelta = 1,
        **options: Unpack[ChooserKeywords],
    ) -> Chooser:
        """`choose` for a service: it draws in this process, and reads the store `every` so often.

        Until the first read, and while the model does not exist, named keys are equally likely.
        """
        self.check_can_wait(contact=False)
        seconds = every.total_seconds() if isinstance(every, timedelta) else every
        fields = {"model": model, "keys": keys, "every": seconds, **options}
        chooser = Chooser(open_store(self.settings), fields)
        self._choosers.append(weakref.ref(chooser, self._choosers.remove))
        return chooser

    def status(self, *, memory: bool = True) -> Status:
        """Lag, workers, their rate, dead letters, what mappings have skipped, and memory."""
        return status(self.store, self._writer.cluster, memory)

    def close(self) -> None:
        """Flush, and let go of every connection."""
        for chooser in filter(None, [each() for each in self._choosers[:]]):
            chooser.close()
        super().close()

    def _tally(self) -> "Tally":
        from streamer.counting.tally import Tally

        if self.settings.kafka:  # the workers route it, and decide what is let in
            return Tally(self._read_catalog(), now())
        shards, admission = len(self._store.shards), self._writer.admission
        return Tally(self._read_catalog(), now(), None, shards, admission)
