import time

import numpy as np
import pytest

import streamer

NOW = 1_750_000_020 + 20
"""Twenty seconds into a minute."""


@pytest.fixture
def clock(monkeypatch):
    """Stands still at `clock.now`."""

    class Clock:
        now = NOW

    monkeypatch.setattr(time, "time", lambda: Clock.now)
    return Clock


@pytest.fixture
def embedded(tmp_path):
    with streamer.connect(store=tmp_path / "alerts.db") as client:
        yield client


@pytest.fixture
def minutes(clock):
    """Counts a value for each minute of a key, the last of them in the minute in progress.

    A coin's is (successes, trials), a category model's its counts, and an amount model's a list.
    """

    def observations(model, key, values):
        for ago, value in zip(range(len(values) - 1, -1, -1), values, strict=True):
            at = clock.now - 60 * ago
            if isinstance(value, tuple):
                successes, trials = map(int, value)
                yield streamer.Observation(model, key, successes=successes, trials=trials, time=at)
            elif isinstance(value, dict):
                yield streamer.Observation(model, key, counts=value, time=at)
            elif value is not None:
                for amount in np.asarray(value, float).tolist():
                    yield streamer.Observation(model, key, amount=amount, time=at)

    def count(beliefs, model, **keys):
        beliefs.write([[o for k, v in keys.items() for o in observations(model, k, v)]])

    return count
