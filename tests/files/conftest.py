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
