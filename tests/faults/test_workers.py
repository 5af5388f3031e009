"""Workers that die, stop, freeze, come and go."""

import signal

from tests.faults.full_workload import FullWorkload


def test_a_killed_workers_partitions_move_within_15_seconds(bare):
    rig = bare.prepare(FullWorkload(bare.namespace))
    victim, survivor = rig.start_worker(), rig.start_worker()
    with rig.traffic():
        rig.wait_until_shared_by(victim, survivor)
        victim.kill()
        rig.wait_until_shared_by(survivor, timeout=15)
    rig.assert_exact()


def test_workers_join_and_leave_mid_stream(live):
    (first,) = live.workers
    with live.traffic():
        second, third = live.start_worker(), live.start_worker()
        live.wait_until_shared_by(first, second, third)
        assert first.stop(timeout=10) == 0
        second.signal(signal.SIGINT)
        assert second.wait(timeout=10) == 0
        live.wait_until_shared_by(third)
    live.assert_exact()
    assert len(live.beliefs.status().workers) == 1


def test_a_worker_frozen_past_its_session_comes_back_harmless(rig, proxy):
    frozen, other = rig.start_worker("--store", proxy.url), rig.start_worker()
    with rig.traffic():
        rig.wait_until_shared_by(frozen, other)
        caught = proxy.trap()
        commit = caught.get(timeout=30)
        frozen.signal(signal.SIGSTOP)
        rig.wait_until_shared_by(other)
    rig.assert_exact()

    with rig.traffic():
        assert proxy.deliver(caught, commit) in ("fenced", "stale")
        frozen.signal(signal.SIGCONT)
        rig.wait_until_shared_by(frozen, other)
    rig.assert_exact()


def test_partitions_are_added_mid_stream(live):
    grown = live.workload.coins, live.workload.requests
    with live.traffic():
        for topic in grown:
            live.add_partition(topic)
        live.wait_until_shared_by(*live.workers)
    live.send()
    live.assert_exact()
    added = [p for p in live.beliefs.status().partitions if p.partition == 3]
    assert {p.topic for p in added if p.offset} == set(grown)
