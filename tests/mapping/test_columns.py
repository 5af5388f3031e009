"""A whole column comes to exactly what its values do, one at a time."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streamer.core.conditions import parse_condition
from streamer.core.mappings import FieldMapping
from streamer.formats.values import Unusable
from streamer.mapping.columns import Excluded
from streamer.mapping.roles import Role, conversion

PARIS = ZoneInfo("Europe/Paris")
OTHERS = [None, "", " ", " a", "a", "NA", "é", "e\u0301", "\ud83d", "a" * 1025, "é" * 513, "a\0"]
OTHERS += [True, False, 0, 1, 1.0, -0.0, 15, 15.5, "15", 2**53 + 1, float(2**60), 2**60, 10**400]
OTHERS += [float("nan"), float("inf"), 20130624, 201306241230, 20130624123000, 41449, -5, 9e10]
OTHERS += [1372077000, 1372077000.25, 1372077000123, Unusable("is a list, not one value")]
UNIX = [1719232199 * 1000**n + 1000**n - 1 for n in range(4)] + [2024062412, 240624123000, 19898]
UNIX += [10**14, 10**17, 2**63, 9 * 10**15 + 1, 20240624123000123, 9_999_999_999_999_999_999]
OTHERS += [*UNIX, *map(str, UNIX), *map(float, UNIX), "0171923219", "0000001719232199"]
OTHERS += [
    f"{day}/2000:13:55:{rest}"
    for day in ("10/Oct", "29/feb", "31/Apr", "10/Okt")
    for rest in ("36 -0700", "60 +0530", "36 +0099", "36 +2400")
]
OTHERS += [
    datetime(2024, 10, 27, 2, 30, tzinfo=z, fold=f) for z in (None, UTC, PARIS) for f in (0, 1)
]


def near_iso(rng):
    """Among them the hours that Paris skips and repeats, and dates and zones that cannot be."""
    parts = [
        ["2024-03-31", "2024-10-27", "2023-02-29", "0000-01-01", "0001-01-01", "1969-12-31"]
        + ["2024-06-24"] * 5
        + ["9999-12-31", "2024-13-01", "2400-01-01"],
        ["T02:30", " 02:30:59", "T23:59:60", "T24:00:00", "T12", "", "t01:00:00", "T01:59:59"],
        ["", "", "", ".5", ".123", ".123456789", ".9999999", ",5", ".1234567890123456", "."],
        ["", "Z", "Z", "+02:00", "-0530", "+24:00", "+00:99", "z", "+02", " UTC", "Z\0", "Z "],
    ]
    return "".join(map(rng.choice, parts))


def outcome(result):
    return (result.why, result.reason) if isinstance(result, Excluded) else result


@pytest.mark.parametrize("separator", [None, ";"])
@pytest.mark.parametrize(
    ("name", "condition", "spelling"),
    [
        ("key", None, {}),
        ("id", None, {"missing": ("NA", "15")}),
        ("category", None, {}),
        ("count", None, {}),
        ("time", None, {}),
        ("time", None, {"timezone": "Europe/Paris", "missing": ("2024-06-24",)}),
        ("time", None, {"timezone": "America/St_Johns"}),
        *[
            ("condition", f"x {c}", {})
            for c in (">= 15", "< 0.5", "> 9007199254740992", "== 1", "")
        ],
    ],
)
def test_any_column(name, condition, spelling, separator):
    rng = random.Random(0)
    condition = condition and parse_condition(condition)
    convert = conversion(Role(name, "x", condition, FieldMapping(**spelling), separator))
    for _ in range(150):
        pool = [near_iso(rng) for _ in range(rng.choice([0, 1, 30]))]
        pool += rng.sample(OTHERS, rng.choice([0, 1, 2, 9]) if pool else rng.choice([1, 2, 9]))
        column = rng.choices(pool, k=30)
        converted = convert(column)
        found = converted.values.tolist()
        for row, cause in zip(converted.excluded.tolist(), converted.causes.tolist(), strict=True):
            found[row] = cause
        assert list(map(outcome, found)) == [outcome(convert.one(value)) for value in column]
