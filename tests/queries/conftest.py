import pytest

import streamer


@pytest.fixture
def beliefs(store_url, namespace):
    """A client on each kind of store in turn."""
    with streamer.connect(store=store_url, namespace=namespace) as client:
        yield client
