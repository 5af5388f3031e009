"""What a feed's key fields mean for its model's dimensions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

from streamer.core.keys import join_key
from streamer.core.mappings import FieldMapping
from streamer.core.observations import DEFAULT_KEY
from streamer.errors import StreamerError, UnknownModel
from streamer.queries.models import ModelInfo


class Definer(Protocol):
    def model(self, model: str) -> ModelInfo: ...

    def define_all(self, definitions: Mapping[str, Mapping[str, object]]) -> object: ...


def settle_dimensions(client: Definer, model: str, mapping: FieldMapping, dry_run: bool) -> str:
    """Name them if the model has none, and return a warning if the fields do not fit them.

    The rows are counted by now, so this never fails: the store may be unknown or away.
    """
    with suppress(StreamerError):
        try:
            dimensions, definition = client.model(model).dimensions, dict[str, object]()
        except UnknownModel:  # its rows are in Kafka, and no worker has read them yet
            dimensions, definition = None, {"kind": mapping.kind}
        if dimensions:
            return _misfit(model, dimensions, list(mapping.key))
        if len(mapping.key) > 1 and not dry_run:
            client.define_all({model: definition | {"dimensions": list(mapping.key)}})
    return ""


def _misfit(model: str, dimensions: list[str], fields: list[str]) -> str:
    """Fields may have other names than the dimensions, and one field may hold a whole key."""
    if len(fields) == len(dimensions):
        pairs = zip(fields, dimensions, strict=True)
        fits = not any(field != name and field in dimensions for field, name in pairs)
    else:
        fits = len(fields) == 1 and fields[0] not in dimensions
    if fits:
        return ""
    given = join_key(fields) if fields else f'all "{DEFAULT_KEY}"'
    return (
        f'the keys of "{model}" are {join_key(dimensions)}, and these are {given}, so --only and '
        "--group-by cannot read them rightly; give --key once for each dimension, in that order"
    )
