"""JSON as text, where msgspec gives bytes."""

import msgspec


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
