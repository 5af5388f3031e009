"""Items that were read one by one, some of them unreadable, gathered into a block or a batch."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from streamer.core.observations import Observation, decode, decode_singles
from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import Block, Fault, Place
from streamer.formats.fields import Row
from streamer.formats.json_framing import Documents
from streamer.mapping.batches import Batch

T = TypeVar("T")


def placed(
    items: Sequence[T | BadObservation], place: Place, document: str
) -> Iterable[tuple[Place, T | BadObservation]]:
    """The items of one JSON document, each with its place."""
    if items and isinstance(error := items[0], BadObservation) and error.reason == "not_json":
        cause, _, byte = str(error).removesuffix(")").partition(" (byte ")
        rest = document.encode()[int(byte) if byte.isdecimal() else 0 :].decode(errors="ignore")
        return [(place, BadObservation(f"{cause}, at {quoted(rest or document, 30)}", "not_json"))]
    if isinstance(place, int) and len(items) > 1 and document.lstrip().startswith("["):
        return [((place, number), item) for number, item in enumerate(items, 1)]
    return [(place, item) for item in items]


def block_of(
    items: Iterable[tuple[Place, Row | BadObservation]], width: int, faults: list[Fault]
) -> Block:
    rows, places = _sift(items, faults)
    return Block(list(zip(*rows, strict=True)) or [()] * width, places, faults)


def wire_batch(documents: Documents) -> Batch:
    """Documents in the wire format."""
    texts, places, faults = documents
    encoded = list(map(str.encode, texts))
    if (observations := decode_singles(encoded)) is not None:
        return _batch(observations, places, faults)
    items = (placed(decode(e), p, t) for e, p, t in zip(encoded, places, texts, strict=True))
    return sifted_batch((item for some in items for item in some), faults)


def sifted_batch(
    items: Iterable[tuple[Place, Observation | BadObservation]], faults: list[Fault]
) -> Batch:
    observations, places = _sift(items, faults)
    return _batch(observations, places, faults)


def _batch(observations: list[Observation], places: Sequence[Place], faults: list[Fault]) -> Batch:
    return Batch(observations, len(observations), faults, lambda i, error: [(places[i], error)])


def _sift(
    items: Iterable[tuple[Place, T | BadObservation]], faults: list[Fault]
) -> tuple[list[T], list[Place]]:
    """The good items and their places. The others go to `faults`."""
    good, places = [], []
    for place, item in items:
        if isinstance(item, BadObservation):
            faults.append((place, item))
        else:
            good.append(item)
            places.append(place)
    return good, places
