"""An answer says when counting is behind, and only then."""

import signal

import pytest

from streamer.queries.freshness import behind
from streamer.store.changes import Mark
from tests.support import wait_for


def lateness(rig, model, allowed=10):
    return behind(rig.beliefs.store, rig.beliefs.store.read(model), allowed)


def test_before_a_worker_with_a_frozen_one_and_after_the_last(rig):
    rig.send()
    for model in ("ctr", "errors"):
        answer = rig.beliefs.top(model)
        assert answer.behind.seconds is None and "no worker has caught up" in answer.warnings[-1]

    worker = rig.start_worker()
    wait_for(lambda: not (lateness(rig, "ctr") or lateness(rig, "errors")), 60)
    assert not rig.differences()
    assert (rig.beliefs.belief("ctr").behind, rig.beliefs.belief("ctr").warnings) == (None, [])

    rig.define({"waiting": {"source": {"topic": f"{rig.namespace}-none", "success": "ok"}}})
    worker.wait_for_log("waiting for the topic")
    worker.signal(signal.SIGSTOP)
    assert wait_for(lambda: lateness(rig, "errors", allowed=2)).seconds >= 2
    worker.signal(signal.SIGCONT)
    wait_for(lambda: not lateness(rig, "errors", allowed=2))
    assert lateness(rig, "waiting").seconds is None

    assert worker.stop() == 0
    command = rig.run("query", "ctr")
    assert command.wait() == 0 and 'warning: "ctr" is counted only up to' in command.logs


@pytest.mark.parametrize(("offset", "is_noted"), [(0, True), (1, False)])
def test_a_store_notes_no_time_that_its_offsets_have_not_reached(bare, offset, is_noted):
    bare.define({"m": {"kind": "coin"}})
    store = bare.beliefs.store
    store.note_counted(store.catalog().stamp, [(None, Mark(123.5, {"t::0": offset}))])
    assert store.read("m").counted_to == (123.5 if is_noted else 0)
