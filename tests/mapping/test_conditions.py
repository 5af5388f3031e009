"""Joined conditions, patterns, and what the release's conditions still mean."""

import random
import sqlite3
from itertools import product

import pytest

from streamer.core.conditions import Condition
from streamer.core.mappings import FieldMapping, Source
from streamer.errors import BadRequest
from streamer.mapping.plan import Plan
from tests.mapping.released_conditions import released
from tests.support.mapped import WAYS, answer, mapped

ROW = {"path": "/api/a=b", "status": 503, "latency": 20, "bot": False, "paid": True, "state": "OR"}
ROW |= {"price (EUR)": 5, "name": "O'Brien", "time in air": 3, "error": None}


@pytest.mark.parametrize("way", WAYS)
def test_what_people_write(way):
    holds = {
        'path matches "^/api"': True,
        "path matches ^/API": False,
        "path MATCHES '(?i)^/API/(x|a=b)$' AND paid": True,
        'path not matches "^/api" or status matches "^4"': False,
        'path matches "a and b|=" and error == null': True,
        "status >= 500 or latency > 1000": True,
        "status >= 500 and bot": False,
        "bot and paid": False,
        "bot or paid": True,
        "paid and not bot": True,
        "paid and error == null": True,
        "status not in 404, 499": True,
        "status not in (404, 503)": False,
        "status not in 404, 499 and paid": True,
        "status in 500,503 and latency < 9": False,
        "paid or bot and latency > 99": True,
        "(paid or bot) and latency > 99": False,
        "not(bot or (status == 503))": False,
        "(status == 503) and (paid)": True,
        "state == OR and price (EUR) in (4, 5) and time in air > 2": True,
        "(name == O'Brien) and name != 'x or y'": True,
    }
    assert {text: answer(text, ROW, way) for text in holds} == holds


def test_a_part_that_decides_wins_over_bad_and_bad_over_missing():
    values = {True: "yes", False: "no", "skipped": None, "bad": "perhaps"}
    for word, order in (
        ("or", [True, "bad", "skipped", False]),
        ("and", [False, "bad", "skipped"]),
    ):
        for a, b in product(values, repeat=2):
            expected = next((each for each in order if each in (a, b)), True)
            assert answer(f"a {word} b", {"a": values[a], "b": values[b]}) == expected


def test_any_expression_means_what_it_does_in_sql():
    rng, database = random.Random(0), sqlite3.connect(":memory:")
    rows = [dict(zip("abc", row, strict=True)) for row in product([0, 1, None], repeat=3)]
    database.execute("create table t (a, b, c)")
    database.executemany("insert into t values (:a, :b, :c)", rows)

    def expression(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice("abc") + rng.choice(["", " > 0", " not in (1, 2)", " != 1"])
        form = rng.choice(["{} and {}", "{} or {}", "({} or {})", "not {}", "not ({} and {})"])
        return form.format(expression(depth - 1), expression(depth - 1))

    for _ in range(150):
        text = f"({expression(3)})"
        said = enumerate(database.execute(f"select {text} from t"))
        expected = [(str(n), "success" if s else "failure") for n, (s,) in said if s is not None]
        numbered = [{"n": n, **row} for n, row in enumerate(rows)]
        assert mapped(numbered, key="n", success=text).rows == expected, text
    database.close()


def test_what_the_release_accepted_keeps_its_meaning():
    two_readings = 0
    for text, said in released().items():
        mapping = Source(topic="t", success=text)
        try:
            Plan("m", mapping)
        except BadRequest:
            assert said is None, text
            continue
        reading = mapping.reading(text)
        if said is None:
            assert mapping.format == 2, text
            continue
        single = reading.whole or reading.expression
        assert isinstance(single, Condition), text
        assert [single.field, single.operator, list(single.values)] == said, text
        assert mapping.format == (2 if reading.whole else 1), text
        two_readings += bool(reading.whole)
    assert two_readings > 300


def test_a_row_with_a_field_of_the_whole_name_is_read_as_the_release_read_it():
    cases = [(text, *said) for text, said in released().items() if said and said[1] in (None, "==")]
    cases = [case for case in cases if FieldMapping(success=case[0]).format == 2]
    assert len(cases) > 100
    for text, field, operator, values in cases[:100]:
        yes, no = (values[0], "other") if operator else ("yes", "no")
        for way in ("json", "frame"):
            result = mapped([{field: yes}, {field: no}], way, strict=True, success=text)
            assert [outcome for _, outcome in result.rows] == ["success", "failure"], text


@pytest.mark.parametrize("way", WAYS)
def test_names_that_look_like_conditions(way):
    rows = [{"Terms and Conditions": v, "terms": "no", "url matches": "yes"} for v in ("yes", "no")]
    result = mapped(rows, way, strict=True, success="terms and conditions", where="url matches")
    assert result == ([("default", "success"), ("default", "failure")], {}, [], [])
    rows = [{"terms and conditions": "v2", "n": 1}, {"n": 2}]
    result = mapped(rows, way, strict=True, success="terms and conditions == null")
    assert result == ([("default", "failure"), ("default", "success")], {}, [], [])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("bot and piad", '"piad"; did you mean "paid"'),
        ("status >= 500 or latncy > 1", '"latncy"; did you mean "latency"'),
        ('pth matches "^/api"', '"pth"; did you mean "path"'),
        ("terms and conditions", '"terms and conditions"'),
    ],
)
def test_a_misspelled_field_is_named(way, condition, cause):
    with pytest.raises(BadRequest, match=cause):
        mapped([ROW], way, strict=True, success=condition)


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("(a > 1 or b > 2", "never closed"),
        ("a > 1) or b > 2", r"a \) has no \("),
        ("(a > 1) b > 2", "must follow"),
        ("a > 1 or b > 2 or", "nothing follows or"),
        ("a > 1 && b > 2", "join several with and, or"),
        ("a > 1 or b > 50%", "cannot compare"),
        ('a matches "(?=x)"', "not a regular expression"),
        ('a matches "(" or b > 1', "missing \\)"),
        ('a matches "((a{99}){99}){99}"', "not a regular expression"),
        ('a matches "\udc80"', "not valid Unicode"),
        ("(" * 33 + "a > 1 or b > 2" + ")" * 33, "32 deep"),
        ("not " * 1_000 + "a > 1 or b > 2", "32 deep"),
        ("a > 1 or " * 500 + "b", "4,096 characters"),
    ],
    ids=range(13),
)
def test_refusals_name_their_cause(condition, cause, capfd):
    with pytest.raises(BadRequest, match=cause):
        FieldMapping(success=condition).check()
    assert not capfd.readouterr().err


