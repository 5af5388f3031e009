import math
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from streamer import BadObservation, Observation


def test_prequential_perplexity_of_ten_flips(beliefs):
    beliefs.observe("m", successes=4, trials=10)
    answer = beliefs.score("m")
    assert (answer.prequential, answer.observations) == (True, 10)
    assert answer.perplexity == pytest.approx(2.1695077)


def test_prequential_is_predicting_each_event_and_then_counting_it(beliefs):
    prior = dict(zip("abcdef", [0.1, 0.5, 1, 2, 3, 4], strict=True))
    beliefs.define("m", categories=list(prior), prior=prior)
    rng, seen, loss = np.random.default_rng(0), Counter(), 0
    for key, outcome in zip(rng.zipf(1.5, 200).tolist(), rng.choice(list(prior), 200), strict=True):
        loss -= math.log((prior[outcome] + seen[key, outcome]) / (10.6 + seen[key]))
        seen.update([key, (key, outcome)])
        beliefs.observe("m", key, category=str(outcome))
    assert beliefs.score("m").log_loss == pytest.approx(loss / 200)


def test_held_out_flips_agree_with_scikit_learn_and_are_not_counted(beliefs):
    rng = np.random.default_rng(1)
    learned = rng.integers(0, 9, 12)
    for key, n in enumerate(learned.tolist()):
        beliefs.observe("m", key, successes=n, trials=8)
    keys = rng.integers(0, 14, 300)
    forecast = np.r_[(learned + 1) / 10, 0.5, 0.5][keys]
    truth = rng.random(300) < forecast
    answer = beliefs.score(
        "m", ({"key": k, "success": s} for k, s in zip(keys, truth, strict=True))
    )

    assert answer.log_loss == pytest.approx(metrics.log_loss(truth, forecast))
    assert answer.auc == pytest.approx(metrics.roc_auc_score(truth, forecast))
    false, true, _ = metrics.roc_curve(truth, forecast, drop_intermediate=False)
    np.testing.assert_allclose(
        [answer.roc.false_positive_rate, answer.roc.true_positive_rate], [false, true]
    )
    assert sum(b.observed * b.observations for b in answer.calibration) == pytest.approx(
        truth.sum()
    )
    assert sum(b.predicted * b.observations for b in answer.calibration) == pytest.approx(
        forecast.sum()
    )
    assert (answer.unseen.keys, answer.unseen.key_observations) == (2, (keys >= 12).sum())
    assert (beliefs.model("m").observations, answer.prequential) == (96, False)


@pytest.mark.parametrize("categories", [None, ["x", "y"]])
def test_unseen_outcomes_are_reported_and_change_no_probability(beliefs, categories):
    beliefs.define("m", kind="category", **({"categories": categories} if categories else {}))
    for key, x, y in [("a", 7, 1), ("b", 8, 0), ("c", 4, 4)]:
        beliefs.observe("m", key, counts={"x": x, "y": y})
    events = [Observation("m", key, category="x") for key in "abc"]
    events += [{"key": "a", "counts": {"new": 2}}, {"key": "d", "category": "newer"}]
    answer = beliefs.score("m", events)
    assert (answer.log_loss, answer.perplexity) == pytest.approx((0.34055042, 1.40572111))
    assert (answer.observations, answer.unseen.observations) == (3, 3)
    assert (answer.unseen.counts, answer.auc) == ({"new": 2, "newer": 1}, None)

    as_coin = beliefs.score("m", events, category="x")
    assert as_coin.log_loss == pytest.approx(-math.log(0.8 * 0.9 * 0.5 * 0.2**2 * 0.5) / 6)
    assert as_coin.auc == pytest.approx(
        metrics.roc_auc_score([1, 1, 1, 0, 0, 0], [8, 9, 5, 8, 8, 5])
    )


def test_an_id_counts_once_and_success_wins(beliefs):
    beliefs.observe("m", successes=2, trials=2)
    answer = beliefs.score("m", [{"success": s, "id": 7} for s in (False, True, False)])
    assert (answer.observations, answer.log_loss) == (1, pytest.approx(-math.log(0.75)))
    assert answer.auc is answer.roc is None


@pytest.mark.parametrize("kind", ["coin", "category"])
@pytest.mark.parametrize("events", [None, []])
def test_nothing_to_score(beliefs, kind, events):
    beliefs.define("m", kind=kind)
    answer = beliefs.score("m", events)
    assert (answer.observations, answer.log_loss, answer.perplexity) == (0, None, None)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"category": "x"}, "is a coin model"),
        ({"model": "other", "success": True}, 'for the model "other"'),
        ({"successes": 3, "trials": 2}, "in only 2 trials"),
    ],
)
def test_a_bad_event_is_named(beliefs, event, message):
    beliefs.observe("m", success=True)
    with pytest.raises(BadObservation, match=f"event 2: .*{message}"):
        beliefs.score("m", [{"success": True}, event])


def test_the_time_options_choose_what_was_learned(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="1d")
    beliefs.observe("m", successes=8, trials=8, time=0)
    beliefs.observe("m", successes=0, trials=50, time=3600)
    assert beliefs.score("m", [{"success": True}], at=0).log_loss == pytest.approx(-math.log(0.9))
    assert beliefs.score("m", at=0).log_loss == pytest.approx(math.log(9) / 8)
    assert beliefs.score("m", half_life="1h", at=1000 * 3600).log_loss is None
