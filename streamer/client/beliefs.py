"""The Python API."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from os import PathLike
from time import sleep
from time import time as now
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import msgspec

from streamer.client.buffer import Buffer
from streamer.client.chooser import Chooser
from streamer.client.keywords import (
    ChooserKeywords,
    ConnectKeywords,
    DefineKeywords,
    FeedKeywords,
    PeekKeywords,
    RatesKeywords,
)
from streamer.client.questions import Questions
from streamer.client.rules import RuleSetting
from streamer.client.schemas import check_schemas
from streamer.client.spool import Spool
from streamer.client.status import Status, status
from streamer.client.validation import Validator
from streamer.client.writers import Wait, Writer
from streamer.core.failed_writes import FailedWrites
from streamer.core.models import Catalog
from streamer.core.observations import DEFAULT_KEY, Observation
from streamer.core.parsing import parse
from streamer.core.segments import Only
from streamer.counting.deleting import Selection
from streamer.counting.forgetting import Forget, Forgotten
from streamer.errors import BadObservation, BadRequest, Conflict, StreamerError, Unavailable
from streamer.queries import registry
from streamer.queries.models import ModelInfo
from streamer.settings import Settings, load_settings
from streamer.store.opening import allowing_behind, open_store
from streamer.store.protocol import Store

if TYPE_CHECKING:  # these import NumPy or SciPy, which a producer never needs
    from streamer.client.peeking import Peeked
    from streamer.counting.tally import Tally
    from streamer.files.feeding import Fed
    from streamer.mapping.chunks import Chunk
    from streamer.queries.fit_prior import FittedPrior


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


class Beliefs(Questions, RuleSetting):
    """Observe, define and ask. Safe to share between threads; close it when done."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._store = open_store(settings)
        self._failed = FailedWrites()
        self._opened: Writer | None = None
        self._opening = threading.Lock()
        self._buffer = Buffer(self._send, self.flush)
        self._validator = Validator(self._read_catalog)
        self._choosers: list[weakref.ref[Chooser]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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

    def flush(self, wait: bool = False) -> None:
        """Return once Kafka or the store has all that was observed; with `wait`, once it counts."""
        with self._buffer.lock:
            self._buffer.drain()
            counting = self._opened.flush() if self._opened else iter(())
        self._failed.check()
        if wait:
            _sit_out(counting)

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
        _sit_out(counting)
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

    def define(self, model: str, **definition: Unpack[DefineKeywords]) -> ModelInfo:
        """Create or change a model. What is left out stays as it is."""
        return self.define_all({model: definition})[0]

    def define_all(self, definitions: Mapping[str, Mapping[str, object]]) -> list[ModelInfo]:
        """Apply several definitions: all of them, or none."""
        check_schemas(definitions)
        self._buffer.drain()
        self._writer.define(definitions)
        self._validator.forget()
        return list(map(self._as_changed, definitions))

    def delete(self, model: str) -> None:
        """Delete a model, with everything that has been observed for it."""
        self._delete(Selection([model]))

    def delete_all(
        self,
        names: Iterable[str] = (),
        *,
        match: str | None = None,
        undefined: bool = False,
        dry_run: bool = False,
    ) -> list[str]:
        """Delete several models, all of them or none, and return their names.

        In place of names, `match` is a pattern like "order-*", and `undefined` takes only the
        models that observations made and no definition has named.
        """
        listed = [names] if isinstance(names, str) else list(names)
        given = {"names": listed, "match": match, "undefined": undefined, "dry_run": dry_run}
        return self._delete(parse(given, Selection))

    def _delete(self, selection: Selection) -> list[str]:
        self.flush()
        deleted = self._writer.delete(selection)
        self._validator.forget()
        return deleted

    def forget(
        self, model: str, *keys: str | int | Mapping[str, str | int], only: Only | None = None
    ) -> Forgotten:
        """Remove keys, or `only` a segment's, as if their observations so far had never come."""
        asked = parse({"keys": keys, "only": only}, Forget)
        self.flush()
        return self._writer.forget(model, asked)

    def recount(
        self, model: str, *, wait: bool = False, accept_data_loss: bool = False
    ) -> ModelInfo:
        """Empty a model, and have the workers count what its topic retains with today's mapping.

        If the topic has lost records that the model has read, it takes `accept_data_loss`.
        """
        self.flush()
        counting = self._writer.recount(model, accept_data_loss)
        if wait:
            _sit_out(counting)
        return self._as_changed(model)

    def free_units(self, experiment: str) -> ModelInfo:
        """Drop the units of an experiment that has ended, once the workers have counted them.

        Its results stay, and events that come later are left out.
        """
        from streamer.counting.committing import free_units

        self.flush()
        _sit_out(self._writer.caught_up(experiment))
        free_units(self.store, experiment)
        return self.model(experiment)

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

    def fit_prior(
        self, model: str, *, apply: bool = False, **options: Unpack[RatesKeywords]
    ) -> "FittedPrior":
        """The maximum-likelihood prior across keys. With `apply`, it becomes the model's prior."""
        fit = cast("FittedPrior", self.ask("fit-prior", model=model, **options))
        if apply:
            if fit.prior is None:
                raise Conflict(f'{fit.verdict} The prior of "{model}" stays as it was.')
            self.define(model, prior=fit.prior)
        return fit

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
        """Flush, and let go of every connection."""
        for chooser in filter(None, [each() for each in self._choosers[:]]):
            chooser.close()
        self._buffer.stop_clock()
        try:
            self.flush()
        finally:
            if self._opened:
                self._opened.close()
            self._store.close()

    @property
    def store(self) -> Store:
        """For streamer's own doors; not part of the public API."""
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

    def _as_changed(self, model: str) -> ModelInfo:
        """A change that was made must not seem to fail because a shard is catching up."""
        try:
            return self.model(model)
        except Unavailable:
            fields = {"model": model, "freshness": True}
            return cast("ModelInfo", registry.ask(allowing_behind(self.store), "model", fields))

    def _tally(self) -> "Tally":
        from streamer.counting.tally import Tally

        if self.settings.kafka:  # the workers route it, and decide what is let in
            return Tally(self._read_catalog(), now())
        shards, admission = len(self._store.shards), self._writer.admission
        return Tally(self._read_catalog(), now(), None, shards, admission)

    def _read_catalog(self) -> Catalog:
        return Catalog() if self._publishes_blind else self._store.catalog()


def _sit_out(wait: Wait) -> None:
    for pause in wait:
        sleep(pause)
