"""Ids are kept until the slowest partition is past them, and are freed after that."""

import json
import time
from itertools import count

import pytest

from tests.support import wait_for


@pytest.fixture
def visits(bare):
    """Sends flips with ids to one partition, for a model that remembers them for a second."""
    bare.create_topic(bare.workload.coins, 2)
    bare.define({"ctr": {"kind": "coin", "remember": "1s"}})
    bare.wait_until_shared_by(bare.start_worker())
    plain = bare.producer()

    def send(key, ids, success, partition, producer=plain, **record):
        for id_ in ids:
            value = json.dumps({"model": "ctr", "key": key, "id": id_, "success": success})
            producer.produce(bare.workload.coins, value, partition=partition, **record)
        producer.flush()

    return send


def held(rig, key):
    store = rig.beliefs.store
    return sum(name == key for name, *_ in store.ids(store.read("ctr").entry))


def test_clicks_held_up_by_a_transaction_still_find_their_impressions(bare, visits):
    holder, others = bare.producer(transactional_id=bare.namespace), count()
    holder.init_transactions()
    holder.begin_transaction()
    visits("never", [0], False, 1, holder)
    now = int(time.time() * 1000)
    visits("ad", range(100), False, 0, timestamp=now)
    visits("ad", range(100), True, 1, timestamp=now + 500)

    def other_ids_flow():
        """Each time, one of them is stamped 1970."""
        visits("other", [next(others)], False, 0, timestamp=1)
        visits("other", [next(others)], False, 0)

    until = time.monotonic() + 5.5  # past two changes of generation, were they by the clock alone
    wait_for(lambda: other_ids_flow() or time.monotonic() > until)
    holder.abort_transaction()
    bare.settle()
    assert bare.beliefs.belief("ctr", "ad").counts == {"success": 100, "failure": 0}

    wait_for(lambda: other_ids_flow() or not held(bare, "ad"))


def test_ids_are_freed_though_every_record_is_stamped_1970(bare, visits):
    others = count()
    visits("ad", [1], False, 0, timestamp=1)
    wait_for(lambda: bare.lag() == 0 and held(bare, "ad"))
    wait_for(lambda: visits("other", [next(others)], False, 0, timestamp=1) or not held(bare, "ad"))


def test_a_timestamp_in_1970_does_not_part_a_click_from_its_impression(bare, visits):
    bare.define({"ctr": {"remember": "1h"}})
    in_seconds = int(time.time())  # where milliseconds are due
    visits("ad", [1], False, 0)
    visits("ad", [1], True, 0, timestamp=in_seconds)
    visits("ad", [2], False, 0, timestamp=in_seconds)
    visits("ad", [2], True, 0)
    bare.settle()
    assert bare.beliefs.belief("ctr", "ad").counts == {"success": 2, "failure": 0}
