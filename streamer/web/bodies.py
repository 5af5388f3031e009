"""Request bodies, received within limits of size, time and memory."""

import asyncio
import codecs
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec
from starlette.requests import Request

from streamer.errors import BadRequest, Unavailable, quoted
from streamer.web.responses import Refused

MAX_BYTES = 16 << 20
SMALL = 64 << 10
"""A larger body waits on disk for its turn."""
MAX_HELD = 1 << 30
MAX_CONTAINERS = 1_000_000
MAX_SILENCE = 30.0

# The last three are what clients send when they are not told a type.
_TYPES = re.compile(
    r"|application/(.+\+)?json|application/(x-)?(ndjson|jsonl|jsonlines|json-lines)"
    r"|application/x-www-form-urlencoded|application/octet-stream|text/plain"
)


class Body:
    def __init__(self, file: "SpooledTemporaryFile[bytes]") -> None:
        self._file = file
        self.is_large = file.tell() > SMALL

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read().removeprefix(codecs.BOM_UTF8)

    def fields(self) -> dict[str, Any]:
        """The body as one JSON object. An empty body has no fields."""
        data = self.read()
        if data.count(b"[") + data.count(b"{") > MAX_CONTAINERS:  # each takes 30 times its bytes
            raise Refused("too_large", f"the body has over {MAX_CONTAINERS:,} objects and arrays")
        try:
            return msgspec.json.decode(data or b"{}", type=dict[str, Any])
        except RecursionError:
            raise BadRequest("the body is nested too deeply") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadRequest(f"the body must be one JSON object: {error}") from None


class Inbox:
    """Keeps the bodies of all requests in progress within MAX_HELD bytes together."""

    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Body]:
        _check_headers(request)
        size = 0
        with SpooledTemporaryFile(SMALL) as file:
            try:
                async for chunk in _chunks(request):
                    size += len(chunk)
                    self._held += len(chunk)
                    _check_size(size)
                    if self._held > MAX_HELD and size > SMALL:
                        raise Unavailable("too many large requests are in progress; try again")
                    try:
                        file.write(chunk)
                    except OSError as error:
                        raise Unavailable(f"cannot write a temporary file: {error}") from error
                yield Body(file)
            finally:
                self._held -= size


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout(MAX_SILENCE):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refused("timeout", f"no more of the body came in {MAX_SILENCE:g} s") from None
        if chunk is None:
            return
        yield chunk


def _check_headers(request: Request) -> None:
    headers = request.headers
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if not _TYPES.fullmatch(media_type):
        raise Refused("unsupported_media_type", f"send JSON as the body, not {quoted(media_type)}")
    if (encoding := headers.get("content-encoding", "identity")) != "identity":
        raise Refused(
            "unsupported_media_type", f"send the body uncompressed, not as {quoted(encoding)}"
        )
    _check_size(int(headers.get("content-length", 0)))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refused("too_large", f"a body has at most {MAX_BYTES >> 20} MiB; send it in parts")
