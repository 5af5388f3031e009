import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamer.inference.scores import auc, calibration, log_loss, roc


@pytest.mark.parametrize("seed", range(4))
def test_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    forecast = rng.integers(1, 10, 30) / 10
    successes, failures = rng.integers(0, 9, 30) * 1.0, rng.integers(1, 9, 30) * 1.0
    truth, scores, weights = np.repeat([1, 0], 30), np.tile(forecast, 2), np.r_[successes, failures]

    thresholds, false, true = roc(forecast, successes, failures)
    expected = metrics.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([false, true, thresholds], np.array(expected)[:, 1:])
    assert auc(false, true) == pytest.approx(
        metrics.roc_auc_score(truth, scores, sample_weight=weights)
    )
    assert log_loss(np.r_[forecast, 1 - forecast], weights) == pytest.approx(
        metrics.log_loss(truth, scores, sample_weight=weights)
    )


def test_calibration_matches_scikit_learn():
    rng = np.random.default_rng(0)
    forecast = rng.beta(1, 20, 1000)
    happened = (rng.random(1000) < forecast) * 1.0
    predicted, successes, events = calibration(forecast, happened, 1 - happened)
    expected = calibration_curve(happened, forecast, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([successes / events, predicted], expected)


def test_one_forecast_is_one_segment_and_one_bin():
    parts = np.array([0.3, 0.3]), np.array([1.0, 2]), np.array([4.0, 3])
    assert auc(*roc(*parts)[1:]) == 0.5
    np.testing.assert_allclose(calibration(*parts), [[0.3], [3], [10]])
