"""How quick questions about segments are, over 100,000 keys: python -m benchmarks.segments"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import streamer
from benchmarks.decisions import milliseconds
from scripts.servers import Redis

SIZES = {"country": 50, "device": 4, "page": 500}
STEPS, ACTIVE = 24, 10_000
"""Of history, and how many keys have events in each."""
START = 1_700_002_800
WINDOW = {"window": f"{STEPS}h", "at": START + (STEPS - 1) * 3600}

QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "top, with no segment": ("top", {}),
    "top of 50 groups": ("top", {"group_by": "country"}),
    "top of 25,000 groups": ("top", {"group_by": "country,page"}),
    "top of 100,000 groups": ("top", {"group_by": "page,device,country"}),
    "top of 500 groups, from a quarter": ("top", {"group_by": "page", "only": "device=device-1"}),
    "the sum of all keys": ("belief", {"group_by": ""}),
    "one group of 2,000 keys": ("belief", {"group_by": "country", "key": "country-7"}),
    "the same, over 24 steps": ("belief", {"group_by": "country", "key": "country-7", **WINDOW}),
    "one group of 4 keys, over 24 steps": (
        "belief",
        {"group_by": "country,page", "key": "country-7/page-7", **WINDOW},
    ),
    "top of 50 groups, over 24 steps": ("top", {"group_by": "country", **WINDOW}),
}


def fill(beliefs: streamer.Beliefs) -> None:
    """Every key has events before the window, and ACTIVE keys in each step of it."""
    rng = np.random.default_rng(0)
    keys = np.array(
        [
            "/".join(f"{name}-{n}" for name, n in zip(SIZES, place, strict=True))
            for place in np.ndindex(*SIZES.values())
        ]
    )
    chosen = [keys, keys, *(rng.choice(keys, ACTIVE, replace=False) for _ in range(STEPS))]
    times = np.repeat(START + np.arange(-2, STEPS) * 3600, list(map(len, chosen)))
    columns = {"key": np.concatenate(chosen), "time": times, "trials": np.full(len(times), 20)}
    columns |= {"hits": rng.binomial(20, 0.1, len(times)), "status": rng.choice(5, len(times))}
    shared: dict[str, Any] = {"key": "key", "time": "time", "time_format": "unix"}
    beliefs.define("coin", kind="coin", step="1h", dimensions=list(SIZES))
    beliefs.feed(columns, "coin", successes="hits", trials="trials", **shared)
    beliefs.define("die", kind="category", dimensions=list(SIZES))
    beliefs.feed(columns, "die", category="status", **shared)


def main() -> None:
    rows = {f"Coins: {name}": (q, "coin", fields) for name, (q, fields) in QUESTIONS.items()}
    by_country = {"group_by": "country"}
    rows["Five categories: table of 50 groups"] = "table", "die", by_country
    rows["Five categories: top of 50 groups"] = "top", "die", by_country | {"category": "3,4"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis() as server,
        streamer.connect(store=Path(folder, "bench.db"), kafka="") as embedded,
        streamer.connect(store=server.url, kafka="") as shared,
    ):
        for beliefs in (embedded, shared):
            fill(beliefs)
        print("| Question | SQLite, ms | Redis, ms |\n|---|--:|--:|")
        for name, (question, model, fields) in rows.items():
            asks = (partial(b.ask, question, model=model, **fields) for b in (embedded, shared))
            print(f"| {name} |", *(f"{milliseconds(ask, 3):.0f} |" for ask in asks))


if __name__ == "__main__":
    main()
