import time

import msgspec
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from streamer.cli.main import app
from streamer.queries.belief import plain_beliefs
from streamer.queries.dispersion import RECENT_STEPS, WIDEST_ROW

DAY = 86_400
WOBBLY = [100, 300, 150, 250, 120, 280, 200]


def fill(beliefs, key, successes, first=0):
    for day, n in enumerate(successes, first):
        beliefs.observe("m", key, successes=n, trials=1000, time=day * DAY)


@pytest.fixture
def coin(beliefs):
    beliefs.define("m", kind="coin", step="1d", keep="400d")
    fill(beliefs, "wobbly", WOBBLY)
    fill(beliefs, "steady", [200, 210, 190, 205, 195, 188, 212])
    return beliefs


def test_a_belief_says_so_and_keeps_its_own_interval(coin):
    answer = coin.belief("m", "wobbly")
    assert answer.interval["success"] == pytest.approx(stats.beta(1401, 5601).interval(0.95))
    found = answer.dispersion["success"]
    assert found.steps == 7
    assert found.ratio == pytest.approx(np.var(WOBBLY, ddof=1) / (1000 * 0.2 * 0.8), rel=1e-3)
    student = stats.t(6, 0.2, stats.sem(WOBBLY) / 1000).interval(0.95)
    assert found.interval == pytest.approx(student, abs=0.012)
    mirrored = [1 - end for end in reversed(found.interval)]
    assert answer.dispersion["failure"].interval == pytest.approx(mirrored)
    assert "dispersion" not in msgspec.to_builtins(coin.belief("m", "steady"))


def test_every_way_to_a_belief_agrees(coin):
    keys = ["steady", "wobbly", "unseen"]
    alone = [coin.belief("m", key) for key in keys]
    assert plain_beliefs(coin.store, coin.store.read("m", keys[0]), keys, 0.95) == alone
    assert coin.busiest("m").keys == alone[:2]
    assert coin.belief("m", "wobbly", hdi=True).dispersion == alone[1].dispersion
    assert coin.belief("m", "wobbly", window="7d", at=6 * DAY).dispersion == alone[1].dispersion


def test_tables_show_the_wider_interval(coin, store_url, namespace):
    coin.define("size", kind="amount", step="1d", keep="400d")
    for day, n in enumerate(WOBBLY):
        for more in range(5):
            coin.observe("size", "wobbly", amount=n + more, time=day * DAY)
    coin.flush()

    def table(model):
        settings = ["--store", store_url, "--namespace", namespace]
        return CliRunner().invoke(app, ["query", model, *settings]).stdout

    belief = coin.belief("m", "wobbly")
    ends = "{:.4f} – {:.4f}".format(*belief.dispersion["success"].interval)
    *_, steady, wobbly, notice = table("m").splitlines()
    assert steady.endswith(" –") and wobbly.endswith(ends) and "the rate varies" in notice
    assert "the mean varies" in table("size")
    assert ends in belief._repr_html_()
    assert "vary" not in coin.belief("m", "steady")._repr_html_()


def test_only_the_steps_that_count_are_judged(coin):
    fill(coin, "wobbly", [200] * RECENT_STEPS, first=7)
    end = (6 + RECENT_STEPS) * DAY
    assert coin.belief("m", "wobbly").dispersion is None
    assert coin.belief("m", "wobbly", at=end).dispersion["success"].steps == 7 + RECENT_STEPS
    assert coin.belief("m", "wobbly", at=end, half_life="2d").dispersion is None
    faded = coin.belief("m", "wobbly", at=6 * DAY, half_life="2d")
    (low, high), plain = faded.dispersion["success"].interval, faded.interval["success"]
    assert low < plain[0] < plain[1] < high


def test_an_event_from_the_future_does_not_hide_the_present(beliefs):
    beliefs.define("m", kind="coin", step="1m", keep="1d")
    now = time.time()
    for age, n in enumerate(WOBBLY):
        beliefs.observe("m", "k", successes=n, trials=1000, time=now - 60 * age)
    beliefs.observe("m", "other", success=True, time=now + DAY / 2)
    assert beliefs.belief("m", "k").dispersion["success"].steps == 7


def test_only_the_categories_that_vary_are_named(beliefs):
    beliefs.define("m", kind="category", step="1d", keep="30d")
    for day, n in enumerate(WOBBLY):
        counts = {"a": n, "b": 500 - n, "c": 500}
        beliefs.observe("m", "k", counts=counts, time=day * DAY)
        rare = {f"w{i}": 1 for i in range(WIDEST_ROW + 1000 * (day == 0))}
        beliefs.observe("m", "wide", counts=counts | rare, time=day * DAY)
    assert list(beliefs.belief("m", "k").dispersion) == ["a", "b"]
    assert beliefs.belief("m", "wide").dispersion is None
    assert "a" in beliefs.belief("m", "wide", at=6 * DAY).dispersion
