import pytest

from streamer.core.mappings import Source
from streamer.errors import BadRequest
from streamer.files.models_file import read_models_file

MODELS = """
[models.signup]
kind = "coin"
prior = [10, 10]

[models."web.status"]
step = "1h"
topic = "access"
key = "request.path"
category = "status"
where = ["a == 1", "b"]
"""


@pytest.mark.parametrize("text", [MODELS, "\ufeff" + MODELS.replace("\n", "\r\n")])
def test_definitions_and_sources(file, text):
    source = Source(topic="access", key=("request.path",), category="status", where=("a == 1", "b"))
    assert read_models_file(file(text)) == {
        "signup": {"kind": "coin", "prior": [10, 10]},
        "web.status": {"step": "1h", "source": source},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"headed \[models.NAME\]"),
        ("[model.a]", '"model" has no meaning'),
        ("[[models]]", r"headed \[models.NAME\]"),
        ("[models.a]\nkind = coin", "line 2"),
        ("[models.a]\npriro = 1", 'model "a": no setting "priro"; did you mean "prior"'),
        ("[models.a.b]\nkind = 'coin'", r'\[models."a.b"\]'),
        ("[models.a]\nsuccess = 'x'", 'add "topic"'),
        ("[models.a]\ntopic = 't'", "exactly one"),
        ("[models.a]\ntopic = 't'\nsuccess = true", "success"),
        ("[models.'a b']", "cannot name a model"),
        ("[models.é]".encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_are_named(file, text, cause):
    with pytest.raises(BadRequest, match=cause):
        read_models_file(file(text))
