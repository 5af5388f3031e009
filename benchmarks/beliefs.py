"""How long one question takes, with its reading, on each store: python -m benchmarks.beliefs"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import streamer
from benchmarks.decisions import milliseconds
from scripts.servers import Redis
from streamer.core.observations import KindName

STEPS, WORDS, KEYS, KEY_STEPS = 1_000, 50_000, 1_000, 60
HOUR = 3_600
END = (STEPS - 1) * HOUR

QUESTIONS: dict[str, tuple[str, Callable[[streamer.Beliefs], object]]] = {
    "belief, a coin": ("", lambda b: b.belief("coin")),
    "belief, a coin, with 200 points of density": ("", lambda b: b.belief("coin", density=200)),
    "belief, window of 1,000 steps": ("10", lambda b: b.belief("coin", window="1000h", at=END)),
    "belief, half-life over 1,000 steps": (
        "10",
        lambda b: b.belief("coin", half_life="1d", at=END),
    ),
    "belief, window of 1,000 steps, 3 categories": (
        "10",
        lambda b: b.belief("status", window="1000h", at=END),
    ),
    "belief, 50,000 words, the key has seen 200": ("20", lambda b: b.belief("words", "typical")),
    "belief, 50,000 words, the key has seen all": ("20", lambda b: b.belief("words", "all")),
    "history, 1,000 steps": ("", lambda b: b.history("coin", at=END)),
    "drift, one key, 1,000 steps": ("", lambda b: b.drift("coin", "default")),
    "drift, 1,000 keys of 60 steps": ("", lambda b: b.drift("many")),
}


def fill(beliefs: streamer.Beliefs) -> None:
    rng = np.random.default_rng(0)
    kinds: dict[str, KindName] = {"coin": "coin", "status": "category", "many": "coin"}
    for model, kind in kinds.items():
        beliefs.define(model, kind=kind, step="1h", keep=f"{STEPS}h")
    for step, n in enumerate(rng.binomial(200, 0.05, STEPS).tolist()):
        beliefs.observe("coin", successes=n, trials=200, time=step * HOUR)
        beliefs.observe("status", counts={"200": 199 - n, "404": n, "500": 1}, time=step * HOUR)
    for key in range(KEYS):
        rates = np.where((key % 50 == 0) & (np.arange(KEY_STEPS) > 40), 0.1, 0.05)
        for step, n in enumerate(rng.binomial(200, rates).tolist()):
            beliefs.observe("many", key, successes=n, trials=200, time=step * HOUR)
    zipf = {f"word{i}": WORDS // rank for rank, i in enumerate(rng.permutation(WORDS), 1)}
    beliefs.observe("words", "all", counts=zipf)
    beliefs.observe("words", "typical", counts=dict(list(zipf.items())[:: WORDS // 200]))
    beliefs.flush()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis() as server,
        streamer.connect(store=Path(folder, "beliefs.db"), kafka="") as embedded,
        streamer.connect(store=server.url, kafka="") as remote,
    ):
        fill(embedded)
        fill(remote)
        print("| Question | Target, ms | SQLite, ms | Redis, ms |\n|---|--:|--:|--:|")
        for name, (target, ask) in QUESTIONS.items():
            times = 21 if target else 5
            taken = [milliseconds(partial(ask, b), times) for b in (embedded, remote)]
            print(f"| {name} | {target} | {taken[0]:.2f} | {taken[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
