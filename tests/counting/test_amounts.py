"""Amounts are counted exactly, whatever their size, order and batching."""

import json
import random
from collections import Counter, defaultdict
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import redis
from hypothesis import given, settings
from hypothesis import strategies as st

import streamer
from streamer import BadObservation, BadRequest, Conflict
from streamer.core.amounts import Scale
from streamer.inference.buckets import amounts_of, buckets_of, edges_of, grains_of, units_of
from tests.support.feeding import histograms

HOUR, WHEN = 3_600, 1_750_000_000


@pytest.fixture
def embedded(tmp_path):
    with streamer.connect(store=tmp_path / "embedded.db") as beliefs:
        yield beliefs


def by_decimals(rows, resolution="0.000001", digits=2):
    """Of (key, time, amount, times), as `histograms` gives them, with none of our code."""
    amounts = defaultdict(Counter)
    for key, when, amount, times in rows:
        rounded = Decimal(repr(amount)).quantize(Decimal(resolution))
        for step in (None, when // HOUR):
            amounts[key, step][int(rounded / Decimal(resolution))] += times
    found = {}
    for place, counts in amounts.items():
        buckets = Counter()
        for x, n in counts.items():
            text = str(abs(x))
            buckets[int(text[:digits].ljust(len(text), "0")) * (-1 if x < 0 else 1)] += n
        sums = (sum(x**power * n for x, n in counts.items()) for power in (1, 2))
        ends = (float(end(counts) * Decimal(resolution)) for end in (min, max))
        found[place] = (*sums, *ends, buckets)
    return found


def odd_amount(rng):
    size = rng.choice([0, 1, 100, 1e6, 1e12]) * rng.uniform(-1, 1)
    return rng.choice([size, round(size), round(size, 2), 1e12, -1e12, 0.0000005, 0.0000015])


@settings(max_examples=300)
@given(st.lists(st.floats(-1, 1)), st.integers(-12, 9), st.integers(0, 17), st.integers(0, 14))
def test_a_column_is_rounded_as_each_amount_is_written(shares, exponent, size, decimals):
    scale = Scale(exponent, 2)
    amounts = [round(share * scale.limit / 10**size, decimals) for share in shares]
    units = units_of(np.array(amounts, float), scale)
    assert units.tolist() == list(map(scale.units, amounts))
    nearest = [float(Decimal(each).scaleb(exponent)) for each in units.tolist()]
    assert amounts_of(units, scale).tolist() == nearest


@given(st.lists(st.integers(-(10**18), 10**18), min_size=1), st.integers(1, 4))
def test_buckets_hold_their_amounts_and_keep_their_order(numbers, digits):
    units = np.array(sorted(numbers))
    buckets = buckets_of(units, digits)
    edges, widths = edges_of(buckets, digits)
    assert (np.diff(buckets) >= 0).all() and (np.sign(edges) == np.sign(units)).all()
    assert ((abs(edges) <= abs(units)) & (abs(units) - abs(edges) < widths)).all()
    zeros = [len(str(n)) - len(str(n).rstrip("0")) if n else 18 for n in units.tolist()]
    assert grains_of(units).tolist() == zeros


@pytest.mark.parametrize(("resolution", "digits"), [("0.000001", 2), ("0.01", 4), ("1E+1", 1)])
def test_any_batches_give_exact_histograms_and_so_does_an_export(
    beliefs, embedded, tmp_path, monkeypatch, resolution, digits
):
    monkeypatch.setattr("streamer.counting.amounts._MOST_WAITING", 50)
    monkeypatch.setattr("streamer.formats.python._RECORDS", 40)
    rng = random.Random(digits)
    rows = [
        (rng.choice("abc"), WHEN + rng.randrange(3 * HOUR), odd_amount(rng), times)
        for times in rng.choices([1, 1, 1, 7, 10**12], k=900)
    ]
    beliefs.define("m", resolution=float(resolution), digits=digits, step="1h")
    said = [
        {"model": "m", "key": k, "time": t, "amount": x, "occurrences": n} for k, t, x, n in rows
    ]
    while said:
        beliefs.feed(said[: (size := rng.choice([1, 1, 1, 1, 1, 1, 3, 3, 3, 200]))])
        del said[:size]
    assert histograms(beliefs) == by_decimals(rows, resolution, digits)
    assert beliefs.model("m").observations == sum(n for *_, n in rows)
    beliefs.export(tmp_path / "export")
    embedded.feed(tmp_path / "export")
    assert (histograms(embedded), embedded.model("m")) == (histograms(beliefs), beliefs.model("m"))


def test_sums_past_64_bits_and_the_limit_of_observations(beliefs):
    most = [{"model": "m", "amount": -1e12, "occurrences": 10**12}] * 1_000
    for _ in range(9):
        beliefs.feed(most)
    exact = histograms(beliefs)
    assert exact["default", None][:2] == (-9 * 10**33, 9 * 10**51)
    with pytest.raises(BadObservation, match=r"2\^53"):
        beliefs.feed(most)
    assert histograms(beliefs) == exact


def test_steps_expire_and_an_export_keeps_what_they_held(beliefs, embedded, tmp_path):
    beliefs.define("m", kind="amount", step="1h", keep="2h")
    rows = [("k", WHEN + hour * HOUR, 10.5 - hour, 1) for hour in range(5)]
    for key, when, amount, _ in rows:
        beliefs.observe("m", key, amount=amount, time=when, id=when)
        beliefs.flush()
    kept = {at: h for at, h in by_decimals(rows).items() if (at[1] or WHEN) >= WHEN // HOUR + 3}
    assert histograms(beliefs) == kept
    beliefs.export(tmp_path / "export")
    embedded.feed(tmp_path / "export")
    for each in (beliefs, embedded):
        each.observe("m", "k", amount=99, time=WHEN, id=WHEN)  # the first with an id stands
        each.flush()
        assert histograms(each) == kept
    beliefs.delete("m")
    beliefs.define("m", kind="amount")
    assert histograms(beliefs) == {}


def test_many_keys_and_steps_are_read_in_pages(beliefs):
    beliefs.define("m", kind="amount", step="1h", keep="9000h")
    rows = [(f"k{n}", WHEN, n, 1) for n in range(2_500)]
    rows += [(key, WHEN - n * HOUR, n, 1) for key in ("k0", "k1") for n in range(1, 8_000, 9)]
    keys, times, amounts, _ = zip(*rows, strict=True)
    beliefs.feed(model="m", key=keys, time=times, amount=amounts)
    entry, steps = beliefs.store.read("m").entry, range(WHEN)
    named = beliefs.store.histograms(entry, ["k1", "none", "k0", "k1"], steps).for_life()
    assert dict(zip(named.keys, named.histograms.observations, strict=True)) == {
        "k0": 890,
        "k1": 890,
    }
    assert beliefs.store.histograms(entry, keys).histograms.observations.sum() == len(rows)
    assert beliefs.store.histograms(entry).histograms.observations.sum() == len(rows)


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        *[({"amount": x}, "invalid") for x in (float("nan"), "NaN", "", "1,5", True, [1], {})],
        *[({"amount": x}, "limit") for x in (float("inf"), "-inf", 1e16, 10**400, -1.1e12)],
        ({"amount": 1, "occurrences": 1.5}, "invalid"),
        ({"amount": None}, "invalid"),
        ({"success": True}, "wrong_kind"),
    ],
)
def test_bad_amounts(embedded, said, reason):
    embedded.define("m", kind="amount")
    for write in (
        lambda: embedded.feed([{"model": "m", "amount": 1}, {"model": "m"} | said]),
        lambda: embedded.observe("m", **said),
    ):
        with pytest.raises(BadObservation) as refusal:
            write()
        assert refusal.value.reason == reason or said["amount"] == 10**400
    assert embedded.model("m").observations == 0


