from streamer.errors import Unavailable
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
