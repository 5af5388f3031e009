from datetime import timedelta

import pytest

from streamer import BadRequest
from streamer.core.definitions import Definition
from streamer.core.parsing import parse
from streamer.queries.registry import asker


@pytest.mark.parametrize(
    ("question", "fields", "option", "problem"),
    [
        ("top", {"level": 95}, "level", "must be less than 1"),
        ("top", {"level": float("nan")}, "level", "must be more than 0"),
        ("top", {"limit": 10**6}, "limit", "must be at most 100,000"),
        ("belief", {"next": 0}, "next", "must be at least 1"),
        ("top", {"limit": "5"}, "limit", 'must be a whole number, not "5"'),
        ("top", {"limit": timedelta(0)}, "limit", "must be at least 1"),
        ("top", {"order": "up"}, "order", "must be one of asc, desc"),
        ("belief", {"hdi": 1}, "hdi", "must be true or false"),
        ("belief", {"key": "k" * 1025}, "key", "must be text (up to 1,024 characters) or a whole"),
        ("compare", {"keys": ["k"] * 101}, "keys", "must be a list (up to 100 items) of texts"),
        ("table", {"key_prior": {"a": "b"}}, "key_prior", "must be text or a table of numbers"),
        ("score", {"events": [{"own": 1}, {"trials": "x"}]}, "events[1].trials", "must be a whole"),
        ("score", {"events": [7]}, "events", "must be a list of objects"),
    ],
)
def test_a_refusal_names_the_option_and_what_it_takes(question, fields, option, problem):
    with pytest.raises(BadRequest) as refused:
        parse({"model": "m", **fields}, asker(question).question)
    assert refused.value.option == option
    assert refused.value.problem.startswith(problem)
    assert str(refused.value) == f"the option {option} {refused.value.problem}"


def test_text_that_stands_for_a_number_is_held_to_its_bounds():
    with pytest.raises(BadRequest, match="offset must be at least 0"):
        parse({"model": "m", "limit": "5", "offset": "-1"}, asker("top").question, strict=False)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stpe": "1h"}, 'there is no option "stpe"; did you mean "step"?'),
        ({"source": {"topic": "t", "kye": []}}, 'no option "source.kye"; did you mean "key"?'),
        ({"source": {"success": "ok"}}, "the option source.topic is missing"),
        ({"kind": "coin", "mean": object()}, "makes no sense here"),
    ],
)
def test_a_definition_is_explained_to_any_depth(fields, message):
    with pytest.raises(BadRequest) as refused:
        parse(fields, Definition)
    assert message in str(refused.value)


def test_a_missing_option_is_named():
    with pytest.raises(BadRequest, match="the option model is missing"):
        parse({}, asker("top").question)
