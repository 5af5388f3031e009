"""Our own format: JSON documents that are observations, or arrays of them."""

from collections.abc import Iterator, Sequence

import msgspec

from streamer.core.observations import Observation, misfit
from streamer.errors import BadObservation
from streamer.formats.blocks import Rows
from streamer.formats.json_documents import UNREADABLE, Document, Documents, decoded, unreadable

_decode = msgspec.json.Decoder(Observation).decode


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
    try:
        return misfit(msgspec.json.decode(document))
    except UNREADABLE as error:
        return unreadable(document, error)
