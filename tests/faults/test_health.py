from types import SimpleNamespace

from streamer.errors import Unavailable
from streamer.kafka.cluster import Partition
from streamer.kafka.fetcher import Fetched
from streamer.worker.health import WorkerHealth


def test_each_problem_is_logged_once_until_all_works_again(caplog):
    health = WorkerHealth(stall_after=60)
    health.trouble("commit", Unavailable("cannot use a: b", "reset"))
    health.trouble("commit", Unavailable("cannot use a: b", "refused"))
    assert health.why_unready() == "cannot use a: b: refused"
    health.trouble("commit", Unavailable("cannot use a: c"))
    health.trouble("commit", None)
    health.trouble("commit", Unavailable("cannot use a: b", "timeout"))
    assert [r.getMessage().split(";")[0] for r in caplog.records if r.levelname == "WARNING"] == [
        "cannot use a: b: reset",
        "cannot use a: c",
        "cannot use a: b: timeout",
    ]


def test_a_fetch_that_takes_long_to_count_is_no_stall_while_commits_are_made(monkeypatch):
    now, partition = 0, Partition("t", "", 0)
    monkeypatch.setattr("streamer.worker.health.time", SimpleNamespace(monotonic=lambda: now))
    health = WorkerHealth(stall_after=30)
    health.fetched(Fetched([], {partition: 5}, {partition: 5}, []))
    health.progress({partition: 0})
    now = 100
    health.busy()
    assert health.why_unhealthy() is None
    now = 131
    assert "has lag" in health.why_unhealthy()
