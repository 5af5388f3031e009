"""How much of Redis's memory each model takes."""

from collections.abc import Callable, Sequence

from streamer.core.models import Entry
from streamer.kinds import KINDS
from streamer.store.redis.server import RedisServer

_MODELS_A_PAGE = 300


def memory(
    server: RedisServer,
    meta: str,
    prefix: Callable[[Entry], str],
    entries: Sequence[Entry],
    samples: int,
) -> list[int] | None:
    found: list[int] = []
    while page := entries[len(found) : len(found) + _MODELS_A_PAGE]:
        models = [(prefix(e), int(KINDS[e.model.kind].keeps_rows)) for e in page if e.model]
        sizes = server.run("memory", [meta], samples, *(part for each in models for part in each))
        if sizes is None:
            return None
        found += sizes
    return found
