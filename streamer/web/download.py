"""An export as a response. It is made whole first, so that a failure is an error, not a stump."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

from starlette.responses import Response, StreamingResponse

from streamer.errors import Unavailable
from streamer.files.export_writer import export
from streamer.store.protocol import Store

JSON_LINES = "application/x-ndjson"
_MOST_NOTES = 10  # proxies limit the size of headers


def export_response(store: Store, model: str | None) -> Response:
    lines, notes = export(store, model)
    try:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(TemporaryFile())
            file.writelines(lines)
            file.flush()
            on_failure.pop_all()
    except OSError as error:
        raise Unavailable(f"cannot write a temporary file: {error}") from error
    headers = {
        "Content-Length": str(file.tell()),
        "Content-Disposition": f'attachment; filename="{model or "streamer"}.jsonl"',
    }
    if notes:
        headers["Streamer-Note"] = " ".join(notes[:_MOST_NOTES])
    return StreamingResponse(_blocks(file), headers=headers, media_type=JSON_LINES)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(256 << 10), b"")
