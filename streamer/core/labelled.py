"""What a classifier is scored on."""

from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta

from streamer.core.observations import MAX_COUNT

_Times: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_COUNT)]


class Item(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Something to classify: its true key, and its outcomes as a list or as counts by name."""

    key: Annotated[str, Meta(max_length=1024)] | int
    given: list[str | int] | dict[str, _Times]
    count: Annotated[_Times, Meta(description="How many such items there were")] = 1
