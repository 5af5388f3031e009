import itertools
import signal

import pytest

import streamer
from producers import categories, coins, flights, running
from tests.support import wait_for


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(running, "time", Clock())
    return running.time


def test_events_keep_to_the_rate(clock):
    assert [clock.now for _ in running.paced("abcde", 4, 4)] == pytest.approx([0, 0.25, 0.5, 0.75])


def test_a_long_stall_is_not_made_up_in_one_burst(clock):
    events = running.paced(itertools.count(), 4)
    next(events)
    clock.now = 1000
    burst = list(itertools.takewhile(lambda _: clock.now == 1000, events))
    events.close()
    assert 4 <= len(burst) <= 6


@pytest.mark.parametrize("producer", [coins, categories, flights])
@pytest.mark.parametrize(
    "flag", ["--rate=0", "--rate=nan", "--rate=fast", "--count=-1", "--count=1.5", "--seed=x"]
)
def test_a_bad_flag_is_wrong_usage(producer, flag, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        producer.main([flag, "--store", str(tmp_path / "a.db")])
    assert f"argument {flag.partition('=')[0]}" in capsys.readouterr().err


def test_an_error_of_the_product_is_one_line(tmp_path, capsys):
    store = ["--store", str(tmp_path / "a.db"), "--count", "1"]
    coins.main(store)
    capsys.readouterr()
    with pytest.raises(SystemExit, match="1"):
        categories.main([*store, "--model", "coins"])
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("streamer: ") and "coin" in line


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_paced_producer_goes_on_until_a_signal_and_ends_quietly(spawn, tmp_path, ending):
    store = tmp_path / "a.db"
    with streamer.connect(store=store) as beliefs:
        beliefs.define("coins", kind="coin")
        producer = spawn("--rate=200", "--step=1s", "--store", store, module="producers.coins")
        wait_for(lambda: beliefs.model("coins").observations)
        producer.signal(ending)
        assert producer.wait() == 128 + ending
        assert producer.logs == ""
        assert beliefs.model("coins").step == "1s"
