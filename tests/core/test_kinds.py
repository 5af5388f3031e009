"""The same checks for every kind."""

from typing import get_args

import msgspec
import pytest

from streamer.core.definitions import revise
from streamer.core.observations import KindName
from streamer.errors import BadObservation, BadRequest
from streamer.kafka.cluster import Topics
from streamer.kafka.packing import pack
from streamer.kinds import KINDS
from streamer.kinds.experiment import Happening

EXAMPLES = {
    "coin": {"success": 3, "failure": 1},
    "category": {"a": 3, "b": 1},
    "amount": {"amount": 4},
    "experiment": {Happening(metric="m").name: 4},
}
DEFINITIONS = {"experiment": {"experiment": {"control": "a", "metrics": {"m": {}}}}}

every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))


def outcomes_of(kind):
    """One event, and several."""
    counts = EXAMPLES[kind.name]
    return [next(iter(counts)), tuple(counts.items())]


def observations_of(kind):
    return [kind.observation("m", "k", outcome) for outcome in outcomes_of(kind)]


def test_every_kind_has_a_name_and_a_topic_of_its_own():
    assert list(KINDS) == list(get_args(KindName))
    assert len(set(Topics.of("t").observations)) == len(KINDS)


@every_kind
def test_an_observation_says_what_it_was_made_from(kind):
    assert [kind.outcome(o) for o in observations_of(kind)] == outcomes_of(kind)
    assert {o.kind for o in observations_of(kind)} == {kind.name}


@every_kind
def test_its_topic_gets_its_observations_and_no_others(kind):
    mixed = [o for each in KINDS.values() for o in observations_of(each)]
    sent = [r.value for r in pack(mixed, Topics.of("t")) if r.topic == f"t.{kind.topic}"]
    assert sent == [msgspec.json.encode(observations_of(kind))]


@every_kind
def test_its_models_refuse_the_other_kinds(kind):
    model = revise("m", None, {"kind": kind.name} | DEFINITIONS.get(kind.name, {}))
    assert model.outcomes == kind.outcomes
    model.admit(kind.name, EXAMPLES[kind.name])
    for other in KINDS.keys() - {kind.name}:
        with pytest.raises(BadObservation) as refusal:
            model.admit(other, ())
        assert refusal.value.reason == "wrong_kind"


@pytest.mark.parametrize("kind", [KINDS["coin"], KINDS["category"]], ids=["coin", "category"])
def test_a_store_gives_back_its_counts_and_questions_know_its_yes(kind, beliefs):
    counts = EXAMPLES[kind.name]
    beliefs.write([[kind.observation("m", "k", tuple(counts.items()))]])
    belief = beliefs.belief("m", "k")
    assert (belief.kind, belief.counts) == (kind.name, counts)
    for outcome, n in counts.items():
        [rate] = beliefs.top("m", category=outcome).keys
        assert (rate.successes, rate.interval) == (n, pytest.approx(belief.interval[outcome]))
    if kind.yes:
        assert beliefs.top("m").category == kind.yes
    else:
        with pytest.raises(BadRequest, match="counts as a yes"):
            beliefs.top("m")
