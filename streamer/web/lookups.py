"""The quick path for plain beliefs, where a trip to a thread and the store is most of the cost."""

import asyncio
from typing import NamedTuple

import msgspec

from streamer.queries.belief import BeliefQuestion, plain_beliefs
from streamer.store.protocol import Store
from streamer.web.pool import Pool

LOOKUP_FIELDS = frozenset(["model", "key", "level"])
"""A belief with any other field may be heavy, and goes the way of other questions."""

_MOST_KEYS = 100


class _Batch(NamedTuple):
    answers: asyncio.Task[dict[str, bytes]]
    keys: set[str]


class Lookups:
    """Those of one model that arrive in one turn of the event loop make the trip together.

    Nothing is kept: every answer is read from the store after its request has arrived.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = Pool("lookup", 4)
        self._open: dict[tuple[str, float], _Batch] = {}

    async def json_of(self, question: BeliefQuestion) -> bytes:
        group, key = (question.model, question.level), str(question.key)
        batch = self._open.get(group)
        if batch is None or len(batch.keys) == _MOST_KEYS:
            keys: set[str] = set()
            batch = self._open[group] = _Batch(asyncio.create_task(self._send(group, keys)), keys)
        batch.keys.add(key)
        return (await batch.answers)[key]

    async def _send(self, group: tuple[str, float], keys: set[str]) -> dict[str, bytes]:
        self._open.pop(group, None)
        model, level = group

        def answer() -> dict[str, bytes]:
            beliefs = plain_beliefs(self._store, model, list(keys), level)
            return {belief.key: msgspec.json.encode(belief) for belief in beliefs}

        return await self._pool.run(answer)