def test_a_pattern_that_would_make_backtracking_hang():
    assert answer('x matches "^(a+)+$"', {"x": "a" * 50_000 + "!"}) is False


def test_a_number_in_quotes_is_text_to_a_text():
    for condition, holds in {
        'x == "1.10"': {"1.10": True, "1.1": False, 1.1: True},
        'x not in "1.10", 2': {"1.10": False, "1.1": True, "2.0": False},
        "x == 1.10": {"1.1": True},
        'x == "500"': {500: True, "500": True, "0500": False, "NA": "skipped"},
    }.items():
        assert {value: answer(condition, {"x": value}) for value in holds} == holds


@pytest.mark.parametrize("way", ["json", "records", "frame"])
def test_an_object_is_not_null(way):
    values = [{"code": 7}, {}, ["late"], [], None, ""]
    assert [answer("e != null", {"e": v}, way) for v in values] == [True] * 3 + [False] * 3
    assert answer("e == late", {"e": {"code": 7}}, way) == "bad"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"success": "a >= 1", "where": ("b == fail or error", "c in x,y"), "key": ("d.e",)}, 1),
        ({"success": "url matches", "where": ('a == "1.10"', "day < 2013-06-24")}, 1),
        ({"success": "day < 24 June 2013"}, 2),
        ({"success": "a", "where": ("b not in 1",)}, 2),
        ({"success": "bot and paid"}, 2),
        ({"success": "const:true"}, 2),
        ({"category": "a", "key": ("const:web",)}, 2),
        ({"category": "a", "each": "items"}, 2),
        ({"category": "a", "rewrite": ("a: x -> y",)}, 2),
    ],
)
def test_the_format_that_a_mapping_needs(fields, expected):
    assert Source(topic="t", **fields).format == expected


def test_fields_of_the_envelope_stay_plain_names():
    where = ('kafka:headers.env matches "^prod" and ok',)
    for each, own in ((None, "ok"), ("items", "items")):
        mapping = FieldMapping(key=("kafka:key",), success="ok", where=where, each=each)
        assert mapping.fields == ["kafka:headers.env", "ok", "kafka:key"]
        assert sorted(map(str, Plan("m", mapping).fields)) == sorted(
            [own, "kafka:headers.env", "kafka:key"]
        )


def test_yes_and_no_as_postgresql_writes_them():
    rows = [{"bot": bot, "paid": paid} for bot, paid in ("tt", "ft", "FF")]
    assert mapped(rows, "csv", where="bot != true", success="paid") == (
        [("default", "success"), ("default", "failure")],
        {'where "bot != true" is false': 1},
        [],
        [],
    )
