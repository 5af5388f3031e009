"""The OpenAPI document is true: schemathesis makes requests from it and checks the answers.

For a longer search, set TEST_EXAMPLES to the number of requests for each operation.
"""

import os
import time

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from streamer.queries.registry import OF_AMOUNTS, QUESTIONS, asker

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.environ.get("TEST_EXAMPLES", 10))
MODELS = ["coin", "die", "open", "empty", "took"]
ASKED_OF = {"experiment": "trial", "flaky": "tests"}
NEEDED = {"classify": {"given": ["success"]}}


@pytest.fixture(scope="module")
def schema(api, embedded):
    embedded.define("coin", kind="coin", step="1h", keep="2d")
    embedded.define("die", categories=["a", "b", "success"], step="1h", keep="2d")
    embedded.define("tests", kind="category", step="1h", keep="2d")
    embedded.define("empty", kind="category")
    embedded.define("trial", experiment={"control": "0", "metrics": {"paid": {"amount": "x"}}})
    embedded.define("took", kind="amount", step="1h", keep="2d")
    for i in range(60):
        key, when = f"k{i % 6}", time.time() - i * 1800
        embedded.observe("coin", key, successes=i, trials=100, time=when)
        embedded.observe("die", key, counts={"a": i, "b": 3}, time=when)
        embedded.observe("took", key, amount=i * i - 9.5, time=when)
        embedded.observe("tests", key, category=["passed", "failed"][i % 5 == 0], time=when)
        embedded.observe("open", key, category=i % 4)
        embedded.observe("trial", i, variant=str(i % 2), time=when)
        embedded.observe("trial", i, metric="paid", amount=i, time=when)
    embedded.flush()
    loaded = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    loaded.config.update(base_url=str(api.base_url))
    return loaded


def test_the_document_is_valid_and_has_every_option_of_every_question(schema):
    schema.validate()
    for name in QUESTIONS:
        fields = set(asker(name).question.__struct_fields__) - {"model"}
        in_query = {
            p["name"] for p in schema.find_operation_by_id(name).definition.raw["parameters"]
        }
        assert fields - {"events", "items"} == in_query - {"model"}


@pytest.mark.parametrize(
    ("name", "model"), [*((n, "coin") for n in QUESTIONS), *((n, "took") for n in OF_AMOUNTS)]
)
def test_a_real_answer_to_each_question_matches_its_schema(schema, name, model):
    operation = schema.find_operation_by_id(name)
    in_path = {"model": ASKED_OF.get(name, model)} if "{model}" in operation.path else None
    case = operation.Case(path_parameters=in_path, query=NEEDED.get(name))
    assert case.call_and_validate(checks=CHECKS).status_code == 200


def test_no_request_gets_a_500_or_an_undocumented_answer(schema, subtests):
    for found in schema.get_all_operations():
        with subtests.test(found.ok().label):
            fuzz(found.ok())


def fuzz(operation):
    is_question = operation.tags != ["Write"]
    has_input = operation.body or operation.query
    modes = list(GenerationMode) if has_input else [GenerationMode.POSITIVE]

    @hypothesis.settings(
        max_examples=EXAMPLES if has_input else 4,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate],
    )
    @hypothesis.given(
        st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]),
        st.sampled_from(MODELS),
    )
    def run(case, model):
        if is_question and "{model}" in operation.path:  # a random name would only ever get a 404
            case.path_parameters = {"model": model}
            if isinstance(case.body, dict):
                case.body.pop("model", None)
        case.call_and_validate(checks=CHECKS)

    run()
