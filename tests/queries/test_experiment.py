"""The scorecard of an experiment."""

import json
import time

import msgspec
import numpy as np
import pytest
from typer.testing import CliRunner

import streamer
from benchmarks import experiments
from streamer import BadRequest, Observation
from streamer.cli.main import app
from tests.support import shop
from tests.support.shop import DAY, START

BOUGHT, REVENUE = {"bought": {}}, {"revenue": {"amount": "total"}}
CRASHED = {"crashed": {"lower_is_better": True, "guardrail": "50%"}}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def embedded(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


def define(beliefs, metrics, **more):
    beliefs.define("e", experiment={"control": "old", "metrics": metrics, **more})


def expose(beliefs, variant, units, at=START, **metrics):
    """Each metric is how many of the units had its event, or that and the event's amount."""
    said = [Observation("e", f"{variant}{at}-{i}", variant=variant, time=at) for i in range(units)]
    for name, given in metrics.items():
        count, amount = given if isinstance(given, tuple) else (given, None)
        said += [Observation("e", o.key, metric=name, amount=amount, time=at) for o in said[:count]]
    beliefs.write([said])


def test_the_reference_experiment(embedded):
    define(embedded, {"bought": {"within": "7d"}, "revenue": {"amount": "x", "within": "7d"}})
    exposures = [(1, "old", 1), (1, "old", 9), (2, "old", 5), (3, "new", 1), (4, "new", 1)]
    for unit, variant, day in [*exposures, (4, "old", 2), (6, "new", 2)]:
        embedded.observe("e", unit, variant=variant, time=START + day * DAY)
    orders = (1, 10, 2), (1, 5, 3), (2, 20, 4), (3, 30, 9), (4, 40, 3), (5, 50, 1), (6, 7, 2)
    for unit, total, day in orders:
        for metric in "bought", "revenue":
            embedded.observe("e", unit, metric=metric, amount=total, time=START + day * DAY)
    card = json.loads(msgspec.json.encode(embedded.experiment("e")))
    assert (card["units"], card["excluded"]) == ({"old": 2, "new": 2}, 1)
    assert (card["decision"], card["ship"]) == ("keep_running", None)
    assert card["metrics"]["bought"]["new"]["lift"] == 0
    assert card["metrics"]["revenue"] == {
        "old": {"units": 2, "sum": 15, "mean": 7.5},
        "new": {"units": 2, "sum": 7, "mean": 3.5, "lift": pytest.approx(7 / 15 - 1)}
        | {"lift_interval": None, "finding": "unsure"},
    }
    assert card["warnings"][0].startswith("20.0% of the units saw more than one variant")


@pytest.mark.parametrize("keep", ["90d", "5d"])
def test_it_is_what_pandas_gives(beliefs, keep):
    history = shop.history(seed=1)
    beliefs.define("e", experiment=shop.EXPERIMENT, keep=keep)
    beliefs.write([[Observation(**each) for each in shop.observations("e", *history)]])
    everyone = shop.by_pandas(*history)

    def check(card, units):
        assert card.excluded == units.excluded.sum()
        for variant, own in units[~units.excluded].groupby("variant"):
            for name in shop.EXPERIMENT["metrics"]:
                found = card.metrics[name][variant]
                assert card.units[variant] == found.units == len(own)
                assert found.sum == round(own[name].sum(), 2)
                assert found.mean == pytest.approx(own[name].mean(), rel=1e-14)

    whole = beliefs.experiment("e", group_by="country")
    check(whole, everyone)
    assert {card.segment["country"] for card in whole.segments} == set(everyone.country)
    for card in whole.segments:
        check(card, everyone[everyone.country == card.segment["country"]])
    some = beliefs.experiment("e", only={"country": ["DE", "x/y\\z"]})
    check(some, everyone[everyone.country.isin(["DE", "x/y\\z"])])
    assert (some.exploratory, some.verdict) == (True, whole.verdict)
    assert any("exploratory" in warning for warning in some.warnings)


def test_a_commit_that_only_changes_what_units_are_worth_counts(beliefs):
    define(beliefs, REVENUE)
    said = [{"key": unit, "variant": ("old", "new")[unit % 2]} for unit in range(100)]
    said += [{"key": unit, "metric": "revenue", "amount": unit + 1} for unit in range(100)]
    beliefs.feed([{"model": "e", "time": START} | each for each in said])
    total = sum(range(1, 100, 2))
    for amount in 1000, -0.5, 0.25, -1001.75:
        beliefs.observe("e", 2, metric="revenue", amount=amount, time=START)
        total += amount
        assert beliefs.experiment("e").metrics["revenue"]["old"].sum == total


@pytest.mark.parametrize(
    ("new", "decision", "words"),
    [
        ((200, 10, 150), "ship", 'Ship "new": it raises bought by'),
        ((40, 10, 150), "roll_back", 'Roll back to "old": "new" lowers bought by'),
        ((200, 2, 150), "roll_back", "although it raises bought"),
        ((200, 3.8, 150), "keep_running", "but may be worse on revenue"),
        ((200, 4.8, 150), "keep_running", "but is not shown to keep revenue within 10%"),
        ((200, 6, 150), "ship", "every guardrail holds; revenue is not settled (-"),
        ((200, 10, 215), "keep_running", "but is not shown to keep crashed within 50%"),
        ((200, 10, 400), "roll_back", "makes crashed more than 50% worse"),
        ((115, 10, 150), "keep_running", "if the numbers hold, a verdict needs about"),
        ((100, 10, 150), "keep_running", "no verdict is in sight"),
    ],
)
def test_decisions(embedded, new, decision, words):
    define(embedded, BOUGHT | REVENUE | CRASHED)
    for variant, (buyers, total, crashes) in {"old": (100, 10, 150), "new": new}.items():
        expose(embedded, variant, 600, bought=buyers, revenue=(buyers, total), crashed=crashes)
    card = embedded.experiment("e")
    assert (card.decision, card.ship) == (decision, "new" if decision == "ship" else None)
    assert words in card.verdict
    for name in "bought", "revenue":
        found = card.metrics[name]["new"]
        assert (np.prod(found.lift_interval) > 0) == (found.finding != "unsure")


def test_only_primary_metrics_decide_if_there_are_any(embedded):
    define(embedded, {"bought": {"primary": True}} | REVENUE)
    expose(embedded, "old", 400, bought=50, revenue=(200, 10))
    expose(embedded, "new", 400, bought=150, revenue=(50, 10))
    card = embedded.experiment("e")
    assert (card.ship, card.rules["revenue"].role) == ("new", "reported")
    assert card.warnings[0].startswith('revenue is worse in "new"')
    define(embedded, BOUGHT | REVENUE)
    assert embedded.experiment("e").decision == "roll_back"


def test_guardrails_alone_ship_what_does_no_harm(embedded):
    define(embedded, CRASHED)
    for variant in "old", "new":
        expose(embedded, variant, 500, crashed=200)
    assert embedded.experiment("e").verdict == 'Ship "new": every guardrail holds.'


def test_the_best_planned_variant_ships(embedded):
    define(embedded, BOUGHT, split=dict.fromkeys(["good", "old", "best", "bad"], 1))
    for variant, buyers in {"old": 60, "good": 140, "best": 150, "bad": 5, "qa": 300}.items():
        expose(embedded, variant, 300, bought=buyers)
    card = embedded.experiment("e")
    assert (card.ship, card.rules["bought"].level) == ("best", 1 - 0.05 / 3)
    assert '"good" would do too' in card.verdict
    assert card.warnings == ['not in the split, and so never shipped: "qa"']


def test_a_split_that_is_off_plan_never_ships(embedded):
    define(embedded, BOUGHT, split={"new": 70, "old": 30})
    expose(embedded, "old", 700, bought=70)
    expose(embedded, "new", 300, bought=150)
    card = embedded.experiment("e")
    assert (card.decision, card.split.mismatch) == ("keep_running", True)
    assert card.verdict.startswith("Do not act")


def test_a_ramp_of_equal_variants_has_no_lift(embedded):
    define(embedded, BOUGHT | REVENUE)
    for day, sizes, rate in (0, (900, 100), 0.1), (1, (500, 500), 0.5):
        for variant, units in zip(("old", "new"), sizes, strict=True):
            buyers = int(units * rate)
            expose(embedded, variant, units, START + day * DAY, bought=buyers, revenue=(buyers, 3))
    card = embedded.experiment("e")
    assert card.decision == "keep_running"
    for results in card.metrics.values():
        assert results["new"].mean > 1.5 * results["old"].mean
        assert (results["new"].lift, results["new"].adjusted) == (pytest.approx(0), True)


def test_unripe_units_are_warned_of_or_left_out(embedded):
    define(embedded, {"bought": {"within": "7d"}})
    for variant, buyers in {"old": 10, "new": 90}.items():
        expose(embedded, variant, 100, int(time.time()), bought=buyers)
    assert "100% of the units have not had their full 7d" in embedded.experiment("e").warnings[0]
    assert embedded.experiment("e").verdict.endswith("may be sooner and not more.")
    define(embedded, {"bought": {"within": "7d"}}, ripe_only=True)
    assert "no unit has had its full time" in embedded.experiment("e").verdict
    for variant in "old", "new":
        expose(embedded, variant, 30, int(time.time()) - 9 * DAY, bought=9)
    card = embedded.experiment("e")
    assert (card.units, card.unripe, card.warnings) == ({"old": 30, "new": 30}, 200, [])
    assert (card.decision, card.metrics["bought"]["new"].sum) == ("keep_running", 9)


def test_units_that_the_end_cut_short_stay_unripe(embedded):
    metrics, end = {"bought": {"within": "7d"}}, START + 10 * DAY
    define(embedded, metrics, end=end)
    for variant, buyers in {"old": 10, "new": 90}.items():
        expose(embedded, variant, 100, end - DAY, bought=buyers)
    assert "have not had their full 7d" in embedded.experiment("e").warnings[0]
    define(embedded, metrics, end=end, ripe_only=True)
    card = embedded.experiment("e")
    assert (card.decision, card.unripe) == ("roll_back", 200)
    assert card.verdict.endswith("has ended, and no unit has had its full time.")


def test_a_fault_does_not_wait_for_units_to_ripen(embedded):
    metrics = {"bought": {"within": "7d"}} | CRASHED
    define(embedded, metrics, ripe_only=True)
    for variant, crashes in {"old": 10, "new": 90}.items():
        expose(embedded, variant, 200, int(time.time()), crashed=crashes)
    assert embedded.experiment("e").verdict.startswith('Roll back to "old": "new" makes crashed')
    define(embedded, metrics, ripe_only=True, split={"old": 90, "new": 10})
    assert embedded.experiment("e").verdict.startswith("Do not act")


def test_a_harmful_variant_is_named_while_the_others_keep_running(embedded):
    define(embedded, BOUGHT | CRASHED)
    for variant, crashes in {"old": 20, "fine": 20, "bad": 120}.items():
        expose(embedded, variant, 200, bought=30, crashed=crashes)
    card = embedded.experiment("e")
    assert card.decision == "keep_running"
    assert card.verdict.endswith('Stop what does harm: "bad" makes crashed more than 50% worse.')


def test_experiments_that_cannot_be_judged_say_why(embedded):
    embedded.observe("coin", "a", success=True)
    with pytest.raises(BadRequest, match="a coin model, not an experiment"):
        embedded.experiment("coin")
    define(embedded, BOUGHT | REVENUE)
    assert embedded.experiment("e").verdict == "Keep running: no unit has been exposed yet."
    with pytest.raises(BadRequest, match="has no segments"):
        embedded.experiment("e", group_by="country")
    expose(embedded, "Old", 5, bought=1)
    card = embedded.experiment("e")
    assert card.verdict == 'Check the exposures: the control "old" has no units.'
    assert 'did you mean "Old"' in card.warnings[0]
    assert card.warnings[1].startswith("revenue is 0 for every unit")


def test_the_command_frees_an_ended_experiment_and_keeps_its_results(embedded):
    define(embedded, BOUGHT | CRASHED, end=START + DAY, exposure={"segments": "country"})
    expose(embedded, "old", 50, bought=10)
    expose(embedded, "[bold]\x1b[2J", 50, bought=11)
    embedded.flush()
    words = ["--store", str(embedded.settings.store), "experiment", "e", "--group-by", "country"]
    before, after = (CliRunner().invoke(app, words + more) for more in ([], ["--free-units"]))
    assert (after.exit_code, after.stdout) == (0, before.stdout)
    assert 'Keep "old": the experiment has ended' in after.stdout
    assert "country = (none) (exploratory)" in after.stdout
    assert "\x1b" not in after.stdout
    assert "warning: segments are exploratory" in after.stderr
    expose(embedded, "late", 1)
    assert "late" not in embedded.experiment("e").units


def test_equal_variants_with_heavy_tails_and_a_ramp_seldom_ship():
    traffic = experiments.Shop(units=5_000, shares=experiments.RAMP, is_pareto=True)
    assert (experiments.decisions(traffic, runs=100) != 0).mean() <= 0.05


def test_more_buyers_who_bring_less_revenue_seldom_ship():
    traffic = experiments.Shop(units=20_000, buying=1.2, spending=0.85 / 1.2)
    assert (experiments.decisions(traffic, runs=100) == 1).mean() <= 0.08
