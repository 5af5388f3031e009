import msgspec
import pytest
from scipy import stats

from streamer import BadRequest, UnknownModel
from tests.support.decisions import column, fill


def test_one_trial_each(beliefs):
    fill(beliefs, a=(1, 1), b=(0, 1))
    answer = beliefs.compare("m", ["a", "b"])
    assert column(answer, "p_best") == pytest.approx([5 / 6, 1 / 6])
    assert column(answer, "expected_loss") == pytest.approx([1 / 30, 11 / 30])
    assert column(answer, "lift") == [None, pytest.approx(-0.5)]
    assert answer.keys[0].interval == pytest.approx(stats.beta.interval(0.95, 2, 1))
    assert answer.prior == {"success": 1, "failure": 1}
    assert msgspec.to_builtins(answer)["winner"] is None
    assert answer.verdict.startswith('No winner yet: "a" leads. If the lead holds')
    assert answer == beliefs.compare("m", ["a", "b"]) == beliefs.compare("m")


def test_cookie_cats(beliefs):
    fill(beliefs, "day7", gate_30=(8502, 44700), gate_40=(8279, 45489))
    fill(beliefs, "day1", gate_30=(20034, 44700), gate_40=(20119, 45489))
    week, day = (beliefs.compare(model, ["gate_30", "gate_40"]) for model in ("day7", "day1"))
    assert (week.winner, day.winner) == ("gate_30", None)
    assert week.verdict.startswith('"gate_30" wins')
    assert week.keys[1].lift_interval[0] < week.keys[1].lift < week.keys[1].lift_interval[1] < 0


def test_lower_is_better_turns_the_contest_round_but_not_the_lift(beliefs):
    fill(beliefs, a=(300, 1000), b=(100, 1000), c=(200, 1000))
    high, low = (beliefs.compare("m", lower_is_better=flag) for flag in (False, True))
    assert (high.winner, low.winner) == ("a", "b")
    assert column(low, "expected_loss") == pytest.approx([200 / 1002, 0, 100 / 1002], abs=1e-9)
    assert column(low, "lift_interval") == column(high, "lift_interval")


def test_a_category_is_a_coin_against_the_rest(beliefs):
    fill(beliefs, "status", a={"200": 90, "404": 7, "500": 3}, b={"200": 70, "500": 30})
    fill(beliefs, "coin", a=(3, 100), b=(30, 100))
    answer = beliefs.compare("status", ["a", "b"], category=500)
    assert answer.prior == {"500": 1, "not 500": 2}
    assert answer.keys == beliefs.compare("coin", ["a", "b"], prior="1,2").keys
    with pytest.raises(BadRequest, match="--category"):
        beliefs.compare("status", ["a", "b"])


def test_an_open_model_with_one_category_has_no_winner(beliefs):
    fill(beliefs, a={"ok": 5}, b={"ok": 500})
    answer = beliefs.compare("m", category="ok")
    assert answer.winner is None
    assert column(answer, "p_best") == pytest.approx([0.5, 0.5])


def test_no_winner_while_prior_and_counts_disagree(beliefs):
    fill(beliefs, a=(900, 1000), b=(60_000, 100_000))
    assert beliefs.compare("m").winner == "a"
    assert beliefs.compare("m", prior=1e6).winner is None


def test_time_options(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="1d")
    fill(beliefs, time="2024-01-01T00:00:00Z", a=(100, 100), b=(0, 100))
    fill(beliefs, time="2024-01-01T01:00:00Z", a=(1, 1), b=(0, 1))
    at = "2024-01-01T01:00:00Z"
    assert beliefs.compare("m", window="1h", at=at).keys[0].p_best == pytest.approx(5 / 6)
    decayed = beliefs.compare("m", half_life="1h", at=at)
    assert (column(decayed, "trials"), decayed.span.half_life) == ([51, 51], "1h")
    empty = beliefs.compare("m", ["a", "b"], window="1h")
    assert empty.verdict == "No winner yet: there are no observations."


def test_a_split_that_is_off_plan_is_flagged(beliefs):
    fill(beliefs, a=(100, 5200), b=(100, 4800))
    answer = beliefs.compare("m", split="50,50")
    assert (answer.split.chi_square, answer.split.p_value) == pytest.approx((16, 6.334e-5), 1e-4)
    assert "52.0% / 48.0%" in answer.warnings[0]
    assert "does not match the plan" in answer.verdict
    assert not beliefs.compare("m", split=[0.52, 0.48]).warnings


def test_a_mistyped_key_is_pointed_out(beliefs):
    fill(beliefs, control=(5, 10), variant=(5, 10))
    [warning] = beliefs.compare("m", ["control", "varient"]).warnings
    assert warning == '"varient" has no observations; did you mean "variant"?'


def test_bad_questions(beliefs):
    fill(beliefs, a=(1, 2), b=(1, 2))
    for keys, message in [
        (["a"], "from 2 to 100"),
        (["a", "b", "a"], '"a" is named more than once'),
        ([7, "7"], "more than once"),
        (list(range(101)), "100"),
    ]:
        with pytest.raises(BadRequest, match=message):
            beliefs.compare("m", keys)
    for split in ["50", "50,0", "50,-50", "a,b", "nan,1", "inf,1", "", [1, 2, 3]]:
        with pytest.raises(BadRequest, match="positive number for each of the 2 keys"):
            beliefs.compare("m", split=split)
    with pytest.raises(UnknownModel):
        beliefs.compare("n", ["a", "b"])
