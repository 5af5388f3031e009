"""A direct write, while others change the catalog."""

import itertools

import pytest

import streamer
from streamer import BadObservation, Conflict, Observation
from streamer.client.spool import Spool

FLIPS = [[Observation("m", success=True), Observation("new", success=True)]]


@pytest.fixture
def meanwhile(beliefs, store_url, namespace, monkeypatch):
    """`meanwhile(change)` has another client change something just before each commit.

    It gives a list that grows each time that the write starts again.
    """
    restarts, commit, read = [], beliefs.store.commit, Spool.__iter__
    monkeypatch.setattr(Spool, "__iter__", lambda spool: restarts.append(spool) or read(spool))
    beliefs.define("m", kind="coin")

    def arrange(change):
        turns = itertools.count(1)

        def commit_late(changes):
            turn = next(turns)
            assert turn < 200, "the write tries without limit"
            change(other, turn)
            return commit(changes)

        monkeypatch.setattr(beliefs.store, "commit", commit_late)
        return restarts

    with streamer.connect(store=store_url, namespace=namespace) as other:
        yield arrange


def test_it_goes_through_changes_that_do_not_bear_on_it(beliefs, meanwhile):
    def change(other, turn):
        other.define(f"other{turn}", kind="coin")
        if turn < 3:
            other.define("m", prior=turn + 1)
            other.define("new", kind="coin", prior=7)

    restarts = meanwhile(change)
    beliefs.write(FLIPS)
    assert not restarts
    assert beliefs.belief("m").posterior == {"success": 4, "failure": 3}
    assert beliefs.belief("new").posterior == {"success": 8, "failure": 7}


def test_it_starts_again_when_its_own_model_changes(beliefs, meanwhile):
    def change(other, turn):
        other.define(f"other{turn}", kind="coin")
        if turn == 2:
            other.delete("m")
            other.define("m", kind="coin", step="1h")

    restarts = meanwhile(change)
    beliefs.write(FLIPS)
    assert len(restarts) == 1
    assert beliefs.belief("m", window="2h").observations == beliefs.model("new").observations == 1


def test_a_model_that_appears_with_another_kind_refuses_it(beliefs, meanwhile):
    meanwhile(lambda other, turn: other.define("new" if turn == 2 else "x", kind="category"))
    with pytest.raises(BadObservation, match="category model"):
        beliefs.write(FLIPS)
    assert beliefs.model("m").observations == 0


def test_it_gives_up_if_its_own_model_never_stops_changing(beliefs, meanwhile):
    meanwhile(lambda other, turn: other.define("m", step=turn * 60))
    with pytest.raises(Conflict, match="nothing was counted"):
        beliefs.write(FLIPS)
    assert beliefs.model("m").observations == 0
