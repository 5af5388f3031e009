"""A simulated shop's exposures and events, and what pandas makes of them."""

import random
from collections import Counter

import pandas as pd

from streamer.core.keys import split_key
from tests.support.feeding import histograms

DAY = 86_400
START = 1_750_000_000 // DAY * DAY

EXPERIMENT = {
    "control": "old",
    "start": START + DAY,
    "end": START + 20 * DAY,
    "exposure": {"segments": ["country"]},
    "metrics": {
        "bought": {"within": "7d"},
        "orders": {"count": True, "cap": 3},
        "revenue": {"amount": "total", "within": "3d"},
    },
}


def history(seed, units=300):
    """Exposures and orders. Some are early, late, repeated, mixed or without the other."""
    rng, exposures, orders = random.Random(seed), [], []
    for unit in range(units):
        variant = rng.choice(["old", "new", "a/b"])
        for _ in range(rng.choice([0, 1, 1, 2, 4])):
            shown = variant if rng.random() < 0.93 else rng.choice(["old", "new"])
            country = rng.choice(["DE", "FR", "x/y\\z", ""])
            at = START + rng.randrange(22 * DAY * 1_000) / 1_000
            exposures.append({"unit": f"u{unit}", "variant": shown, "country": country, "at": at})
        for _ in range(rng.choice([0, 0, 1, 3, 9])):
            total, at = rng.randrange(-5_000, 20_000) / 100, START + rng.randrange(22 * DAY)
            orders.append({"unit": f"u{unit}", "total": total, "at": at, "id": f"o{len(orders)}"})
    return exposures, orders


def observations(name, exposures, orders):
    said = [
        {"key": e["unit"], "variant": e["variant"], "segments": {"country": e["country"]}}
        | {"time": e["at"]}
        for e in exposures
    ]
    for metric in EXPERIMENT["metrics"]:
        said += [
            {"key": o["unit"], "metric": metric, "amount": o["total"], "time": o["at"]}
            | {"id": o["id"]}
            for o in orders
        ]
    return [{"model": name} | each for each in said]


def by_pandas(exposures, orders):
    """A row for each unit that was exposed in the period, with its value of each metric."""
    exposures, orders = (pd.DataFrame(rows) for rows in (exposures, orders))
    exposures, orders = (
        frame[frame["at"].between(EXPERIMENT["start"], EXPERIMENT["end"], inclusive="left")]
        for frame in (exposures, orders.drop_duplicates("id"))
    )
    units = exposures.sort_values("at").drop_duplicates("unit").set_index("unit")
    units["excluded"] = exposures.groupby("unit").variant.nunique() > 1
    joined = orders.join(units["at"].rename("exposed"), on="unit", how="inner")
    days = (joined["at"] - joined.exposed) / DAY
    units["bought"] = joined[days.between(0, 7)].groupby("unit").size().clip(upper=1)
    units["orders"] = joined[days >= 0].groupby("unit").size().clip(upper=3)
    units["revenue"] = joined[days.between(0, 3)].groupby("unit").total.sum().round(2)
    return units.fillna(0)


def expected_results(units):
    """As `results` gives them."""
    cells = {}
    for u in units.itertuples():
        values = {"(excluded)": 1} if u.excluded else {"(units)": 1}
        values |= {} if u.excluded else {m: getattr(u, m) for m in EXPERIMENT["metrics"]}
        for metric, value in values.items():
            for step in (None, int(u.at // DAY)) if value else ():
                place = metric, u.variant, u.country, step
                cells.setdefault(place, []).append(round(value * 10**6))
    return {
        place: (sum(xs), sum(x * x for x in xs), Counter(map(_two_digits, xs)))
        for place, xs in cells.items()
    }


def _two_digits(x):
    return int(x / 10 ** (cut := len(str(abs(x))) - 2)) * 10**cut


def results(beliefs, name):
    """By metric, variant, segments and step: Σx, Σx² and the buckets."""
    size = len(beliefs.store.read(name).model.key_parts)
    found = histograms(beliefs, name).items()
    return {(*split_key(key, size), step): (*h[:2], h[4]) for (key, step), h in found}
