"""Is a silence longer than a key's own past explains? docs/alerts.md has the reasons."""

import numpy as np

from streamer.inference.posterior import Floats


def chance_of_silence(
    steps: Floats, busy: Floats, events: Floats, squares: Floats, silence: Floats
) -> Floats:
    """That a key like this is ever silent for so many steps, after any of its busy ones.

    Of `steps`, `busy` had events: Σn is `events`, and Σn² is `squares`. They are worth E
    independent events. Then their rate is Gamma(E, steps), which gives one silence the chance
    (steps / (steps + silence))^E.

    >>> busy, events = np.array([60.0, 6, 1]), np.array([6_000.0, 6, 6_000])
    >>> chance_of_silence(np.array(60.0), busy, events, events**2 / busy, np.array(10.0)).round(2)
    array([0., 1., 1.])
    """
    dispersion = (squares / events - events / steps) * steps / (steps - 1).clip(1)
    by_counts = events / dispersion.clip(1)
    by_busy_steps = -steps * np.log1p(-busy / (steps + 1))  # which one huge step cannot spoil
    worth = np.maximum(by_counts, by_busy_steps) - 1  # the last event only marks the start
    chance: Floats = (busy * np.exp(-worth * np.log1p(silence / steps))).clip(max=1)
    return chance