@pytest.mark.parametrize(
    "took",
    [
        timedelta(milliseconds=250),
        pd.Timedelta("250ms"),
        np.timedelta64(250, "ms"),
        np.timedelta64(250_000_000, "ns"),
    ],
)
def test_a_duration_is_not_cut_to_whole_seconds(embedded, took):
    with pytest.raises(BadObservation, match="not a duration"):
        embedded.observe("m", amount=took)
    with pytest.raises(BadObservation, match="not a duration"):
        embedded.feed([{"model": "m", "amount": took}])
    embedded.feed([{"model": "c", "success": True, "amount": took}])
    assert [model.kind for model in embedded.models()] == ["coin"]


@pytest.mark.parametrize("kind", ["coin", "amount", None])
@pytest.mark.parametrize("said", [{"amount": 1, "metric": "cpu"}, {"variant": "b"}])
def test_a_stray_field_of_an_experiment_is_named(embedded, kind, said):
    if kind:
        embedded.define("m", kind=kind)
    with pytest.raises(BadObservation, match='"variant" and "metric" are for') as refusal:
        embedded.feed([{"model": "m"} | said])
    assert refusal.value.reason == "invalid"  # as in the release


def test_a_wide_histogram_in_redis_takes_more_parts_than_its_head_counts(redis_server, namespace):
    with streamer.connect(store=redis_server.url, namespace=namespace) as beliefs:
        beliefs.feed(model="m", key="k", amount=[1])
        with redis.Redis.from_url(redis_server.url) as server:
            [name] = server.keys(f"*{namespace}*histograms")
            part, parts = server.hget(name, "k")[8:], 2**16 - 3
            head = b"\xdc" + (parts + 1).to_bytes(2) + b"\xce" + (5_000_000).to_bytes(4)
            server.hset(name, "k", head + part * parts)
        for _ in range(3):
            beliefs.feed(model="m", key="k", amount=[1])
        assert beliefs.belief("m", "k").sum == parts + 3


