import pytest

import streamer
from tests.support.serving import serving


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("web") / "streamer.db") as beliefs:
        yield beliefs


@pytest.fixture(scope="module")
def api(embedded):
    """A client of a server with no token. A module's tests share it, so each names its model."""
    with serving(embedded) as client:
        yield client
