import os
import threading
from contextlib import ExitStack, suppress

import pytest

import streamer


@pytest.fixture
def beliefs(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def pipe():
    """Gives the path of a pipe, into which a thread writes these pieces of bytes."""
    with ExitStack() as stack:

        def start(*pieces):
            read, write = os.pipe()

            def pour():
                with suppress(BrokenPipeError), os.fdopen(write, "wb", buffering=0) as out:
                    out.writelines(pieces)

            thread = threading.Thread(target=pour)
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.close, read)
            return f"/dev/fd/{read}"

        yield start
