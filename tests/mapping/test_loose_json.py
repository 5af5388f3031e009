"""NaN and half characters, which Python and JavaScript write though JSON has neither."""

import json
import random

import pytest

from streamer.formats.json_levels import mended
from tests.support.mapped import answer, mapped

ODD = [float("nan"), float("inf"), -float("inf"), "cut \ud83d", "\ude00", {"\ud83d": ["\ud83d!"]}]


@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_a_field_that_is_not_used_costs_nothing(odd):
    record = {"before": odd, "x": "NaN 😀 \\ud83d", "items": [{"y": odd, "x": "a"}]}
    assert mapped([record, [record]], category="x").rows == [("default", record["x"])] * 2
    assert mapped([record], each="items", category="x").rows == [("default", "a")]
    assert mapped([{"body": json.dumps(record)}], category="body.items.0.x").rows


def test_a_field_that_is_used():
    assert [answer("x > 1", {"x": x}) for x in ODD[:3]] == ["skipped", True, False]
    assert answer("x != null", {"x": "cut \ud83d"}) is True
    assert mapped([{"x": "cut \ud83d"}], category="x").bad == [
        '"x" holds half a character, such as an emoji that was cut'
    ]


def test_other_faults_are_still_faults():
    for text in (b'{"x": "a", "y": NaN', b'{"x": "a", "y": NaNa}', b'{"x": "a", NaN: 1}', b"NaN"):
        result = mapped([text], category="x")
        assert (result.rows, len(result.bad)) == ([], 1)


def test_sound_json_is_left_as_it_is():
    rng = random.Random(0)
    pieces = ["NaN", "-Infinity", "\\", '"', "😀", "\\ud83d", "ud83d", ":", " ", "é"]
    for _ in range(500):
        a, b, c = ("".join(rng.choices(pieces, k=rng.randrange(5))) for _ in "abc")
        assert mended(text := json.dumps({a: [b, c]})) == text
