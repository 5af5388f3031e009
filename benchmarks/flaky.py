"""How often `flaky` is right without reruns: python -m benchmarks.flaky

Each simulated test has 300 runs, in 30 steps of 10. Before each run it breaks, or is mended, with a
fixed chance. While it works, it fails at its flake rate.
"""

from collections import Counter

import numpy as np

from streamer.inference.flakiness import diagnose
from streamer.queries.flaky import state_of

STEPS, RUNS = 30, 10


def states(
    rng: np.random.Generator, tests: int, flakes: float = 0, breaks: float = 0, mends: float = 0.3
) -> dict[str, float]:
    """The share of such tests that end in each state."""
    is_broken, failed = np.zeros(tests, bool), []
    for _ in range(STEPS * RUNS):
        is_broken ^= rng.random(tests) < np.where(is_broken, mends, breaks)
        failed.append(is_broken | (rng.random(tests) < flakes))
    found = Counter(
        state_of(diagnose([(RUNS, n) for n in steps]), 0.95)
        for steps in np.reshape(failed, (STEPS, RUNS, tests)).sum(axis=1).T.tolist()
        if any(steps)
    )
    return {state: n / tests for state, n in found.items()}


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Flake rate | Breaks | Is mended | Listed as flaky | As suspect |\n" + "|---" * 5 + "|")
    steady = [(0, breaks, mends) for breaks in (0.001, 0.01) for mends in (0.3, 1)]
    for case in [*steady, *((rate, 0.001, 0.3) for rate in (0.01, 0.02, 0.05, 0.2))]:
        found = states(rng, 5_000, *case)
        shares = (f"{found.get(state, 0):.1%}" for state in ("flaky", "suspect"))
        print(f"| {' | '.join([*(f'{chance * 100:g}%' for chance in case), *shares])} |")


if __name__ == "__main__":
    main()
