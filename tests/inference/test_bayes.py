import numpy as np
import pytest

from streamer.inference.bayes import marginal, naive_bayes
from streamer.inference.sparse import SparseCounts


def cells_of(table):
    key, outcome = np.nonzero(table)
    return SparseCounts(key, np.zeros_like(key), outcome, np.array(table, float)[key, outcome])


def test_the_diagnostic_test():
    parts = np.array([0.001, 0.999]), np.ones(2), cells_of([[89, 9], [4, 94]])
    found, log_evidence = naive_bayes(*parts, given=np.array([1.0, 0]))
    assert found[0] == pytest.approx(0.01769912)
    assert np.exp(log_evidence) == pytest.approx(0.05085)
    np.testing.assert_allclose(marginal(*parts), [0.05085, 0.94915])


def test_a_long_document_does_not_underflow():
    cells = cells_of([[0, 1, 1e15], [1, 0, 1e15], [1, 1, 0]])
    given = np.array([1000.0, 1001, 0])
    found, log_evidence = naive_bayes(np.array([0.5, 0.5, 0]), np.ones(3), cells, given)
    np.testing.assert_allclose(found, [2 / 3, 1 / 3, 0])
    assert log_evidence == pytest.approx(2001 * np.log(1e-15) + 1000 * np.log(2) + np.log(1.5))
