"""Whatever the counts and the prior, an answer is finite, and the same in every interface."""

import itertools
import json
import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamer
from tests.support.serving import serving

DEEPER = {
    "hdi": True,
    "above": 0.5,
    "next": 3,
    "evidence": True,
    "density": 9,
    "draws": 2,
    "seed": 1,
}
QUESTIONS = [
    ("belief", {"key": "0", "category": "a", "next_counts": "a=2,b=1", **DEEPER}),
    ("belief", {"key": "0", "category": "b", "density": 9, "whole_range": True}),
    ("history", {"key": "0", "rolling": "2h"}),
    ("drift", {"min_change": 0.01}),
    ("drift", {"key": "0", "category": "b"}),
    ("table", {"columns": 2, "key_prior": "uniform"}),
    ("classify", {"given": ["a", "b", "a"]}),
    ("score", {}),
    ("score", {"category": "a", "events": [{"key": 0, "counts": {"a": 10**12, "c": 1}}]}),
]
PROBABILITIES = {"probability", "predictive", "interval", "hdi", "joint", "size", "auc", "evidence"}

counts = st.sampled_from([0, 1, 7, 10**6, 10**12])
cells = st.tuples(st.integers(0, 1), st.integers(0, 3), st.lists(counts, min_size=3, max_size=3))
priors = st.lists(st.sampled_from([1e-9, 0.5, 1, 1e12]), min_size=3, max_size=3)
names = (f"m{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def beliefs(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("extremes") / "streamer.db") as client:
        yield client


@pytest.fixture(scope="module")
def http(beliefs):
    with serving(beliefs) as client:
        yield client


def model_of(beliefs, prior, filled):
    name = next(names)
    beliefs.define(name, categories=list("abc"), prior=prior, step="1h", keep="1d")
    for key, step, row in [(0, 3, [1, 0, 0]), *filled]:
        beliefs.observe(name, key, counts=dict(zip("abc", row, strict=True)), time=step * 3600)
    beliefs.flush()
    return name


def check(value, is_probability=False):
    if isinstance(value, dict):
        for name, each in value.items():
            check(each, is_probability or name in PROBABILITIES)
    elif isinstance(value, list | tuple):
        for each in value:
            check(each, is_probability)
    elif isinstance(value, float):
        assert 0 <= value <= 1 if is_probability else math.isfinite(value)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40)
@given(priors, st.lists(cells, max_size=6), st.sampled_from([None, "1h", "10s", "7s"]))
def test_every_number_is_finite_and_every_probability_is_one(beliefs, prior, filled, half_life):
    model = model_of(beliefs, prior, filled)
    for question, fields in QUESTIONS:
        answer = beliefs.ask(question, model=model, half_life=half_life, at=3 * 3600, **fields)
        check(msgspec.to_builtins(answer))


@pytest.mark.parametrize(("question", "fields"), QUESTIONS)
def test_http_gives_what_python_does(beliefs, http, question, fields):
    model = model_of(
        beliefs, [1, 2, 3], [(0, 0, [90, 9, 1]), (0, 1, [9, 90, 1]), (1, 1, [1, 2, 3])]
    )
    fields = {**fields, "window": "4h", "at": "1970-01-01T03:00Z", "prior": "jeffreys"}
    expected = json.loads(msgspec.json.encode(beliefs.ask(question, model=model, **fields)))
    path = f"/v1/models/{model}/{question}"
    assert http.post(path, json=fields).json() == expected
    if "events" not in fields:
        assert http.get(path, params=fields).json() == expected
