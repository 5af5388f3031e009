import itertools
import random
import time

import pytest
from scipy.stats import binomtest

import streamer
from producers import coins


@pytest.fixture
def flip(tmp_path):
    """Runs the producer on a new store, and gives each coin's successes and trials."""

    def run(*arguments):
        store = str(tmp_path / f"{len(list(tmp_path.iterdir()))}.db")
        coins.main([*arguments, "--store", store])
        with streamer.connect(store=store) as beliefs:
            keys = beliefs.busiest("coins").keys
        return {belief.key: (belief.counts["success"], belief.observations) for belief in keys}

    return run


def test_each_coin_lands_as_its_bias_says(flip):
    flips = flip("a=0.1", "b=0.75", "--seed", "1")
    assert [trials for _, trials in flips.values()] == [5000, 5000]
    assert binomtest(*flips["a"], 0.1).pvalue > 0.001
    assert binomtest(*flips["b"], 0.75).pvalue > 0.001


def test_a_bias_shifts_midway_or_when_told(flip):
    assert flip("a=0:1", "b=1", "--count", "100") == {"a": (25, 50), "b": (50, 50)}
    assert flip("a=1:0", "--count", "100", "--shift-after", "7") == {"a": (7, 100)}


def test_a_seed_repeats_a_run(flip):
    assert flip("--seed", "0") == flip("--seed", "0") != flip("--seed", "1")


def test_a_name_may_hold_any_text(flip):
    assert flip("/a?b=c:d=1", "--count", "2") == {"/a?b=c:d": (2, 2)}


@pytest.mark.parametrize("bad", ["a", "=0.5", "a=", "a=1.5", "a=nan", "a=0,5", "a=0:", "a=0:0:0"])
def test_a_bad_coin_is_wrong_usage(flip, capsys, bad):
    with pytest.raises(SystemExit, match="2"):
        flip(bad)
    assert f"{bad!r} is not like fair=0.5" in capsys.readouterr().err


def test_the_rule_fires_for_the_coin_that_shifts_and_no_other(tmp_path):
    """As in docker-compose.yml, half a minute after the shift."""
    store, chance, now = str(tmp_path / "s.db"), random.Random(0), time.time()
    coins.main(["--count", "0", "--step", "5s", "--alert", "--store", store])
    with streamer.connect(store=store) as beliefs:
        for ago, (name, before, after) in itertools.product(range(900), coins.COINS):
            bias = after if ago < 300 else before
            beliefs.observe("coins", name, success=chance.random() < bias, time=now - ago / 10)
        beliefs.flush()
        assert [(a.rule, a.key) for a in beliefs.alerts().firing] == [("coins-shift", "worn")]
        assert beliefs.alerts(at=now - 35).firing == []