@pytest.mark.parametrize("field", ["amount", "occurrences", "histogram", "variant", "metric"])
def test_newer_fields_are_ignored_beside_an_outcome(embedded, tmp_path, field):
    strays = ["12.5", '"12 EUR"', '{"value": 3}', "[1]", "true", "1e999", "1e30"]
    lines = [f'{{"model": "c", "success": true, "{field}": {stray}}}' for stray in strays]
    lines += [f'{{"{field}": {stray}, "model": "d", "category": "a"}}' for stray in strays]
    (tmp_path / "lines").write_text("\n".join(lines))
    embedded.feed(tmp_path / "lines")
    embedded.feed(map(json.loads, lines))
    assert [(m.kind, m.observations) for m in embedded.models()] == [("coin", 14), ("category", 14)]


@pytest.mark.parametrize(
    "wrong",
    [
        {"buckets": {}},
        {"buckets": {"15": 2, "25": 0}},
        {"buckets": {"15.5": 2}},
        {"buckets": {"15": 1, "990": 1}},
        {"buckets": {"x": 2}},
        {"sum": "1e999999999"},
        {"sum": "NaN"},
        {"sum": "400"},
        {"squares": "1"},
        {"squares": "9999"},
        {"grain": "10"},
        {"grain": "0"},
        {"min": 1e300},
        {"digits": 3},
        {"resolution": 0.5},
    ],
)
def test_a_histogram_that_no_amounts_could_make(embedded, wrong):
    sound = {"resolution": 1e-6, "digits": 2, "buckets": {"15": 1, "25": 1}, "grain": "1"}
    sound |= {"sum": "40", "squares": "850", "min": 15, "max": 25}
    embedded.feed([{"model": "m", "histogram": sound}])
    with pytest.raises(BadObservation, match=r"histogram|limit"):
        embedded.feed([{"model": "m", "histogram": sound | wrong}])


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ('k,x\na,1.5\na," 1,234.5 "\na,NA\na,−2\na,1e3\na,+.5\n', {}, 2234.5),
        ("k;x\na;1,5\na;1.234,5\na;\n", {}, 1236),
        ("k;x\na;1.234\n", {"decimal": ","}, 1234),
        ("k;x\na;1.234\n", {}, "may be 1.234 or 1234"),
        ('k,x\na,"1,234"\n', {}, "may be 1234 or 1.234"),
        ("k,x\na,$5\n", {}, "is not a number"),
        ("k,x\na,true\n", {}, "is not a number"),
        ("k,x\na,2e15\n", {}, "past the limit"),
        ("k,x\na,-1\na,2\n", {"missing": "-1"}, 2),
        ("k,x\na,12.5\nb,30\nTotal,42.5\n", {}, "looks like the sum"),
    ],
)
def test_amounts_as_tables_spell_them(embedded, tmp_path, table, options, expected):
    (path := tmp_path / "t.csv").write_text(table)
    if isinstance(expected, str):
        with pytest.raises(BadObservation, match=expected):
            embedded.feed(path, "m", key="k", amount="x", **options)
    else:
        embedded.feed(path, "m", key="k", amount="x", **options)
        assert histograms(embedded)["a", None][0] == expected * 10**6


def test_definitions(beliefs):
    for wrong in ({"resolution": 0.05}, {"digits": 5}, {"prior": 2}, {"categories": ["a"]}):
        with pytest.raises(BadRequest):
            beliefs.define("m", kind="amount", **wrong)
    with pytest.raises(BadRequest, match="are for amounts"):
        beliefs.define("m", kind="coin", digits=3)
    beliefs.define("m", resolution=0.01)
    info = beliefs.define("m", digits=3)
    assert (info.kind, info.resolution, info.digits) == ("amount", 0.01, 3)
    beliefs.observe("m", amount=Decimal("1.5"))
    with pytest.raises(Conflict, match="cannot change"):
        beliefs.define("m", digits=2)
