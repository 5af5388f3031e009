import numpy as np
import pytest

from streamer.inference.bayes import naive_bayes


def test_the_diagnostic_test():
    found, log_evidence = naive_bayes(
        np.array([0.001, 0.999]), np.array([[0.9], [0.05]]), np.ones(1)
    )
    assert found[0] == pytest.approx(0.01769912)
    assert np.exp(log_evidence) == pytest.approx(0.05085)


def test_a_long_document_does_not_underflow():
    predictive = np.array([[1e-20, 2e-20], [2e-20, 1e-20], [0.5, 0.5]])
    found, log_evidence = naive_bayes(np.array([0.5, 0.5, 0]), predictive, np.array([1000.0, 1001]))
    np.testing.assert_allclose(found, [2 / 3, 1 / 3, 0])
    assert log_evidence == pytest.approx(2001 * np.log(1e-20) + 1000 * np.log(2) + np.log(1.5))
