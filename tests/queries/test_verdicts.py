"""`compare` on traffic that changes over time, and what it says short of a winner."""

import numpy as np
import pytest
from scipy import stats

from streamer import BadRequest
from tests.support.decisions import column, fill

WEEK = 7 * 86_400

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def weeks(beliefs, *results, keep="10w"):
    beliefs.define("m", kind="coin", step="1w", keep=keep)
    for week, result in enumerate(results):
        fill(beliefs, time=week * WEEK, **result)


RAMP = {"a": (6_300, 126_000), "b": (700, 14_000)}, {"a": (4_200, 70_000), "b": (4_200, 70_000)}


@pytest.mark.parametrize("options", [{}, {"at": WEEK}, {"at": WEEK, "half_life": "2w"}])
def test_a_ramp_of_equal_arms_has_no_winner_and_no_lift(beliefs, options):
    weeks(beliefs, *RAMP)
    answer = beliefs.compare("m", **options)
    assert (answer.winner, answer.p_value, answer.adjusted) == (None, 1, True)
    assert answer.verdict == 'No winner yet: "a" and "b" are level.'
    assert column(answer, "p_best") == pytest.approx([0.5, 0.5], abs=0.005)
    b = answer.keys[1]
    assert b.lift == pytest.approx(0, abs=1e-12)
    (low, high), (usual_low, usual_high) = b.anytime_lift_interval, b.lift_interval
    assert low < usual_low < 0 < usual_high < high
    assert "step by step" in answer.warnings[0]
    assert beliefs.compare("m", pooled=True, **options).winner == "b"


def test_simpsons_paradox_is_decided_within_steps(beliefs):
    weeks(beliefs, {"a": (810, 870), "b": (2340, 2700)}, {"a": (1920, 2630), "b": (550, 800)})
    answer = beliefs.compare("m", ["b", "a"])
    assert answer.keys[0].predictive > answer.keys[1].predictive
    assert (answer.winner, column(answer, "beaten")) == ("a", [True, False])
    risk_ratio = (810 * 2700 / 3570 + 1920 * 800 / 3430) / (2340 * 870 / 3570 + 550 * 2630 / 3430)
    assert answer.keys[1].lift == pytest.approx(risk_ratio - 1, rel=1e-2)


def test_steady_shares_lose_nothing(beliefs):
    weeks(beliefs, {"a": (50, 1000), "b": (190, 3000)}, {"a": (300, 2000), "b": (1000, 6000)})
    by_step, pooled = beliefs.compare("m"), beliefs.compare("m", pooled=True)
    assert by_step.p_value == pytest.approx(pooled.p_value)
    assert (column(by_step, "lift"), by_step.warnings) == (column(pooled, "lift"), [])


def test_quiet_steps_are_joined(beliefs):
    beliefs.define("m", kind="coin", step="1m", keep="1d")
    for minute in range(80):
        beliefs.observe("m", "ab"[minute % 2], success=bool(minute % 2), time=60 * minute)
    assert beliefs.compare("m").winner == "b"


def test_counts_in_no_kept_step_are_a_stratum_of_their_own(beliefs):
    weeks(beliefs, *RAMP, keep="1w")
    answer = beliefs.compare("m")
    assert (answer.winner, answer.keys[1].lift) == (None, pytest.approx(0, abs=1e-12))
    assert "50% of the counts are in no kept step, and traffic is split 90.0%" in answer.warnings[0]


def test_uneven_shares_without_history_or_a_plan_are_pointed_out(beliefs):
    fill(beliefs, a=(10_500, 196_000), b=(4_900, 84_000))
    [warning] = beliefs.compare("m").warnings
    assert "keeps no history, and traffic is split 70.0% / 30.0%" in warning
    assert not beliefs.compare("m", split="70,30").warnings


def test_keys_that_never_ran_together_get_no_verdict(beliefs):
    weeks(beliefs, {"a": (100, 1000)}, {"b": (500, 1000)})
    answer = beliefs.compare("m")
    assert (answer.winner, answer.keys[1].anytime_lift_interval) == (None, None)
    assert "never had traffic at the same time" in answer.verdict
    assert "--pooled" in answer.warnings[0]


