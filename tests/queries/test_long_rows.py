from collections import Counter

import numpy as np
import pytest


@pytest.mark.parametrize("prior", [0.25, 2])
def test_the_head_of_a_long_row_gives_the_belief_that_the_whole_row_does(beliefs, prior):
    rng, seen = np.random.default_rng(0), Counter()
    beliefs.observe("m", "other", counts={f"é{n}": 1 for n in range(1100)})
    for size, most in [(1000, 2), (1, 2), (1500, 3), (40, 10**12), (1500, 4)]:
        words = rng.choice(3000, size, replace=False)
        counts = {f"w{word}": int(rng.integers(1, most)) for word in words}
        beliefs.observe("m", "k", counts=counts)
        seen.update(counts)
        brief = beliefs.belief("m", "k", prior=prior)
        whole = beliefs.belief("m", "k", prior=prior, evidence=True)
        assert (
            list(brief.counts.items()) == sorted(seen.items(), key=lambda x: (-x[1], x[0]))[:1000]
        )
        assert (brief.observations, brief.rest.counts) == (seen.total(), whole.rest.counts)
        assert brief.rest.predictive == pytest.approx(whole.rest.predictive)
        assert (brief.map, brief.mle, brief.interval) == (whole.map, whole.mle, whole.interval)
