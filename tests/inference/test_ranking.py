import numpy as np
import pytest
from scipy import stats

from streamer.inference.ranking import bound_scores, first_by


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(("prior", "level"), [(1, 0.95), (0.01, 0.5), (50, 0.9999)])
def test_ruling_keys_out_changes_nothing(upper, descending, prior, level):
    rng = np.random.default_rng(0)
    trials = (10 ** rng.uniform(0, 4, 2000)).astype(int)
    successes = rng.binomial(trials, rng.beta(0.7, 2, 2000))
    a, b = prior + successes * 1.0, prior + (trials - successes) * 1.0
    names = [str(name) for name in rng.permutation(2000)]
    ends = stats.beta.interval(level, a, b)[upper] * (-1 if descending else 1)

    for count in (1, 40, 5000):
        scores = bound_scores(a, b, level, count, upper=upper, descending=descending)
        assert ends[first_by(scores, names, count)] == pytest.approx(np.sort(ends)[:count])


def test_ties_go_by_name_on_every_page():
    names = ["d", "b", "a", "c"]
    assert [first_by(np.zeros(4), names, count) for count in (1, 3)] == [[2], [2, 1, 3]]
