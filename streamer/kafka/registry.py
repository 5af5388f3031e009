"""Schemas by id, asked for in the background, so that a registry that is away holds up little."""

import math
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from streamer.errors import BadObservation, Unavailable
from streamer.formats.framing import SchemaId
from streamer.formats.schemas import BadSchema, Schema
from streamer.kafka.batches import HeldUp
from streamer.settings import Settings

_KEPT = 2_000
_DOUBT_FOR = 10.0
"""Seconds for which an id stays unknown without asking again. It may be registered any time."""


@dataclass
class _Lookup:
    answer: Future[Schema | str | None] = field(default_factory=Future)
    """Text says why records with this id cannot be read."""
    trouble: Unavailable | None = None
    """What stopped the lookup before it."""
    expires: float = math.inf


class Registry:
    """For one thread, which waits up to `patience` seconds, and only once for each id."""

    def __init__(self, settings: Settings, patience: float) -> None:
        self._patience, self._api = patience, None
        self._lookups: dict[SchemaId, _Lookup] = {}
        if settings.schema_registry:
            from streamer.kafka.registry_api import RegistryApi

            self._api = RegistryApi(settings)

    @property
    def is_set(self) -> bool:
        return self._api is not None

    def schema(self, id_: SchemaId) -> Schema | None:
        """None for JSON. Raises BadObservation if the id is of no use, and HeldUp."""
        lookup = self._lookups.get(id_)
        if lookup is None or lookup.expires < time.monotonic():
            lookup = self._start(id_)
            wait([lookup.answer], self._patience)
        if not lookup.answer.done():
            slow = Unavailable(f"{self._api and self._api.address} is slow to answer")
            raise _held_up(lookup.trouble or slow)
        try:
            found = lookup.answer.result()
        except Unavailable as error:
            self._start(id_).trouble = error
            raise _held_up(error) from None
        if isinstance(found, str):
            raise BadObservation(found, "unknown_schema")
        return found

    def _start(self, id_: SchemaId) -> _Lookup:
        if len(self._lookups) >= _KEPT:  # garbage has many ids, and they go first
            known = {i: each for i, each in self._lookups.items() if each.expires == math.inf}
            self._lookups = known if len(known) < _KEPT // 2 else {}
        lookup = self._lookups[id_] = _Lookup()
        threading.Thread(target=self._look_up, args=(id_, lookup), daemon=True).start()
        return lookup

    def _look_up(self, id_: SchemaId, lookup: _Lookup) -> None:
        from streamer.formats.schema_texts import registered

        assert self._api
        try:
            if texts := self._api.texts(id_):
                lookup.answer.set_result(registered(*texts))
                return
            why = f"the schema registry has no schema {id_}"
        except (BadSchema, RecursionError) as error:
            why = f"its schema, number {id_}, will not do: {error}"
        except Exception as error:  # the thread that waits decides what it means
            lookup.answer.set_exception(error)
            return
        lookup.expires = time.monotonic() + _DOUBT_FOR
        lookup.answer.set_result(why)


def _held_up(error: Unavailable) -> HeldUp:
    held = HeldUp(str(error))
    held.problem = error.problem
    return held
