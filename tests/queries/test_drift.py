import numpy as np
import pytest
from scipy import special

HOUR = 3600


def feed(beliefs, key, successes, trials=200, every=1):
    for step, n in enumerate(successes):
        beliefs.observe("m", key, successes=n, trials=trials, time=step * every * HOUR)


@pytest.fixture
def coins(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="100d")
    feed(beliefs, "steady", [10] * 30)
    feed(beliefs, "rose", [10] * 20 + [40] * 10)
    feed(beliefs, "fell", [190] * 3 + [20] * 2, every=5)
    feed(beliefs, "wobbled", [50_000] * 9 + [52_000] * 9, trials=10**6)
    feed(beliefs, "once", [7])
    return beliefs


def test_says_when_and_from_what_to_what(coins):
    answer = coins.drift("m", "rose")
    [found] = answer.keys
    assert (answer.drift, found.drift, answer.prior) == (True, True, {"success": 1, "failure": 1})
    change = found.change
    assert change.time == change.earliest == change.latest == "1970-01-01T20:00:00Z"
    assert change.before.counts == {"success": 200, "failure": 3800}
    assert change.after.predictive["success"] == 401 / 2002
    assert change.size == pytest.approx(401 / 2002 - 201 / 4002)


def test_ranks_the_keys_that_changed_as_if_each_were_asked_about(coins):
    answer = coins.drift("m")
    assert [found.key for found in answer.keys] == ["fell", "wobbled", "rose"]
    assert (answer.changed, answer.total) == (3, 5)
    assert answer.keys[0].change.time == "1970-01-01T15:00:00Z"
    for found in answer.keys:
        [alone] = coins.drift("m", found.key).keys
        assert (alone.change, alone.log_bayes_factor) == (found.change, found.log_bayes_factor)
    assert (coins.drift("m", limit=1).keys, coins.drift("m", limit=1).changed) == (
        answer.keys[:1],
        3,
    )


def test_a_certain_but_small_change_can_be_left_out(coins):
    assert [found.key for found in coins.drift("m", min_change=0.01).keys] == ["fell", "rose"]
    [found] = coins.drift("m", "wobbled", min_change=0.01).keys
    assert not found.drift
    assert found.probability > 0.999


@pytest.mark.parametrize("key", ["once", "never"])
def test_without_two_steps_there_is_nothing_to_say(coins, key):
    [found] = coins.drift("m", key).keys
    assert (found.key, found.drift, found.probability, found.change) == (key, False, None, None)


def test_the_time_options_choose_and_weigh_the_steps(coins):
    assert not coins.drift("m", "rose", at=19 * HOUR).drift
    assert not coins.drift("m", "rose", at=29 * HOUR, window="10h").drift
    assert coins.drift("m", window="1h").total == coins.drift("m", half_life="1h").total == 0
    [found] = coins.drift("m", "rose", at=20 * HOUR, window="2h", half_life="1h").keys
    expected = special.betaln(6, 96) + special.betaln(41, 161) - special.betaln(46, 256)
    assert found.log_bayes_factor == pytest.approx(expected)


def test_a_thousand_identical_outcomes_do_not_drift(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="100d")
    feed(beliefs, "k", [1] * 1000, trials=1)
    assert beliefs.drift("m", "k").keys[0].probability < 0.1


def test_names_the_category_that_moved_among_many(beliefs):
    beliefs.define("m", kind="category", step="1h", keep="1d", prior=0.5)
    assert beliefs.drift("m").keys == []
    usual = {f"c{n}": 20 for n in range(150)}
    for hour in range(6):
        beliefs.observe("m", "k", counts=usual | {"500": 900 if hour >= 4 else 0}, time=hour * HOUR)
    change = beliefs.drift("m").keys[0].change
    assert (change.outcome, change.time[11:13], len(change.after.counts)) == ("500", "04", 10)
    assert (change.after.counts["500"], change.after.observations) == (1800, 7800)
    alone = beliefs.drift("m", category=500).keys[0].change
    assert alone.after.predictive == {"500": pytest.approx(1800.5 / 7875.5)}
    assert not beliefs.drift("m", category="c1").drift
    assert np.isclose(alone.size, 1800.5 / 7875.5 - 0.5 / 12075.5)
