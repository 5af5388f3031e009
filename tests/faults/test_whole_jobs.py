"""Real and simulated jobs through Kafka and two workers, of which one is killed on the way."""

import pandas as pd
from pytest import approx

from producers import shop
from producers.flights import data_file
from tests.support import wait_for

DELAYS = {
    "default": (327_346, 2_257_174, 667_678_098, -86, 1_272, [-5, 52, 190]),
    "UA": (57_782, 205_589, 97_787_183, -75, 455, [-6, 43, 178]),
    "HA": (342, -2_365, 1_941_105, -70, 1_272, None),
}


def by_pandas(folder):
    """By variant: the units' number and their sum of each metric. And how many are excluded."""
    seen, orders, crashes = (
        pd.read_csv(folder / f"{name}.csv", parse_dates=["at"])
        for name in ("exposures", "orders", "crashes")
    )
    seen = seen[seen.experiment == "checkout"].sort_values("at")
    is_mixed = seen.groupby("user_id").variant.nunique() > 1
    units = seen.drop_duplicates("user_id").set_index("user_id").drop(is_mixed.index[is_mixed])

    def after_exposure(events):
        events = events.join(units["at"].rename("exposed"), on="user_id", how="inner")
        return events[events["at"] >= events.exposed]

    orders = after_exposure(orders.drop_duplicates("order_id"))
    soon = orders[orders["at"] <= orders.exposed + pd.Timedelta("7D")]
    units["bought"] = units.index.isin(soon.user_id)
    units["revenue"] = orders.groupby("user_id").total.sum()
    units["crashed"] = units.index.isin(after_exposure(crashes).user_id)
    return units.fillna({"revenue": 0, "country": ""}), int(is_mixed.sum())


def check_card(card, units):
    assert card.units == units.variant.value_counts().to_dict()
    for metric, results in card.metrics.items():
        for variant, values in units.groupby("variant")[metric]:
            found = results[variant]
            assert (found.sum, found.mean) == approx((values.sum(), values.mean()), rel=1e-12)


def test_the_flights_delays_and_a_shops_experiment(bare, tmp_path):
    rig, beliefs = bare, bare.beliefs
    for log in shop.LOGS:
        rig.create_topic(f"{rig.namespace}-shop.{log}")
    beliefs.define("delay", kind="amount", digits=3, step="1d", keep="400d")
    victim, survivor = rig.start_worker(), rig.start_worker()
    rig.wait_until_shared_by(victim, survivor)

    shopping = ["--visitors", "6000", "--seed", "3", "--shuffle"]
    producer = rig.run(*shopping, module="producers.shop")
    flights = pd.read_csv(data_file(), usecols=["carrier", "origin", "arr_delay", "time_hour"])
    mapping = {"key": ["carrier", "origin"], "amount": "arr_delay", "time": "time_hour"}
    for start in range(0, len(flights), 60_000):
        beliefs.feed(flights[start : start + 60_000], "delay", **mapping)
        if start == 120_000:
            wait_for(lambda: all(worker.observations for worker in beliefs.status().workers))
            victim.kill()
    assert producer.wait() == 0
    rig.settle()

    for key, (n, total, squares, lowest, highest, quantiles) in DELAYS.items():
        belief = beliefs.belief("delay", key, group_by="" if key == "default" else "carrier")
        assert (belief.observations, belief.sum, belief.min, belief.max) == (
            n,
            total,
            lowest,
            highest,
        )
        assert belief.sd**2 == approx((squares - total**2 / n) / (n - 1), rel=1e-14)
        assert quantiles in (None, [each.value for each in belief.quantiles.values()])
    buckets = beliefs.belief("delay", group_by="", buckets=True).buckets
    ranges = [(-99, -1), (0, 0), (15, 9_999), (190, 199)]
    within = [sum(b.count for b in buckets if low <= b.low <= high) for low, high in ranges]
    assert within == [188_933, 5_409, 80_100, 477]

    shop.main([*shopping, "--files", str(tmp_path)])
    units, excluded = by_pandas(tmp_path)
    card = beliefs.experiment("checkout", group_by="country")
    assert card.excluded == excluded > 0
    check_card(card, units)
    assert len(card.segments) == 4
    for segment in card.segments:
        check_card(segment, units[units.country == segment.segment["country"]])