def test_a_key_can_be_beaten_while_there_is_no_winner(beliefs):
    fill(beliefs, a=(5_000, 100_000), b=(6_000, 100_000), c=(6_000, 100_000), lucky=(1, 1))
    answer = beliefs.compare("m", list("abc"))
    assert (answer.winner, column(answer, "beaten")) == (None, [True, False, False])
    assert answer.verdict == 'No winner yet: "b" and "c" are level. "a" is beaten.'
    assert column(beliefs.compare("m"), "beaten") == [True, False, False, False]
    lowest = beliefs.compare("m", list("abc"), lower_is_better=True)
    assert (lowest.winner, column(lowest, "beaten")) == ("a", [False, True, True])


def test_the_traffic_that_it_asks_for_brings_a_verdict(beliefs):
    fill(beliefs, a=(500, 10_000), b=(550, 10_000))
    answer = beliefs.compare("m")
    assert f"needs about {answer.more_traffic:,} more trials" in answer.verdict
    for model, slack, winner in ("short", 0.9, None), ("long", 1.1, "b"):
        n = 200 * round((20_000 + answer.more_traffic * slack) / 400)
        fill(beliefs, model, a=(n // 20, n), b=(n * 11 // 200, n))
        assert beliefs.compare(model).winner == winner
    fill(beliefs, "tiny", a=(5_000, 100_000), b=(5_001, 100_000))
    assert beliefs.compare("tiny").more_traffic is None


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_key_without_data_never_leads(beliefs, lower_is_better):
    fill(beliefs, a=(50, 1000), b=(950, 1000))
    for keys in ["a", "new"], ["new", "b"], ["new", "a", "b"]:
        verdict = beliefs.compare("m", keys, lower_is_better=lower_is_better).verdict
        assert verdict.startswith('No winner yet: "new" has no observations.')


def test_a_favourite_that_does_not_lead_is_explained(beliefs):
    fill(beliefs, a=(50, 1000), b=(0, 1))
    assert '"a" leads in the data, but "b" may be best (90.1%' in beliefs.compare("m").verdict


@pytest.mark.parametrize("option", ["window", "half_life"])
def test_forgetting_is_warned_of(beliefs, option):
    weeks(beliefs, RAMP[1])
    [warning] = beliefs.compare("m", at=0, **{option: "4w"}).warnings
    assert warning.startswith(f"a {option.replace('_', '-')} forgets")


@pytest.mark.parametrize("history", [{}, {"step": "1d", "keep": "30d"}])
def test_ids_that_are_forgotten_too_soon_are_warned_of(beliefs, history):
    beliefs.define("m", kind="coin", **history)
    fill(beliefs, time=0, a=(5, 10), b=(5, 10))
    fill(beliefs, time=3 * 86_400, a=(5, 10), b=(5, 10))
    assert not beliefs.compare("m").warnings
    beliefs.observe("m", "a", success=True, id="visitor", time=0)
    assert "ids are remembered for only 1d" in beliefs.compare("m").warnings[0]
    beliefs.define("m", remember="30d")
    assert not beliefs.compare("m").warnings


def test_amounts_options_are_refused_for_rates(beliefs):
    fill(beliefs, a=(1, 2), b=(1, 2))
    for option in {"quantile": 0.5}, {"cap": 5}:
        with pytest.raises(BadRequest, match="is about amounts"):
            beliefs.compare("m", **option)


def amounts(beliefs, time=0, **keys):
    rows = [{"key": k, "x": float(x), "at": time} for k, values in keys.items() for x in values]
    beliefs.feed(rows, "m", key="key", amount="x", time="at")


def normal(n, mean):
    return stats.norm.ppf((np.arange(n) + 0.5) / n, mean).round(3)


@pytest.mark.parametrize("options", [{}, {"quantile": 0.5}, {"cap": "p99"}])
@pytest.mark.parametrize("keep", ["1w", "10w"])
def test_a_ramp_of_equal_amounts_has_no_winner(beliefs, keep, options):
    beliefs.define("m", kind="amount", step="1w", keep=keep)
    amounts(beliefs, a=normal(900, 5), b=normal(100, 5))
    amounts(beliefs, WEEK, a=normal(500, 7), b=normal(500, 7))
    answer = beliefs.compare("m", **options)
    assert (answer.winner, answer.adjusted) == (None, True)
    assert column(answer, "observations") == [1400, 600]
    assert answer.keys[1].lift == pytest.approx(0, abs=0.002)
    assert answer.keys[1].p_best == pytest.approx(0.5, abs=0.05)
    assert beliefs.compare("m", pooled=True, **options).winner == "b"


@pytest.mark.parametrize("quantile", [None, 0.5, 0.9])
@pytest.mark.parametrize("base", [5, -5])
def test_a_higher_amount_has_a_positive_lift_whatever_the_sign(beliefs, base, quantile):
    a, b = normal(400, base), normal(400, base + 1)
    amounts(beliefs, a=a, b=b)
    answer = beliefs.compare("m", quantile=quantile)
    first = a.mean() if quantile is None else np.quantile(a, quantile)
    key = answer.keys[1]
    assert (answer.winner, key.p_best) == ("b", pytest.approx(1, abs=1e-3))
    assert (key.difference, key.lift) == pytest.approx((1, 1 / abs(first)), rel=0.02)
    assert 0 < key.anytime_lift_interval[0] < key.lift < key.anytime_lift_interval[1]
    assert 0 < key.anytime_difference_interval[0] < 1 < key.anytime_difference_interval[1]
    assert beliefs.compare("m", quantile=quantile, lower_is_better=True).winner == "a"


def test_a_baseline_of_zero_has_a_winner_but_no_lift(beliefs):
    amounts(beliefs, a=[-1, 1] * 500, b=[-1, 1.6] * 500)
    answer = beliefs.compare("m")
    key = answer.keys[1]
    assert (answer.winner, key.lift, key.anytime_lift_interval) == ("b", None, None)
    assert key.difference == pytest.approx(0.3)


@pytest.mark.parametrize("quantile", [None, 0.5, 0.99])
@pytest.mark.parametrize(
    ("a", "b"),
    [([1], [2]), ([1] * 3, [2] * 3), ([0] * 50, [0] * 50), ([1, 2] * 99, [1e15]), ([1], [])],
)
def test_a_handful_of_amounts_wins_nothing(beliefs, a, b, quantile):
    beliefs.define("m", kind="amount", resolution=1)
    amounts(beliefs, a=a, b=b)
    answer = beliefs.compare("m", ["a", "b"], quantile=quantile)
    assert (answer.winner, sum(column(answer, "p_best"))) == (None, pytest.approx(1))


def test_a_cap_finds_what_one_huge_amount_hid(beliefs):
    a, b = [0] * 500 + [10, 20] * 250 + [1e6], [0] * 500 + [15, 30] * 250
    amounts(beliefs, a=a, b=b)
    assert beliefs.compare("m").winner is None
    for cap, size in ("p99", 30), (25, 25), ("25", 25):
        answer = beliefs.compare("m", cap=cap)
        assert (answer.winner, answer.cap) == ("b", size)
        assert column(answer, "value") == pytest.approx(
            [np.minimum(x, size).mean() for x in (a, b)]
        )
    for cap in 0, -1, "p100", "p", "lots", "nan":
        with pytest.raises(BadRequest, match="must be a positive amount"):
            beliefs.compare("m", cap=cap)
    with pytest.raises(BadRequest, match="is for a mean"):
        beliefs.compare("m", cap=5, quantile=0.5)


def test_equal_quantiles_of_unequal_amounts_are_level(beliefs):
    amounts(beliefs, a=[0] * 900 + [9] * 100, b=[0] * 600 + [9] * 400)
    median = beliefs.compare("m", quantile=0.5)
    assert (median.verdict, median.warnings) == ('No winner yet: "a" and "b" are level.', [])
    assert beliefs.compare("m", quantile=0.75).winner == "b"


def test_quantiles_in_one_bucket_ask_for_more_digits(beliefs):
    amounts(beliefs, a=normal(200, 1020), b=normal(200, 1080))
    answer = beliefs.compare("m", quantile=0.5)
    assert answer.winner is None
    assert "more --digits" in answer.warnings[0]


def test_a_segments_amounts_are_compared_by_step(beliefs):
    beliefs.define("m", kind="amount", step="1w", keep="10w", dimensions=["variant", "shop"])
    amounts(beliefs, **{"a/x": normal(900, 5), "b/x": normal(100, 5), "b/y": [1e6]})
    amounts(beliefs, WEEK, **{"a/x": normal(500, 7), "b/x": normal(500, 7)})
    answer = beliefs.compare("m", only="shop=x", group_by="variant")
    assert (column(answer, "observations"), answer.segment.only) == ([1400, 600], {"shop": ["x"]})
    assert answer.keys[1].lift == pytest.approx(0, abs=1e-9)
