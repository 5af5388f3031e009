"""A shortcut for batches in which the same few records come again and again.

Records that name just a model, a key and an outcome repeat byte for byte. Counting the bytes, and
decoding each distinct record once, takes a third of the time of decoding them all.
"""

from collections import Counter
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from streamer.core.observations import decode_singles
from streamer.counting.tally import Tally
from streamer.kafka.batches import Batch

_SAMPLE = 2_000
_MOST_DISTINCT = 50_000
_LONGEST = 512

_value = attrgetter("value")


def add_repeats(tally: Tally, batch: Batch, start: int) -> int:
    """Add the whole batch from `start` on, and return its number of records; or nothing, and 0."""
    values = chain.from_iterable(  # a refusal stands as None, which ends the shortcut
        chain(map(_value, piece.records), [None] * len(piece.refusals))
        for piece in batch.slices(start)
    )
    first = next(values, None)
    if not _looks_plain(tally, first):
        return 0
    repeats: Counter[Any] = Counter(chain([first], islice(values, _SAMPLE)))
    if len(repeats) > 0.97 * _SAMPLE:
        return 0
    for value in values:
        repeats.update(chain([value], islice(values, _SAMPLE)))
        if len(repeats) > _MOST_DISTINCT:
            return 0
    observations = decode_singles(list(repeats)) if all(repeats) else None
    if observations and tally.add_repeats(observations, list(repeats.values())):
        return repeats.total()
    return 0


def _looks_plain(tally: Tally, value: bytes | None) -> bool:
    first = decode_singles([value]) if value and len(value) <= _LONGEST else None
    return first is not None and first[0].id is None and tally.is_timeless(first[0].model)
