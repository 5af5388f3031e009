"""Items of arrays, lists of pairs, and JSON that is held as text."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from streamer.core.mappings import FieldMapping
from streamer.errors import BadRequest
from streamer.formats.fields import touched
from streamer.mapping.plan import Plan
from tests.support.mapped import WAYS, answer, mapped


def attributes(pairs):
    kinds = {str: "stringValue", int: "intValue", bool: "boolValue"}
    return [{"key": key, "value": {kinds[type(v)]: v}} for key, v in pairs.items()]


def resource(service, *scopes):
    described = {"attributes": attributes({"host.name": "h", "service.name": service})}
    spans = [{"scope": {"name": f"lib{n}"}, "spans": list(s)} for n, s in enumerate(scopes)]
    return {"resource": described, "scopeSpans": spans}


def span(name, code=None, **pairs):
    status = {} if code is None else {"code": code}
    return {"name": name, "status": status, "attributes": attributes(pairs), "links": [{"a": 1}]}


BATCHES = [
    {"region": "eu", "resourceSpans": [resource("cart", [span("get", 2, n=3)], [span("put")])]},
    {"region": "us", "resourceSpans": [resource("pay", [], [span("get", 1), 7, span([1])])]},
    {"region": "us", "resourceSpans": [{"scopeSpans": {"spans": []}}, resource("db", [span("q")])]},
    {"region": "eu", "resourceSpans": []},
    {"region": "eu"},
]
ENV = {"category": "tags.env"}
SPANS = {
    "each": "resourceSpans[].scopeSpans[].spans",
    "key": ["../../../region", "../../resource.attributes.service.name", "../scope.name", "name"],
    "success": "status.code != null and status.code == 2",
}


@pytest.mark.parametrize("size", [1, 9])
@pytest.mark.parametrize("way", WAYS)
def test_a_batch_of_spans(way, size):
    result = mapped(BATCHES, way, size, strict=True, **SPANS)
    assert result.rows == [
        ("eu/cart/lib0/get", "success"),
        ("eu/cart/lib1/put", "failure"),
        ("us/pay/lib1/get", "failure"),
        ("us/db/lib0/q", "failure"),
    ]
    assert result.skipped == dict.fromkeys(
        ['"spans" is empty', '"resourceSpans" is empty', '"resourceSpans" is missing'], 1
    )
    assert result.bad == [
        'resourceSpans[0].scopeSpans[1].spans[1]: expected a record with named fields, not "7"',
        'resourceSpans[0].scopeSpans[1].spans[2]: "name" is a list, not one value',
        'resourceSpans[0]: "scopeSpans" is not a list',
    ]
    assert result.warnings == []


@pytest.mark.parametrize("way", WAYS)
def test_an_item_never_borrows_a_field_and_never_shares_an_id(way):
    orders = [{"id": "o1", "state": "paid", "items": [{"state": "sent"}, {}, {"state": "sent"}]}]
    result = mapped(orders, way, each="items[]", category="state", id="../id")
    assert result.rows == [("default", "sent", "o1#0"), ("default", "sent", "o1#2")]
    assert result.skipped == {'"state" is missing': 1}


@pytest.mark.parametrize("way", WAYS)
def test_plain_items_and_arrays_directly_in_arrays(way):
    result = mapped([{"m": [["a", "b"], [None, 3]], "n": 1}], way, each="m[][]", category=".")
    assert [category for _, category in result.rows] == ["a", "b", "3"]


def test_a_record_that_a_where_leaves_out_needs_no_array():
    rows = [{"type": "ping", "items": "none of them"}, {"type": "order", "items": [{"n": 1}]}]
    result = mapped(rows, each="items", category="n", where=["n > 0", "../type == order"])
    assert (len(result.rows), result.bad) == (1, [])


def test_a_number_too_large_costs_only_its_item():
    result = mapped([b'{"a": [{"n": 1e999}, {"n": 1, "m": 1e999}]}'], each="a", category="n")
    assert result.rows == [("default", "1")]
    assert result.bad == ['a[0]: "n" cannot be read: a number in it is too large']


def test_pythons_own_containers():
    items = np.array([{"tags": [("env", "prod")]}, SimpleNamespace(tags={"env": "dev"})], object)
    for way in ("records", "frame"):
        result = mapped([{"items": items}, {"items": tuple(items)}], way, each="items", **ENV)
        assert [category for _, category in result.rows] == ["prod", "dev"] * 2


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "tags",
    [
        '{"env": "prod"}',
        ' [{"Key": "a", "Value": 1}, {"Key": "env", "Value": "prod"}]',
        [{"name": "env", "value": "prod"}, 7, {"key": ["x"], "value": 1}],
        [{"key": "env", "value": {"string_value": "prod", "int_value": None}}],
    ],
)
def test_a_path_leads_through_text_and_pairs(way, tags):
    others = [{"tags": other} for other in ("[INFO] hello", 3, None, [], {"a": 1})]
    result = mapped([{"tags": tags}, *others], way, strict=True, **ENV)
    assert result == ([("default", "prod")], {'"tags.env" is missing': 5}, [], [])


@pytest.mark.parametrize("way", WAYS)
def test_json_in_json_in_text(way):
    body = json.dumps({"Message": json.dumps({"lines": json.dumps([{"sku": "a"}, {"sku": "b"}])})})
    assert answer("body.message.lines.1.sku == b", {"body": body}, way) is True
    result = mapped([{"body": body}], way, each="body.message.lines", category="sku")
    assert result.rows == [("default", "a"), ("default", "b")]


@pytest.mark.parametrize("way", WAYS)
def test_text_that_only_starts_as_json_is_bad(way):
    texts = ["{'env': 1}", '{"env": ', '{"a":' + "[" * 50_000, '{"env": "prod", "x": NaN}']
    result = mapped([{"tags": text} for text in texts], way, **ENV)
    assert result.rows == [("default", "prod")]
    assert [why.removeprefix('"tags.env" cannot be read: ') for why in result.bad] == [
        "not JSON, from \"'env': 1}\" on",
        "not JSON: it is cut short",
        "it is nested too deeply",
    ]
    assert answer("tags.env != null", {"tags": texts[1]}, way) == "bad"


@pytest.mark.parametrize("way", WAYS)
def test_a_name_with_dots_comes_before_what_a_text_holds(way):
    assert answer("a.b == 1", {"a": '{"b": 2}', "a.b": 1}, way) is True


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (
            {"each": "resourceSpans.scopeSpans.spans", "key": "name"},
            r'mean "resourceSpans\[\].scopeSpans\[\].spans"',
        ),
        ({"each": "resourceSpans[].scopeSpans[].spams"}, "no record has the array"),
        ({"key": "region"}, r'field "region"; did you mean "\.\./\.\./\.\./region"'),
        (
            {"key": "../../resource.attributes.servce.name"},
            r'mean "[./]*resource.attributes.service',
        ),
        ({"key": "../../../regio"}, r'field "\.\./\.\./\.\./regio"; did you mean'),
        ({"key": "../../../../region"}, "past the record"),
        ({"each": "a[]b"}, "each names an array"),
        ({"each": " "}, "each names an array"),
        ({"each": "a[]" + "[]" * 8}, "at most 8"),
    ],
)
def test_slips_are_named(mapping, cause):
    with pytest.raises(BadRequest, match=cause):
        mapped(BATCHES, strict=True, **SPANS | mapping)


def test_where_every_array_is_empty_no_field_is_misspelled():
    assert mapped(BATCHES[3:], strict=True, **SPANS).rows == []


def pruned(value, fields):
    """Only what `touched` asks for."""
    if isinstance(value, list):
        return [pruned(item, fields) for item in value]
    if not isinstance(value, dict) or fields is None:
        return value
    return {name: pruned(value[name], rest) for name, rest in touched(fields, list(value)).items()}


@pytest.mark.parametrize(
    "mapping",
    [
        SPANS,
        {"each": "ResourceSpans.0.scopeSpans[].spans", "category": "attributes.n"},
        {"each": "resourceSpans", "category": "scopeSpans.0.spans.0.name"},
        {"success": "resourceSpans.0.resource != null or region == eu"},
    ],
)
def test_the_members_that_fields_touch_are_enough(mapping):
    spelled = {**mapping, "key": tuple(mapping.get("key", ()))}
    small = pruned(BATCHES, Plan("m", FieldMapping(**spelled)).fields)
    assert mapped(small, **mapping) == mapped(BATCHES, **mapping)
    assert mapped(small, **mapping).rows
    assert "links" not in json.dumps(small)
