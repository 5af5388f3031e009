"""Our own format: JSON documents that are observations, or arrays of them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import cast

import msgspec

from streamer.core.observations import Observation, convert, fields_read, misfit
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
_NULL = msgspec.Raw(b"null")


class Observations(Rows, kw_only=True):
    """Rows whose fields have the types of an observation's."""

    observations: Sequence[Observation]


def observations_in(documents: Documents) -> Iterator[Observations]:
    for structs, sources, places, misfits, faults in decoded(documents, _decode):
        rows = Observations(observations=structs, places=places, sources=sources, faults=faults)
        for row in misfits:
            structs[row] = _carefully(sources[row])
        misfits = [row for row in misfits if isinstance(structs[row], BadObservation)]
        faults += [rows.fault(row, structs[row]) for row in misfits]
        for row in reversed(misfits):
            del structs[row], sources[row], places[row]
        yield rows


def _carefully(document: Document) -> Observation | BadObservation:
    is_short = isinstance(document, msgspec.Raw) and len(document) <= _SHORT
    return _of_short(bytes(cast("msgspec.Raw", document))) if is_short else _of_any(document)


def _of_any(document: Document) -> Observation | BadObservation:
    """Why it does not fit. It counts after all if that is only for a field that is ignored."""
    try:
        if first_character(document) != "{":
            return misfit(msgspec.json.decode(document))
        fields = _fields(document)
        read = fields_read({name: None if raw == _NULL else raw for name, raw in fields.items()})
        values = {name: msgspec.json.decode(fields[name]) for name in read}
        has_ignored = len(read) < len(fields.keys() & Observation.__struct_fields__)
        return convert(values) if has_ignored else misfit(values)
    except BadObservation as error:
        return error.with_traceback(None)
    except UNREADABLE as error:
        return unreadable(document, error)


# An array has room for the most bad items if they are short, and short ones are few.
_of_short = lru_cache(4_096)(_of_any)
