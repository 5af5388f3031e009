"""Rewritten fields and constants."""

import random
import re

import pytest

from streamer.errors import BadRequest
from tests.support.mapped import WAYS, mapped


def rewritten(value, *rules):
    result = mapped([{"x": value}], category="x", rewrite=list(rules))
    return result.rows[0][1] if result.rows else (result.bad or list(result.skipped))[0]


@pytest.mark.parametrize("way", WAYS)
def test_routes_and_classes(way):
    rows = [{"path": "/users/123?x=1", "status": 503}, {"path": "/v2/7/é/8", "status": 404}]
    rows += [{"path": "/", "status": 200}, {"path": "-", "status": 500}]
    rules = [r"path: \?.* ->", r"path: /\d+\b -> /:id", r"status as class: ^(\d)..$ -> \1xx"]
    mapping = {"key": "path", "category": "class", "where": "status >= 400", "missing": "-"}
    assert mapped(rows, way, strict=True, rewrite=rules, **mapping) == (
        [("/users/:id", "5xx"), ("/v2/:id/é/:id", "4xx")],
        {'where "status >= 400" is false': 1, '"path" is missing': 1},
        [],
        [],
    )


@pytest.mark.parametrize(
    ("value", "rule", "expected"),
    [
        ("abc", "x: .* -> all", "all"),
        ("abc", "x: $ -> !", "abc!"),
        ("é😀", "x: z* -> -", "-é-😀-"),
        ("a b", 'x: " " -> " -> "', "a -> b"),
        ("a: b", "x: a: (b)|(c) -> \\2\\1\\0", "ba: b"),
        ("5", r"x: ^ -> \$1\\", "$1\\5"),
        ("abc", "x: .+ ->", '"x" is missing'),
        (None, "x: ^ -> a", '"x" is missing'),
        ([1], "x: ^ -> a", '"x" is a list, not one value'),
        ("a" * 1_001, "x: a ->", '"x" matches its rewrite more than 1,000 times, the limit'),
        ("a" * 70_000, "x: a+ -> a", '"x" is too long to rewrite; the limit is 65,536 characters'),
    ],
    ids=range(11),
)
def test_one_rule(value, rule, expected):
    assert rewritten(value, rule) == expected


def test_rules_cannot_grow_a_text_without_end():
    assert "too long" in rewritten("ab", *[r"x: .+ -> \0\0\0\0"] * 100)


def test_it_replaces_what_pythons_own_module_does():
    rng = random.Random(0)
    for pattern in ("(a+)", "(a|é)b?", "^(.)", "(b)$", "(é)?/"):
        values = ["".join(rng.choices("abé/", k=rng.randrange(1, 9))) for _ in range(50)]
        rows = mapped(
            [{"x": v} for v in values], category="x", rewrite=rf"x: {pattern} -> <\1>"
        ).rows
        assert [category for _, category in rows] == [re.sub(pattern, r"<\1>", v) for v in values]


def test_a_rewritten_field_serves_in_any_role():
    rows = [{"took": "120ms", "terms and conditions": "agreed"}]
    rules = ["took: ms$ ->", "terms and conditions: agreed -> yes"]
    result = mapped(rows, success="took > 99", where="terms and conditions", rewrite=rules)
    assert result.rows == [("default", "success")]


@pytest.mark.parametrize("way", WAYS)
def test_constants(way):
    rows = [{"page": "a"}, {"page": "b"}]
    result = mapped(rows, way, strict=True, key=["const:web", "page"], success="const:false")
    assert result.rows == [("web/a", "failure"), ("web/b", "failure")]
    assert mapped(rows, way, strict=True, category="const:view").rows == [("default", "view")] * 2


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"rewrite": "x s/a/b/"}, "FIELD: PATTERN -> REPLACEMENT"),
        ({"rewrite": "x: a->b"}, "around the arrow"),
        ({"rewrite": "x: ( -> b"}, "not a regular expression"),
        ({"rewrite": r"x: a -> \1"}, "no such group"),
        ({"rewrite": "x: (a) -> $1"}, r"write \\1 for a group"),
        ({"rewrite": "X: a -> b"}, 'does not use the result; did you mean "x"'),
        ({"rewrite": "x: a -> b", "key": "X"}, '"x" is rewritten, but "X" is not'),
        ({"rewrite": ["x: a -> b", "X as y: b -> c"], "key": "y"}, "spell them alike"),
        ({"rewrite": ["x: a -> b"] * 101}, "at most 100"),
        ({"key": "const:"}, "needs a value"),
        ({"where": "const:perhaps"}, "const:true or const:false"),
    ],
)
def test_refusals_name_their_cause(mapping, cause):
    with pytest.raises(BadRequest, match=cause):
        mapped([], category="x", **mapping)
