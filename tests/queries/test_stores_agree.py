"""Answers are the same on either store, to the last bit, whatever order the events came in."""

import random

import msgspec
import pytest

import streamer
from streamer import Observation
from streamer.queries.question import AboutCounts
from streamer.queries.registry import QUESTIONS, asker

FIELDS = {
    "belief": {"key": "k1", "evidence": True, "draws": 2, "seed": 1},
    "choose": {"draws": 50, "seed": 1},
    "classify": {"given": ["success", "success"]},
    "compare": {"keys": ["k1", "k2", "k3"]},
    "history": {"key": "k1"},
}
ABOUT_ANY_COUNTS = [
    name
    for name in QUESTIONS
    if issubclass(asker(name).question, AboutCounts) and name != "flaky"  # which is about tests
]
YES_OR_NO = {"choose", "compare", "top"}
TIMES = [{}, {"at": 36_000, "window": "7h"}, {"at": 36_000, "half_life": "100m"}]


@pytest.fixture(scope="module")
def stores(tmp_path_factory, redis_server):
    rng = random.Random(0)
    events = []
    for _ in range(6_000):
        key, hour = int(rng.expovariate(0.01)), rng.randrange(10)
        rate = (key % 5 + 1 + 3 * (hour > 4)) / 10
        word = "success" if rng.random() < rate else f"w{int(rng.expovariate(0.02))}"
        events.append(Observation("die", f"k{key}", counts={word: 9}, time=hour * 3600))
        events.append(Observation("coin", f"k{key}", success=word == "success", time=hour * 3600))
    directory = tmp_path_factory.mktemp("agree")
    namespace = f"agree-{random.SystemRandom().getrandbits(48):x}"
    with (
        streamer.connect(store=directory / "db") as embedded,
        streamer.connect(store=redis_server.url, namespace=namespace) as served,
    ):
        for client in (embedded, served):
            client.define("coin", kind="coin", step="1h", prior=0.3)
            client.define("die", kind="category", step="1h", prior=0.3)
            rng.shuffle(events)
            client.write([events])
        yield embedded, served


@pytest.mark.parametrize("model", ["coin", "die"])
@pytest.mark.parametrize("name", ABOUT_ANY_COUNTS)
def test_the_same_json(stores, name, model):
    category = {"category": "success"} if name in YES_OR_NO else {}
    for times in TIMES[name in ("history", "drift") :]:
        fields = {"model": model, **FIELDS.get(name, {}), **category, **times}
        embedded, served = (msgspec.json.encode(client.ask(name, **fields)) for client in stores)
        assert embedded == served
