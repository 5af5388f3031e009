"""The quick path for plain beliefs, where a trip to a thread and the store is most of the cost."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias

import msgspec

from streamer.errors import Unavailable
from streamer.queries.amounts import belief as amounts
from streamer.queries.belief import BeliefQuestion, plain_beliefs
from streamer.queries.freshness import behind, dated
from streamer.queries.labels import with_labels
from streamer.queries.question import Answer
from streamer.store.protocol import Store
from streamer.web.pool import Pool

LOOKUP_FIELDS = frozenset(["model", "key", "level"])
"""A belief with any other field may be heavy, and goes the way of other questions."""

_MOST_KEYS = 100

_Waiting: TypeAlias = dict[str, asyncio.Future[bytes]]


class Lookups:
    """A model has one trip under way at a time, and the keys asked meanwhile share the next.

    Nothing is kept: every answer is read from the store after its request has arrived.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = Pool("lookup", 8)
        self._queues: dict[tuple[str, float], tuple[_Waiting, asyncio.Task[None]]] = {}

    async def json_of(self, question: BeliefQuestion) -> bytes:
        group, key = (question.model, question.level), str(question.key)
        if group not in self._queues:
            self._queues[group] = {}, asyncio.create_task(self._serve(*group))
        waiting, task = self._queues[group]
        if key not in waiting:
            waiting[key] = task.get_loop().create_future()
        return await waiting[key]

    async def _serve(self, model: str, level: float) -> None:
        waiting, _ = self._queues[model, level]
        try:
            while keys := list(islice(waiting, _MOST_KEYS)):
                futures = [waiting.pop(key) for key in keys]
                try:
                    answers = await self._pool.run(partial(self._answers, model, keys, level))
                except Exception as error:
                    if isinstance(error, Unavailable):  # as in the pool, the queue fails with it
                        futures += waiting.values()
                        waiting.clear()
                    for future in futures:
                        if not future.cancelled():
                            future.set_exception(error)
                else:
                    for future, answer in zip(futures, answers, strict=True):
                        if not future.cancelled():
                            future.set_result(answer)
        finally:
            del self._queues[model, level]

    def _answers(self, model: str, keys: Sequence[str], level: float) -> list[bytes]:
        reading = self._store.read(model, keys[0], brief=True)
        late = behind(self._store, reading)
        of_kind = amounts.plain_beliefs if reading.model.kind == "amount" else plain_beliefs
        found: Sequence[Answer] = of_kind(self._store, reading, keys, level)
        answers = (dated(with_labels(each, reading.model), model, late) for each in found)
        return list(map(msgspec.json.encode, answers))
