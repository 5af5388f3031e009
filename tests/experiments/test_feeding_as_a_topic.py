"""A file counts for every model and experiment that reads a topic."""

import pytest

import streamer
from streamer.files.models_file import read_models_file
from tests.support.feeding import counts
from tests.support.shop import results

FILE = """
[models.shops]
topic = "orders"
key = "shop"
amount = "total"

[models.other]
topic = "elsewhere"
success = "ok"

[experiments.checkout]
control = "old"
end = 2025-03-10

[experiments.checkout.exposure]
topic = "exposures"
where = "experiment == checkout"
unit = "user"
variant = "variant"
segments = ["country"]
time = "at"

[experiments.checkout.metrics.bought]
topic = "orders"
unit = "user"
time = "at"
within = "1d"

[experiments.checkout.metrics.revenue]
topic = "orders"
unit = "user"
time = "at"
amount = "total"
id = "order"
"""
EXPOSURES = """Report of exposures

User;Experiment;Variant;Country;At
1;checkout;old;DE;2025-03-01 10:00
2;checkout;new;;2025-03-01 11:00
3;banner;new;DE;2025-03-01 11:00
4;checkout;new;DE;2025-03-11 11:00
"""
ORDERS = [
    {"user": 1, "order": "a", "shop": "x", "total": "12.50", "at": "2025-03-01T12:00:00Z"},
    {"user": 1, "order": "a", "shop": "x", "total": "12.50", "at": "2025-03-01T12:00:00Z"},
    {"user": 2, "order": "b", "shop": "y", "total": 30, "at": "2025-03-04T12:00:00Z"},
]
RESULTS = {
    ("(units)", "old", "DE"): 1,
    ("(units)", "new", ""): 1,
    ("bought", "old", "DE"): 1,
    ("revenue", "old", "DE"): 12.5,
    ("revenue", "new", ""): 30,
}


@pytest.fixture
def define(tmp_path):
    (tmp_path / "models.toml").write_text(FILE)
    (tmp_path / "exposures.csv").write_text(EXPOSURES)
    return lambda beliefs: beliefs.define_all(read_models_file(tmp_path / "models.toml"))


def sums(beliefs):
    return {at[:3]: h[0] / 10**6 for at, h in results(beliefs, "checkout").items() if not at[3]}


def test_straight_to_a_store(beliefs, define, tmp_path):
    define(beliefs)
    planned = beliefs.feed(ORDERS, as_topic="orders", dry_run=True).would_count
    assert planned["checkout"] == {"bought": {"event": 3}, "revenue": {"event": 3}}
    fed = beliefs.feed(ORDERS, as_topic="orders")
    assert fed.readers == {"checkout: bought": 3, "checkout: revenue": 3, "shops": 3}
    assert beliefs.feed(tmp_path / "exposures.csv", as_topic="exposures").skipped == {
        'checkout: exposure: where "experiment == checkout" is false': 1,
        "checkout: exposure: after the experiment's end": 1,
    }
    assert sums(beliefs) == RESULTS
    assert counts(beliefs, "shops") == {"x": {"amount": 2}, "y": {"amount": 1}}
    assert beliefs.feed(ORDERS, "shops", as_topic="orders").readers == {"shops": 3}

    beliefs.free_units("checkout")
    assert beliefs.feed(ORDERS, as_topic="orders").readers == {"shops": 3}
    with pytest.raises(streamer.Conflict, match="are freed"):
        beliefs.feed(tmp_path / "exposures.csv", as_topic="exposures")


def test_through_kafka_which_gets_nothing_in_that_topic(
    define, tmp_path, spawn, stack_env, kafka, redis_server, namespace
):
    settings = {"kafka": kafka.address, "store": redis_server.url, "namespace": namespace}
    with streamer.connect(**settings) as beliefs:
        define(beliefs)
        spawn("worker", env=stack_env)
        beliefs.feed(ORDERS, as_topic="orders")
        feed = spawn("feed", tmp_path / "exposures.csv", "--as", "exposures", env=stack_env)
        assert feed.wait() == 0 and "Sent 2 rows for checkout: exposure." in feed.logs
        beliefs.free_units("checkout")
        assert sums(beliefs) == RESULTS
        assert not beliefs._writer.cluster.partitions(["orders", "exposures"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_topic": "order"}, 'reads the topic "order"; did you mean "orders"'),
        ({"as_topic": "orders", "key": "shop"}, "have their own mappings"),
        ({"as_topic": "orders", "model": "other"}, "does not read the topic orders"),
        ({"as_topic": "exposures"}, "no record has the field"),
    ],
)
def test_slips(tmp_path, define, options, message):
    with streamer.connect(store=tmp_path / "s.db") as beliefs:
        define(beliefs)
        with pytest.raises(streamer.StreamerError, match=message):
            beliefs.feed(ORDERS, **options)
        assert not any(model.observations for model in beliefs.models())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('control = "old"', "", "control"),
        ('control = "old"', 'control = "old"\nsplit = { a = 1, b = 1 }', "is not in the split"),
        ('control = "old"', 'contol = "old"', 'did you mean "control"'),
        ('within = "1d"', 'witin = "1d"', 'witin"; did you mean "within"'),
        ('within = "1d"', 'within = "a week"', 'metric "bought".* not a duration'),
        ('within = "1d"', "guardrail = 5", 'like "5%"'),
        ('within = "1d"', "cap = 5", "a cap is for a count or an amount"),
        ('variant = "variant"', "", '"variant" is missing'),
        ('["country"]', '["variant"]', "cannot be called"),
        ("end = 2025-03-10", "end = 2025-03-10\nstart = 2025-03-10", "after its start"),
        ("metrics.bought", "metrics.exposure", "the name will not do"),
        ("[models.other]", "[models.checkout]", "cannot share a name"),
    ],
)
def test_bad_definitions(tmp_path, define, old, new, message):
    (tmp_path / "models.toml").write_text(FILE.replace(old, new))
    with (
        streamer.connect(store=tmp_path / "s.db") as beliefs,
        pytest.raises(streamer.BadRequest, match=message),
    ):
        define(beliefs)
