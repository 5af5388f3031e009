"""A body of observations: one, an array, or JSON Lines. The first bad one refuses them all."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from streamer.client.beliefs import Beliefs, Written
from streamer.client.writers import Wait
from streamer.core.observations import Observation, decode_or_refuse, decode_singles
from streamer.errors import BadObservation

_CHUNK = 5_000
_LINE = re.compile(rb"\S[^\n]*")


def ingest(beliefs: Beliefs, body: bytes, wait: bool) -> tuple[Written, Wait]:
    if not _is_json_lines(body):
        return beliefs.submit(_chunks(_whole(body)), wait)
    starts: list[int] = []  # where the line of each observation in the current chunk starts

    def chunks() -> Iterator[Sequence[Observation]]:
        lines = _LINE.finditer(body)
        while some := list(islice(lines, _CHUNK)):
            starts[:] = [line.start() for line in some]
            if (chunk := decode_singles([line[0] for line in some])) is None:
                chunk, starts[:] = [], []
                for line in some:
                    chunk += _line(body, line)
                    starts.extend([line.start()] * (len(chunk) - len(starts)))
            yield chunk

    def refuse(index: int, error: BadObservation) -> None:
        raise _on_line(error, body, starts[index])

    return beliefs.submit(chunks(), wait, on_bad=refuse)


def _is_json_lines(body: bytes) -> bool:
    """Whether its first line is a whole JSON value, and there is another."""
    lines = list(islice(_LINE.finditer(body), 2))
    if not lines:
        raise BadObservation("the body is empty; send an observation, an array or JSON Lines")
    try:
        return len(lines) > 1 and bool(msgspec.json.decode(lines[0][0], type=msgspec.Raw))
    except (msgspec.DecodeError, RecursionError):
        return False


def _whole(body: bytes) -> list[Observation]:
    try:
        return decode_or_refuse(body)
    except BadObservation as error:
        if "trailing characters" not in str(error):
            raise
        raise BadObservation(
            f"{error}; put each observation on a line of its own (curl's -d @FILE drops the line "
            "breaks, and --data-binary @FILE keeps them)"
        ) from None


def _chunks(observations: list[Observation]) -> Iterator[Sequence[Observation]]:
    return (observations[i : i + _CHUNK] for i in range(0, len(observations), _CHUNK))


def _line(body: bytes, line: re.Match[bytes]) -> list[Observation]:
    try:
        return decode_or_refuse(line[0])
    except BadObservation as error:
        raise _on_line(error, body, line.start()) from None


def _on_line(error: BadObservation, body: bytes, start: int) -> BadObservation:
    number = body.count(b"\n", 0, start) + 1
    return error.at(f"line {number}")
