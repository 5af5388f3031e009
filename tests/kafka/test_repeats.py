"""Through Kafka, a feed knows only the repeats within itself."""

from streamer.cli.feed_report import summary


def test_the_summary_claims_no_more_than_is_known(piped):
    rows = [{"k": key, "id": id_, "ok": 1} for key, id_ in ("xa", "xb", "xa", "ya")]
    for _ in range(2):
        fed = piped.feed(rows, "m", key="k", id="id", success="ok")
        assert (fed.counted, fed.repeats, fed.more_may_repeat) == (4, 1, True)
    assert "Of those, at least 1 was a repeat" in list(summary(fed, "Sent"))[1]
