"""Several categories answer as one does that has their counts and their priors."""

import json

import msgspec
import pytest
from typer.testing import CliRunner

from streamer import BadRequest, Observation
from streamer.cli.main import app
from tests.support.decisions import fill

HOUR = 3600
QUESTIONS = {
    "belief": {"key": "a", "above": 0.1, "next": 2},
    "history": {"key": "a", "at": 3 * HOUR},
    "drift": {"key": "a", "at": 3 * HOUR},
    "top": {"at": 3 * HOUR, "window": "2h"},
    "compare": {},
    "choose": {"seed": 1, "draws": 20},
    "table": {},
    "rate": {"key": "a", "at": 3 * HOUR},
    "score": {},
}


def plain(answer):
    found = msgspec.to_builtins(answer)
    return {k: v for k, v in found.items() if k not in ("model", "warnings")}


@pytest.mark.parametrize("shape", ["open", "declared", "wide"])
def test_every_question_takes_them_as_one_outcome(beliefs, shape):
    others = ["200", *(f"x{n}" for n in range(1_100 if shape == "wide" else 1))]
    own = {"categories": ["500", "503", *others]} if shape == "declared" else {}
    beliefs.define("apart", kind="category", step="1h", prior=0.5, **own)
    own = {"categories": ["500,503", *others]} if own else {}
    prior = dict.fromkeys(others, 0.5) | {"500,503": 1}
    beliefs.define("joined", kind="category", step="1h", prior=prior, **own)
    events = []
    for key, fine in {"a": 900, "b": 50, "c": 7_000}.items():
        for hour in range(4):
            rest = dict.fromkeys(others if hour else [], 1) | {"200": fine}
            apart, joined = {"500": 90 * hour, "503": 3} | rest, {"500,503": 90 * hour + 3} | rest
            events.append(Observation("apart", key, counts=apart, time=hour * HOUR))
            events.append(Observation("joined", key, counts=joined, time=hour * HOUR))
    beliefs.write([events])

    for name, fields in QUESTIONS.items():
        expected = plain(beliefs.ask(name, model="joined", category="500,503", **fields))
        for category in ([500, "503"], "500,503"):
            assert plain(beliefs.ask(name, model="apart", category=category, **fields)) == expected

    apart, joined = (beliefs.fit_prior(model, category="500,503") for model in ("apart", "joined"))
    assert apart.prior["500"] + apart.prior["503"] == pytest.approx(joined.prior["500,503"])
    assert "500,503" not in apart.prior  # so that a definition can take it

    def held_out(model, *faces):
        events = [{"key": "a", "category": face} for face in (*faces, "200", "never seen")]
        return plain(beliefs.score(model, events, category="500,503"))

    assert held_out("apart", "500", "503") == held_out("joined", "500,503", "500,503")


def test_a_category_with_a_comma_in_its_name_comes_first(beliefs):
    fill(beliefs, k={"a": 1, "b": 2, "a,b": 4, "c": 8})
    for category, name, successes in [
        ("a,b", "a,b", 4),
        (["a", "b"], "(a,b)", 3),
        (["a,b", "c"], "a,b,c", 12),
        (["a", "a"], "a", 1),
        ("c,c", "c", 8),
    ]:
        top = beliefs.top("m", category=category)
        assert (top.category, top.keys[0].successes) == (name, successes)
        assert beliefs.belief("m", "k", category=category).counts[name] == successes


def test_slips_are_refused(beliefs):
    fill(beliefs, k={"500": 1, "503": 2, "200": 4})
    fill(beliefs, "coin", k=(1, 2))
    with pytest.raises(BadRequest, match='no outcome "5033"; did you mean "503"'):
        beliefs.top("m", category="500,5033")
    with pytest.raises(BadRequest, match="at most 100"):
        beliefs.top("m", category=list(range(101)))
    with pytest.raises(BadRequest, match="category must be"):
        beliefs.top("m", category=[])
    with pytest.raises(BadRequest, match="a part of the outcome"):
        beliefs.belief("m", "k", category="500,503", next_counts="500=1")
    with pytest.raises(BadRequest, match="is a coin"):
        beliefs.top("coin", category="success,failure")


def test_the_flag_repeats(beliefs, store_url, namespace):
    fill(beliefs, k={"500": 1, "503": 2, "200": 4})
    beliefs.flush()
    words = f"--store {store_url} --namespace {namespace} top m --category 500 --category 503"
    answer = json.loads(CliRunner().invoke(app, [*words.split(), "--json"]).stdout)
    assert (answer["keys"][0]["successes"], answer["prior"]["500,503"]) == (3, 2)
