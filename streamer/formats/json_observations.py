"""Our own format: JSON documents that are observations, or arrays of them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import cast

import msgspec

from streamer.core.observations import Observation, misfit
from streamer.errors import BadObservation
from streamer.formats.blocks import Rows
from streamer.formats.json_documents import (
    UNREADABLE,
    Document,
    Documents,
    decoded,
    first_character,
    unreadable,
)

_decode = msgspec.json.Decoder(Observation).decode
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_SHORT = 16


class Observations(Rows, kw_only=True):
    """Rows whose fields have the types of an observation's."""

    observations: Sequence[Observation]


def observations_in(documents: Documents) -> Iterator[Observations]:
    for structs, sources, places, misfits, faults in decoded(documents, _decode):
        rows = Observations(observations=structs, places=places, sources=sources, faults=faults)
        faults += [rows.fault(row, _why(sources[row])) for row in misfits]
        for row in reversed(misfits):
            del structs[row], sources[row], places[row]
        yield rows


def _why(document: Document) -> BadObservation:
    is_short = isinstance(document, msgspec.Raw) and len(document) <= _SHORT
    return _why_short(bytes(cast("msgspec.Raw", document))) if is_short else _why_any(document)


def _why_any(document: Document) -> BadObservation:
    try:
        if first_character(document) != "{":
            return misfit(msgspec.json.decode(document))
        fields = _fields(document)
        known = fields.keys() & Observation.__struct_fields__
        return misfit({name: msgspec.json.decode(fields[name]) for name in known})
    except UNREADABLE as error:
        return unreadable(document, error)


# An array has room for the most bad items if they are short, and short ones are few.
_why_short = lru_cache(4_096)(_why_any)
