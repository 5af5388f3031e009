import numpy as np
import pytest

from streamer.inference import sparse
from streamer.inference.evidence import log_evidence


@pytest.mark.parametrize("stack_size", [1, 50, 100_000])
@pytest.mark.parametrize("widest", [2, 6])
def test_stacks_hold_each_key_once_with_its_own_steps_and_outcomes(monkeypatch, stack_size, widest):
    monkeypatch.setattr(sparse, "_STACK", stack_size)
    rng = np.random.default_rng(0)
    table = rng.random((40, 9, 6)) * (rng.random((40, 9, 6)) < rng.random((40, 1, 1)) ** 2)
    table = table[table.any(axis=(1, 2))]
    prior = rng.random(6) + 0.1
    key, step, outcome = rng.permutation(np.argwhere(table)).T
    cells = sparse.SparseCounts(key, step - 4, outcome, table[key, step, outcome])

    seen = []
    for stack in sparse.stacks(prior, cells, widest):
        for key, steps, own_prior, counts in zip(*stack, strict=True):
            seen.append(key)
            order = np.argsort(-table[key].sum(axis=0))
            merged_prior, place = sparse.merge_others(prior, order[:widest])
            merged = table[key] @ np.eye(len(merged_prior))[place]
            busy = np.flatnonzero(merged.any(axis=1))
            np.testing.assert_array_equal(steps[: len(busy)] + 4, busy)
            assert not counts[len(busy) :].any()
            np.testing.assert_allclose(
                log_evidence(own_prior, counts[: len(busy)]),
                log_evidence(merged_prior, merged[busy]),
            )
    assert sorted(seen) == list(range(len(table)))
