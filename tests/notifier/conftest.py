import pytest

from tests.support.receiver import Receiver


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Receiver() as started:
        yield started
