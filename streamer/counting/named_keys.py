"""Keys that are given as parts by dimension."""

import numpy as np
from msgspec.structs import replace

from streamer.core.models import Model
from streamer.counting.coded import coded
from streamer.counting.events import Events, objects
from streamer.errors import BadObservation


def named_by_first(model: Model, events: Events) -> Model:
    """A new model has the dimensions of the key that creates it."""
    first = events.keys[0]
    return model if isinstance(first, str) else replace(model, dimensions=tuple(dict(first)))


def in_order(model: Model, events: Events) -> tuple[Events, dict[int, BadObservation]]:
    """With every key as text; and by position, why some have none."""
    keys, texts, errors = coded(events.keys.tolist(), len(events)), [], {}
    for code, key in enumerate(keys.values):
        try:
            texts.append(model.filed_key(key))
        except BadObservation as error:
            texts.append("")
            errors[code] = error.with_traceback(None)
    bad = np.flatnonzero(np.isin(keys.codes, list(errors))).tolist()
    ordered = replace(events, keys=objects(texts, len(texts))[keys.codes], has_named_keys=False)
    return ordered, {at: errors[keys.codes[at]] for at in bad}
