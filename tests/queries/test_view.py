"""The time options, which every question shares."""

import random
import time

import pytest

from streamer import BadObservation, Conflict

HOUR = 3600


@pytest.fixture
def hourly(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="10h")
    return beliefs


@pytest.mark.parametrize("order", [1, -1])
def test_a_half_life_halves_older_steps_in_either_order_of_arrival(hourly, order):
    for success, at in [(True, 0), (False, HOUR)][::order]:
        hourly.observe("m", success=success, time=at)
        hourly.flush()
    belief = hourly.belief("m", half_life="1h", at="1970-01-01T01:59Z")
    assert (belief.alpha, belief.beta) == (1.5, 2)


def test_the_prior_never_decays(hourly):
    hourly.observe("m", successes=100, trials=100, time=0)
    for _ in range(2):
        belief = hourly.belief("m", half_life="1h", at=HOUR)
        assert (belief.alpha, belief.beta) == (51, 1)
    long_after = hourly.belief("m", half_life="1s")
    assert (long_after.alpha, long_after.beta, long_after.mle) == (1, 1, None)


def test_a_window_is_whole_steps_and_says_which(hourly):
    for hour in range(-2, 4):
        hourly.observe("m", successes=0, trials=10 ** (hour + 2), time=hour * HOUR + 59)
    belief = hourly.belief("m", window="150m", at=HOUR + 1)
    assert belief.observations == 1110
    span = belief.span
    assert (span.start, span.end, span.steps) == ("1969-12-31T23:00:00Z", "1970-01-01T02:00:00Z", 3)
    assert hourly.belief("m", at=0).observations == 111
    assert hourly.busiest("m", window="1h", at=0).keys[0].observations == 100
    assert hourly.belief("m").span is None


def test_the_time_defaults_to_now_for_events_and_for_questions(hourly):
    hourly.observe("m", success=True)
    hourly.observe("m", success=True, time=time.time() - 5 * HOUR)
    assert hourly.belief("m", window="2h").observations == 1


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_events_give_the_same_history(beliefs, seed):
    beliefs.define("m", kind="category", step="1h", keep="10h")
    hours = list(range(30))
    random.Random(seed).shuffle(hours)
    for hour in hours:
        beliefs.observe("m", f"k{hour % 2}", category=hour, time=hour * HOUR)
        beliefs.flush()
    kept = beliefs.belief("m", "k1", at=100 * HOUR)
    assert [c for c, n in kept.counts.items() if n] == ["21", "23", "25", "27", "29"]
    assert kept.span.start == "1970-01-01T20:00:00Z"
    assert beliefs.belief("m", "k1").observations == 15


def test_a_fast_clock_erases_nothing(hourly):
    hourly.observe("m", success=True, time=time.time() - 8 * HOUR)
    hourly.observe("m", success=True, time=time.time() + 23 * HOUR)
    assert hourly.belief("m", window="10h").observations == 1
    with pytest.raises(BadObservation, match="more than a day ahead"):
        hourly.observe("m", success=True, time=time.time() + 25 * HOUR)


def test_a_time_before_the_history_is_refused_rather_than_answered_as_empty(hourly):
    hourly.observe("m", success=True, time=100 * HOUR)
    with pytest.raises(Conflict, match="goes back only to 1970-01-04T19:00:00Z"):
        hourly.belief("m", at=90 * HOUR)


@pytest.mark.parametrize("option", [{"window": "1d"}, {"half_life": "1d"}, {"at": 0}])
def test_a_model_without_history_says_how_to_turn_it_on(beliefs, option):
    beliefs.observe("m", success=True)
    with pytest.raises(Conflict, match="streamer define m --step"):
        beliefs.belief("m", **option)
