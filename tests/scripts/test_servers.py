import pytest
import redis

from scripts.servers import Redis
from scripts.servers.server import FailedToStart
from tests.support import needed


def test_redis_keeps_its_port_and_data_through_a_restart_and_a_crash():
    with needed(), Redis("--appendfsync", "always") as server:
        redis.from_url(server.url).incr("starts")
        server.restart()
        redis.from_url(server.url).incr("starts")
        server.kill()
        with pytest.raises(redis.ConnectionError):
            redis.from_url(server.url).ping()
        server.start()
        assert redis.from_url(server.url).get("starts") == b"2"
    assert not server.running
    assert not server.directory.exists()


def test_a_server_that_cannot_start_shows_its_log():
    with needed(), pytest.raises(FailedToStart, match="no-such-option"):
        Redis("--no-such-option", "1").__enter__()
