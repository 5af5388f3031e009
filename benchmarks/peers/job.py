"""The realistic job as a Python peer would write it for speed."""

from collections.abc import Mapping
from typing import TypeAlias

import msgspec

Cell: TypeAlias = tuple[str, bool, str]


class Request(msgspec.Struct, gc=False):
    path: str


class Response(msgspec.Struct, gc=False):
    status: int


class Event(msgspec.Struct, gc=False):
    time: str
    env: str
    request: Request
    response: Response


_decode_lines = msgspec.json.Decoder(Event).decode_lines


def cells(values: list[bytes]) -> list[Cell]:
    """Every time is in UTC, so its first 13 characters are its hour."""
    return [
        (event.request.path, event.response.status >= 500, event.time[:13])
        for event in _decode_lines(b"\n".join(values))
        if event.env == "prod"
    ]


def named(tally: Mapping[Cell, int]) -> list[tuple[str, int]]:
    return [
        (f"{path} {'success' if is_error else 'failure'} {hour}", n)
        for (path, is_error, hour), n in tally.items()
    ]
