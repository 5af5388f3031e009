import pytest

from scripts.servers import Kafka, Redis
from tests.faults.proxy import Proxy
from tests.faults.rig import Rig
from tests.support import needed


@pytest.fixture
def own_redis():
    with needed(), Redis() as server:
        yield server


@pytest.fixture
def own_kafka():
    with needed(), Kafka() as server:
        yield server


@pytest.fixture
def bare(kafka, own_redis, namespace):
    """A rig on the shared broker, with no topic, model or worker yet."""
    with Rig(kafka.address, own_redis, namespace) as rig:
        yield rig
    for worker in rig.workers:
        assert "Traceback" not in worker.logs


@pytest.fixture
def rig(bare):
    """With the workload's topics and models, and no worker yet."""
    return bare.prepare()


@pytest.fixture
def live(rig):
    """With one worker, which has counted some of the workload."""
    rig.start_worker()
    rig.send()
    rig.assert_exact()
    return rig


@pytest.fixture
def proxy(own_redis):
    with Proxy(own_redis) as proxy:
        yield proxy
