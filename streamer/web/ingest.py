"""A body of observations: one, an array, or JSON Lines. The first bad one refuses them all."""

from functools import partial

from streamer.client.beliefs import Beliefs, Written
from streamer.client.writers import Wait
from streamer.errors import BadObservation
from streamer.formats.blocks import Place
from streamer.formats.json_framing import documents
from streamer.formats.json_observations import observations_in
from streamer.formats.text import head_of, pieces_of
from streamer.mapping.chunks import Chunk
from streamer.mapping.observations import chunk_of

_CURL = (
    "put each observation on a line of its own (curl's -d @FILE drops the line breaks, and "
    "--data-binary @FILE keeps them)"
)


def ingest(beliefs: Beliefs, body: bytes, wait: bool) -> tuple[Written, Wait]:
    pieces = pieces_of(body)
    if not (head := head_of(pieces, "the body")):
        raise BadObservation("the body is empty; send an observation, an array or JSON Lines")
    describe = partial(_describe, is_one_line=b"\n" not in body.strip())

    def refuse(chunk: Chunk) -> None:
        for place, error, _ in chunk.faults:
            if error.reason == "not_utf8":  # a file may have another encoding, but a body may not
                error = BadObservation("not UTF-8", error.reason)
            elif error.reason == "not_json" and b"}{" in body:
                error = BadObservation(f"{error}; {_CURL}", error.reason)
            raise error.at(describe(place))

    rows = (each for some in documents(head, pieces, describe) for each in observations_in(some))
    return beliefs.submit(map(chunk_of, rows), refuse, wait)


def _describe(place: Place, is_one_line: bool) -> str:
    if isinstance(place, tuple):
        return f"item {place[1]}" if is_one_line else f"line {place[0]}, item {place[1]}"
    return "the body" if is_one_line else f"line {place}"
