"""How often `drift` raises a false alarm, and how soon it finds a real change, beside ADWIN.

    python -m benchmarks.drift

Every detector sees the same seeded streams.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.environments import RIVER, make_importable
from streamer.inference.changepoint import THRESHOLD, change_points

EVENTS = 200
STEADY, SHIFTED = 0.05, 0.10
BEFORE, WITHIN = 100, 10
LONG = 300
STREAMS = 1_000

Flags = NDArray[np.bool_]


def streams(rates: list[float], seed: int) -> Flags:
    """Streams × steps × events, true for a success."""
    rng = np.random.default_rng(seed)
    column = np.array(rates)[:, None]
    return np.stack([rng.random((len(rates), EVENTS)) < column for _ in range(STREAMS)])


def drift(events: Flags, window: int | None = None, prior: tuple[int, int] = (1, 1)) -> Flags:
    """Whether `drift` flags each stream when it is asked at the end of each step."""
    successes = events.sum(axis=2)
    counts = np.stack([successes, EVENTS - successes], axis=2).astype(np.float64)
    priors = np.full((len(events), 2), prior, np.float64)
    looks = [counts[:, :end][:, -(window or end) :] for end in range(1, counts.shape[1] + 1)]
    return np.stack(
        [change_points(priors, seen).probability >= THRESHOLD for seen in looks], axis=1
    )


def adwin(events: Flags) -> Flags:
    """Whether ADWIN, at its defaults and fed event by event, fires during each step."""
    from river.drift import ADWIN

    fired = np.zeros(events.shape[:2], dtype=bool)
    for index, stream in enumerate(events):
        detector = ADWIN()
        for step, flips in enumerate(stream.astype(np.float64).tolist()):
            for flip in flips:
                detector.update(flip)
                if detector.drift_detected:
                    fired[index, step] = True
    return fired


def main() -> None:
    detectors: dict[str, Callable[[Flags], Flags]] = {
        "`drift`": drift,
        "`drift`, window of 30 steps": partial(drift, window=30),
        "`drift`, prior 10,190": partial(drift, prior=(10, 190)),
        "`drift`, that window and that prior": partial(drift, window=30, prior=(10, 190)),
        "River's ADWIN": adwin,
    }
    make_importable(RIVER)
    steady = streams([STEADY] * LONG, seed=1)
    shifted = streams([STEADY] * BEFORE + [SHIFTED] * 2 * WITHIN, seed=2)

    print(f"{STREAMS:,} streams of {EVENTS} events a step, steady at {STEADY:.0%}", end=" ")
    print(f"or moving to {SHIFTED:.0%} after {BEFORE} steps.\n")
    print(
        f"| Detector | Steady: flagged at step {BEFORE} | Steady: ever in {BEFORE} looks "
        f"| Steady: ever in {LONG} looks | Shift: found within {WITHIN} steps | Median steps |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, detector in detectors.items():
        false, true = detector(steady), detector(shifted)[:, BEFORE:]
        delay = np.where(true.any(axis=1), true.argmax(axis=1) + 1, np.inf)
        shares = [
            false[:, BEFORE - 1],
            false[:, :BEFORE].any(axis=1),
            false.any(axis=1),
            delay <= WITHIN,
        ]
        cells = " | ".join(f"{share.mean():.1%}" for share in shares)
        print(f"| {name} | {cells} | {np.median(delay):g} |", flush=True)


if __name__ == "__main__":
    main()
