import time

import numpy as np
import pytest
from scipy import stats

from streamer import BadRequest, Conflict

HOUR = 3600


@pytest.fixture
def coin(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="30d", prior="2,3")
    for hour, successes, trials in [(5, 1, 10), (1, 3, 4), (2, 10**12, 10**12), (6, 2, 2)]:
        beliefs.observe("m", "k", successes=successes, trials=trials, time=hour * HOUR)
    return beliefs


def test_steps_run_from_the_first_observation_and_skip_none(coin):
    answer = coin.history("m", "k", at=7 * HOUR)
    assert [step.start[11:13] for step in answer.steps] == [f"0{hour}" for hour in range(1, 8)]
    assert [step.observations for step in answer.steps] == [4, 10**12, 0, 0, 10, 2, 0]
    first = answer.steps[0]
    assert (first.counts, answer.prior) == (
        {"success": 3, "failure": 1},
        {"success": 2, "failure": 3},
    )
    assert first.interval["success"] == pytest.approx(stats.beta(5, 4).interval(0.95))


@pytest.mark.parametrize("rolling", [None, "1h", "90m", "7d"])
@pytest.mark.parametrize("half_life", [None, "1s", "2h"])
def test_each_step_is_the_belief_as_of_that_step(coin, rolling, half_life):
    for step in coin.history("m", "k", rolling=rolling, half_life=half_life, at=8 * HOUR).steps:
        then = coin.belief("m", "k", window=rolling, half_life=half_life, at=step.start)
        assert step.predictive == pytest.approx(then.predictive, rel=1e-12, abs=0)
        np.testing.assert_allclose(list(step.interval.values()), list(then.interval.values()))


def test_a_window_cuts_the_span_and_a_limit_only_the_list(coin):
    windowed = coin.history("m", "k", window="2h", at=6 * HOUR)
    assert [step.predictive["success"] for step in windowed.steps] == [3 / 15, 5 / 17]
    assert windowed.span.steps == 2
    assert coin.history("m", "k", limit=2).steps == coin.history("m", "k").steps[-2:]


def test_old_data_ends_where_it_ends_and_live_data_ends_now(coin):
    assert coin.history("m", "k").steps[-1].start == "1970-01-01T06:00:00Z"
    coin.observe("m", "live", success=True, time=(now := time.time()) - 2 * HOUR)
    assert [step.observations for step in coin.history("m", "live", at=now).steps] == [1, 0, 0]


def test_many_categories_list_the_commonest_and_count_all(beliefs):
    beliefs.define("m", kind="category", step="1h", keep="1d")
    assert beliefs.history("m").steps == []
    beliefs.observe("m", counts={f"c{n}": n for n in range(1, 31)}, time=0)
    beliefs.observe("m", "other", category="elsewhere", time=0)
    [step] = beliefs.history("m").steps
    assert list(step.counts.values()) == list(range(30, 20, -1))
    assert (step.observations, step.predictive["c30"]) == (465, 31 / 496)
    assert beliefs.history("m", category="elsewhere").steps[0].predictive == {"elsewhere": 1 / 496}
    with pytest.raises(BadRequest, match='did you mean "elsewhere"'):
        beliefs.history("m", category="elswhere")


@pytest.mark.parametrize("question", ["history", "drift"])
def test_a_model_without_history_says_how_to_turn_it_on(beliefs, question):
    beliefs.observe("m", success=True)
    with pytest.raises(Conflict, match="--step"):
        beliefs.ask(question, model="m")
