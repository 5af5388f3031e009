import math
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families
from scipy.stats import beta

import streamer
from streamer.web import alert_metrics, metrics
from tests.support import wait_for
from tests.support.serving import serving


def scrape(api):
    """Each metric's values, by the values of its labels in the order of their names."""
    found = {}
    for family in text_string_to_metric_families(api.get("/metrics").text):
        for sample in family.samples:
            labels = tuple(value for _, value in sorted(sample.labels.items()))
            found.setdefault(sample.name.removeprefix("streamer_"), {})[labels] = sample.value
    return found


def flips(beliefs, model, rows):
    for key, successes, trials in rows:
        beliefs.observe(model, key, successes=successes, trials=trials)
    beliefs.flush()


def test_each_firing_key_has_a_series_up_to_a_limit(beliefs):
    odd = '"a\\"}\n<b>'
    beliefs.define("m", kind="coin", step="1m")
    beliefs.define_rule("high", model="m", above=0.1, window="5m")
    beliefs.define_rule("low", model="m", below=0.1, window="5m")
    flips(beliefs, "m", [(odd, 50, 50), *((f"k{n:03}", 50, 50) for n in range(150))])
    with serving(beliefs) as api:
        found = scrape(api)
    keys = [odd, *(f"k{n:03}" for n in range(99))]
    assert found["alert_firing"] == {(key, "m", "high"): 1 for key in keys}
    assert found["rule_firing_keys"] == {("m", "high"): 151, ("m", "low"): 0}
    assert found["alerts_stale"] == {(): 0} and set(found["rule_stale"].values()) == {0}
    assert "estimate" not in found and "model_behind_seconds" not in found


def test_models_that_ask_have_the_estimates_of_their_busiest_keys(beliefs):
    flips(beliefs, "coin", [("a", 3, 10), ("b", 1, 2), ("c", 20, 30)])
    for category in "aabcdefghijkl":
        beliefs.observe("die", "k", category=category)
    for key, amount in ("a", 1), ("a", 3), ("b", 5):
        beliefs.observe("size", key, amount=amount)
    beliefs.flush()
    for model in "coin", "die", "size":
        assert beliefs.define(model, metrics_keys=2).metrics_keys == 2
    with serving(beliefs) as api:
        found = scrape(api)
    value, low, high = (found[f"estimate{end}"] for end in ("", "_low", "_high"))
    assert {labels for labels in value if "coin" in labels} == {
        (k, "coin", "success") for k in "ac"
    }
    a = "a", "coin", "success"
    assert (value[a], low[a], high[a]) == pytest.approx((4 / 12, *beta(4, 8).interval(0.95)))
    assert sum("die" in labels for labels in value) == 10
    assert value["k", "die", "a"] == pytest.approx(3 / 25)
    assert value["a", "size", "mean"] == 2 and value["b", "size", "0.99"] == 5
    assert math.isnan(low["b", "size", "mean"])
    assert found["estimate_keys_left_out"] == {("coin",): 1, ("die",): 0, ("size",): 0}
    assert beliefs.define("coin", metrics_keys=0).metrics_keys is None
    with pytest.raises(streamer.BadRequest, match="metrics_keys"):
        beliefs.define("coin", metrics_keys=1001)


def test_all_models_together_have_a_limit(beliefs, monkeypatch):
    monkeypatch.setattr(alert_metrics, "MAX_ESTIMATES", 3)
    for model in "abc":
        flips(beliefs, model, [("x", 1, 1), ("y", 1, 1)])
        beliefs.define(model, metrics_keys=10)
    with serving(beliefs) as api:
        found = scrape(api)
    assert len(found["estimate"]) == 3
    assert found["estimate_keys_left_out"] == {("a",): 0, ("b",): 1, ("c",): 2}


def test_a_model_that_no_worker_counts_is_behind_and_its_rule_is_stale(stack_env):
    settings = {name.removeprefix("STREAMER_").lower(): value for name, value in stack_env.items()}
    with streamer.connect(**settings) as beliefs, serving(beliefs) as api:
        beliefs.define("m", kind="coin", step="1m", alerts={"r": {"above": 0.1}})
        found = wait_for(lambda: (each := scrape(api))["up"][()] and "rule_stale" in each and each)
    assert found["alerts_stale"] == {(): 1} and found["rule_stale"] == {("m", "r"): 1}
    assert found["model_behind_seconds"] == {("m",): math.inf}


def test_scrapes_share_one_slow_reading_and_do_not_wait_for_it(tmp_path, monkeypatch):
    readings, released, read = [], threading.Event(), alert_metrics.alert_metrics

    def slowly(store):
        readings.append(store)
        released.wait(30)
        return read(store)

    monkeypatch.setattr(metrics, "alert_metrics", slowly)
    monkeypatch.setattr(metrics, "_PATIENCE", 0.1)
    with streamer.connect(store=str(tmp_path / "s.db")) as beliefs, serving(beliefs) as api:
        assert [scrape(api)["alerts_stale"] for _ in range(3)] == [{(): 1}] * 3
        released.set()
        wait_for(lambda: scrape(api)["alerts_stale"] == {(): 0})
        assert len(readings) == 1


def test_alerts_are_stale_when_the_store_is_away():
    assert b"\nstreamer_alerts_stale 1.0\n" in metrics.exposition(metrics.Traffic(), None)
