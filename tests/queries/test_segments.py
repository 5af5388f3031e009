"""A question about a segment answers as it does for a model that counted only that segment."""

import json
import random
import uuid
from collections import Counter

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import streamer
from producers.flights import data_file
from streamer import BadRequest, Conflict, Observation
from streamer.cli.main import app
from streamer.core.keys import join_key, join_keys, split_key, split_keys
from streamer.core.segments import Segment
from streamer.queries import registry
from streamer.queries.question import AboutCounts
from streamer.store.segmented import SegmentedStore
from streamer.web.parameters import fields_of
from tests.support.decisions import column, fill

HOUR = 3600
DIMENSIONS = ["arm", "path", "shop"]
ARMS, PATHS = ["a", "b/c", "d\\"], ["/x", "y=1,2", "\\/", ""]
SEGMENTS = {
    "few": ({"path": ["/x", "y=1,2"], "shop": ["s/1"]}, ["arm"]),
    "many": ({}, ["path", "arm"]),
    "filtered": ({"arm": ["b/c"]}, None),
    "sum": ({"path": ["\\/"]}, []),
}
TIMES = [{}, {"at": 5 * HOUR, "window": "3h", "half_life": "1h"}]
QUESTIONS = [n for n in registry.QUESTIONS if issubclass(registry.asker(n).question, AboutCounts)]
QUESTIONS.remove("flaky")  # it takes only the outcomes of tests; see test_flaky.py


def group_of(parts, only, group_by):
    named = dict(zip(DIMENSIONS, parts, strict=True))
    if not all(named[name] in values for name, values in only.items()):
        return None
    names = DIMENSIONS if group_by is None else group_by
    return join_key([named[name] for name in names]) if names else "default"


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def twins(request, tmp_path_factory):
    """The models die and cost, and for each of the SEGMENTS a model that was fed only that."""
    url = tmp_path_factory.mktemp("segments") / "db"
    if request.param == "redis":
        url = request.getfixturevalue("redis_server").url
    rng, events = random.Random(0), []
    for _ in range(600):
        parts = rng.choice(ARMS), rng.choice(PATHS), f"s/{rng.randrange(3)}"
        face, at, amount = rng.choice("xxyz"), rng.randrange(6) * HOUR, rng.randrange(-50, 900)
        keys = {f"-{name}": group_of(parts, *segment) for name, segment in SEGMENTS.items()}
        for suffix, key in (keys | {"": join_key(parts)}).items():
            if key is not None:
                events.append(Observation(f"die{suffix}", key, category=face, time=at))
                events.append(Observation(f"cost{suffix}", key, amount=amount, time=at))
    with streamer.connect(store=url, namespace=f"test-{uuid.uuid4().hex}") as client:
        for suffix in ("", *(f"-{name}" for name in SEGMENTS)):
            history = {"step": "1h", "dimensions": None if suffix else DIMENSIONS}
            client.define(f"die{suffix}", kind="category", **history)
            client.define(f"cost{suffix}", kind="amount", **history)
        client.write([events])
        yield client


def outcome(beliefs, name, **fields):
    """The answer without what names its model and segment, or else the kind of error."""

    def plain(value):
        if isinstance(value, dict):
            return {k: plain(v) for k, v in value.items() if k not in ("model", "segment")}
        if isinstance(value, str):
            return value.replace(f'"{fields["model"]}"', "the model")
        return list(map(plain, value)) if isinstance(value, list) else value

    try:
        return plain(msgspec.to_builtins(beliefs.ask(name, **fields)))
    except (BadRequest, Conflict) as error:
        return type(error)


@pytest.mark.parametrize("segment", SEGMENTS)
@pytest.mark.parametrize("name", QUESTIONS)
def test_every_question_answers_as_for_a_model_of_just_the_segment(twins, name, segment):
    only, group_by = SEGMENTS[segment]
    own = registry.asker(name).question.__struct_fields__
    key = twins.busiest(f"die-{segment}").keys[0].key
    wanted = {"key": key, "seed": 1, "given": ["x", "z"]}
    fields = {field: value for field, value in wanted.items() if field in own}
    if name in ("top", "compare", "choose", "history"):
        fields["category"] = "y"
    answered = 0
    for model in ("die", "cost"):
        for times in TIMES:
            asked = fields | times
            if model == "cost":
                asked.pop("category", None)
            found = outcome(twins, name, model=model, only=only, group_by=group_by, **asked)
            assert found == outcome(twins, name, model=f"{model}-{segment}", **asked)
            answered += isinstance(found, dict)
    assert answered or (name, segment) == ("compare", "sum")


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_answer_says_which_segment_it_is_about(twins, name):
    own = registry.asker(name).question.__struct_fields__
    shared = {"only": "shop=s/1", "group_by": "arm", "at": 5 * HOUR}
    shared |= {field: value for field, value in {"key": "a", "given": []}.items() if field in own}
    asked = [{"model": "die"} | ({"category": "x"} if "category" in own else {})]
    for fields in asked + [{"model": "cost"}] * (name in registry.OF_AMOUNTS):
        assert twins.ask(name, **fields, **shared).segment == Segment({"shop": ["s/1"]}, ["arm"])


def cells(table):
    found = table.histograms
    places = list(zip(table.keys, table.steps.tolist(), strict=True))
    assert len(set(places)) == len(places)
    sums = zip(found.sums, found.squares, found.lowest, found.highest, strict=True)
    buckets = zip(map(places.__getitem__, found.owners), found.buckets, found.counts, strict=True)
    return dict(zip(places, sums, strict=True)), set(buckets)


@pytest.mark.parametrize("segment", SEGMENTS)
def test_the_wrapper_reads_as_a_store_of_just_the_segment(twins, segment):
    store = twins.store
    for model in ("die", "cost"):
        entry, twin = store.read(model).entry, store.read(f"{model}-{segment}").entry
        within = SegmentedStore(store, entry, Segment(*SEGMENTS[segment]))
        key = min(store.totals(twin))
        for method, arguments in [
            ("totals", ()),
            ("steps", ()),
            ("outcomes", ()),
            ("outcomes", (["x", "absent"],)),
            ("rows", (2,)),
            ("rows_of", ([key, "absent", key], None, 2)),
            ("histories", ([key], range(1, 5))),
            ("histories", ([key], range(3, 4))),
            ("histories", ([*store.totals(twin), "absent"], range(9))),
        ]:
            found = getattr(within, method)(entry, *arguments)
            assert found == getattr(store, method)(twin, *arguments), method
        ours, theirs = within.read(model, key), store.read(twin.name, key)
        assert ours == msgspec.structs.replace(
            theirs, entry=entry, model=entry.model, outcomes=ours.outcomes
        )
    for keys in (None, [key, "absent"], []):
        for steps in (None, range(1, 4), range(50, 60)):
            found = cells(within.histograms(entry, keys, steps))
            assert found == cells(store.histograms(twin, keys, steps))


def test_one_group_in_a_window_reads_no_whole_table(twins, monkeypatch):
    monkeypatch.setattr(twins.store, "rows", None)
    for group_by, key in [("arm", "a"), ("arm,shop", "a/s/1")]:  # many members, and few
        assert twins.belief("die", key, group_by=group_by, at=5 * HOUR).observations


def test_the_lifetime_sum_of_very_many_keys_reads_no_steps(beliefs, monkeypatch):
    beliefs.define("m", kind="coin", step="1h")
    events = [Observation("m", n, success=n % 2, time=n % 30 * HOUR) for n in range(2_001)]
    beliefs.write([events])
    monkeypatch.setattr(beliefs.store, "steps", None)
    assert beliefs.belief("m", group_by="").observations == 2_001


def test_held_out_events_are_put_in_the_segment_too(twins):
    only, group_by = SEGMENTS["few"]
    seen = [(("a", "/x", "s/1"), "x"), (("a", "y=1,2", "s/1"), "z"), (("a", "", "s/1"), "y")]
    events = [{"key": join_key(parts), "category": face} for parts, face in seen]
    found = twins.score("die", [*events, {"category": "x"}], only=only, group_by=group_by)
    expected = twins.score("die-few", [{"key": "a", "category": face} for face in "xz"])
    assert (found.observations, found.log_loss) == (2, expected.log_loss)
    assert 'of the events, left out the key "default"' in found.warnings[0]
    items = [{"key": event["key"], "given": ["x"]} for event in events]
    found = twins.score("die", items=items, only=only, group_by=group_by)
    assert found.confusion == twins.score("die-few", items=[items[0] | {"key": "a"}] * 2).confusion


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """The export of a model that `feed` made, which each store takes in no time."""
    folder = tmp_path_factory.mktemp("flights")
    with streamer.connect(store=folder / "db") as beliefs:
        beliefs.feed(data_file(), "late", key=["carrier", "origin"], success="arr_delay >= 15")
        beliefs.export(folder / "late.jsonl")
    return folder / "late.jsonl"


def test_the_flights_give_what_pandas_does(beliefs, flights):
    beliefs.feed(flights)

    def late(*key, **segment):
        belief = beliefs.belief("late", *key, **segment)
        return belief.counts["success"], belief.observations

    united = beliefs.top("late", only="carrier=UA", by="key")
    assert [(key.key, key.successes, key.trials) for key in united.keys] == [
        ("UA/EWR", 10_297, 45_501),
        ("UA/JFK", 991, 4_478),
        ("UA/LGA", 1_716, 7_803),
    ]
    assert late("UA", group_by="carrier") == late(only={"carrier": "UA"}) == (13_004, 57_782)
    assert late("JFK", group_by=["origin"]) == late(only="origin=JFK") == (25_849, 109_079)
    assert late("JFK/UA", group_by="origin,carrier") == (991, 4_478)
    assert late(only=["carrier=UA", "origin=JFK", "origin=LGA"]) == (991 + 1_716, 4_478 + 7_803)
    assert late(group_by="") == late(group_by=[]) == (80_100, 327_346)


@given(st.lists(st.text("a/\\=,\n", max_size=4), min_size=1, max_size=4))
def test_splitting_undoes_joining(parts):
    key, columns = join_key(parts), [[part] for part in parts]
    assert split_key(key, len(parts)) == tuple(parts)
    assert split_keys([key], len(parts)) == ([key], columns, [])
    assert list(join_keys(columns)) == [key]


@given(st.text("a/\\\n", max_size=7), st.integers(1, 3))
def test_a_key_is_split_only_into_parts_that_join_to_it(key, size):
    parts = split_key(key, size)
    assert parts is None or (len(parts), join_key(parts)) == (size, key)
    assert split_keys([key], size)[2] == [key] * (parts is None)


@pytest.fixture
def late(beliefs):
    beliefs.define("m", kind="coin", dimensions=["carrier", "origin"])
    fill(beliefs, **{"UA/JFK": (1, 10), "UA/LGA": (2, 20), "AA/JFK": (3, 30)})
    return beliefs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "orign=JFK"}, 'no dimension "orign"; did you mean "origin"'),
        ({"group_by": "carrier,day"}, 'no dimension "day"; the dimensions are "carrier", "origin"'),
        ({"group_by": "origin,origin"}, "names a dimension twice"),
        ({"only": "JFK"}, "is written DIMENSION=VALUE"),
        ({"only": {"origin": []}}, 'gives no value for "origin"'),
        ({"only": "origin=jfk"}, 'has origin = "jfk"; did you mean "JFK"'),
        ({"only": "origin=Newark"}, 'there are "JFK", "LGA"'),
        ({"only": "origin=JFK,LGA"}, "once for each value"),
        ({"only": ["origin=LGA", "carrier=AA"]}, "origin and carrier together"),
    ],
)
def test_a_slip_is_refused_with_a_hint(late, options, message):
    for name in ("belief", "compare"):
        with pytest.raises(BadRequest, match=message):
            late.ask(name, model="m", **options)


@pytest.mark.parametrize(
    ("key", "options", "observations", "message"),
    [
        ("default", {"only": ["origin=JFK", "origin=LGB"]}, 40, 'did you mean "LGA"'),
        ("UA", {"only": "origin=EWR", "group_by": "carrier"}, 0, 'has origin = "EWR"'),
        ("UA", {"only": "origin=JFK"}, 0, 'a key here is carrier/origin, and "UA" is not'),
        ("UA/JFK", {"group_by": "carrier"}, 0, 'a key here is carrier, and "UA/JFK" is not'),
        ("UA/LGA", {"only": "origin=JFK"}, 0, "outside this segment"),
        ("UA", {"group_by": ""}, 0, "leave out the key"),
    ],
)
def test_what_can_still_be_answered_is_warned_of(late, key, options, observations, message):
    belief = late.belief("m", key, **options)
    [warning] = belief.warnings
    assert belief.observations == observations
    assert message in warning


def test_a_key_that_is_only_unseen_needs_no_warning(late):
    assert late.belief("m", "DL", group_by="carrier").warnings == []
    assert late.belief("m", "DL/JFK", only="origin=JFK").warnings == []


def test_keys_of_another_shape_are_reported(late):
    fill(late, **{"UA": (1, 100), "U\\A/JFK": (1, 1_000)})
    grouped = late.top("m", group_by="carrier", by="key")
    assert column(grouped, "trials") == [30, 30]
    assert grouped.warnings == ['left out 2 keys that are not carrier/origin, like "UA"']
    everything = late.belief("m", group_by="")
    assert (everything.observations, everything.warnings) == (1_160, [])


def test_a_value_called_default_is_not_taken_for_the_sum(beliefs):
    beliefs.define("m", kind="coin", dimensions=["plan"])
    fill(beliefs, default=(1, 10), pro=(2, 20), free=(3, 30))
    only = {"plan": ["default", "pro"]}
    assert column(beliefs.compare("m", ["default", "pro"], only=only), "trials") == [10, 20]
    assert beliefs.belief("m", only=only).observations == 30


@pytest.mark.parametrize("command", ["query", "rate"])
def test_a_group_called_default_does_not_hide_the_others(beliefs, store_url, namespace, command):
    beliefs.define("m", kind="coin", dimensions=["plan", "shop"], step="1h")
    fill(beliefs, **{"default/a": (1, 10), "pro/a": (2, 20)})
    beliefs.flush()

    def run(*words):
        settings = ["--store", store_url, "--namespace", namespace, "--json"]
        return json.loads(CliRunner().invoke(app, [command, "m", *words, *settings]).stdout)

    assert [each["key"] for each in run("--group-by", "plan")["keys"]] == ["pro", "default"]
    assert run("default", "--group-by", "plan")["key"] == run("--group-by", "")["key"] == "default"


def test_a_key_typed_without_its_escapes_gets_a_hint(beliefs):
    beliefs.define("m", kind="coin", dimensions=["method", "path", "city"])
    beliefs.observe("m", {"method": "GET", "path": "/a/b", "city": "Paris"}, success=True)
    [warning] = beliefs.belief("m", "/a/b/Paris", group_by="path,city").warnings
    assert r"'\/a\/b/Paris'" in warning


def test_a_model_without_dimensions_can_only_be_added_up(beliefs):
    fill(beliefs, a=(1, 10), b=(2, 20))
    assert beliefs.belief("m", group_by="").observations == 30
    with pytest.raises(Conflict, match="streamer define m --dimensions"):
        beliefs.top("m", group_by="carrier")


def test_names_may_hold_commas_and_equals_signs(beliefs):
    beliefs.define("m", kind="coin", dimensions=["a", "a=b", "c,a"])
    fill(beliefs, **{"b=1/2/3": (1, 10), "4/1/5": (2, 20)})
    assert column(beliefs.top("m", only="a=b=1", group_by="c,a"), "key") == ["5"]
    assert column(beliefs.top("m", only={"a": "b=1"}, group_by=["c,a", "a"]), "key") == ["3/b=1"]


def test_a_sum_over_keys_with_ids_warns_that_someone_may_count_twice(late):
    assert late.top("m", group_by="carrier").warnings == []
    for key in ("UA/JFK", "UA/LGA"):
        late.observe("m", key, success=True, id="ann")
    assert "counts several times" in late.top("m", group_by="carrier").warnings[0]
    assert late.belief("m", "AA", group_by="carrier").warnings == []
    assert late.top("m", only="origin=JFK", group_by="carrier").warnings == []


def test_flags_and_query_strings_repeat(late, store_url, namespace):
    late.flush()
    settings = ["--store", store_url, "--namespace", namespace]

    def trials(*words):
        result = CliRunner().invoke(app, [*settings, "top", "m", "--json", *words])
        return Counter({key["key"]: key["trials"] for key in json.loads(result.stdout)["keys"]})

    assert trials("--only", "origin=JFK", "--only", "carrier=UA") == {"UA/JFK": 10}
    assert trials("--group-by", "") == {"default": 60}
    assert trials("--group-by", "origin", "--group-by", "carrier")["LGA/UA"] == 20
    query = b"only=origin%3DJFK&only=origin=LGA&group-by="
    fields = fields_of(query, registry.asker("belief").question) | {"model": "m"}
    assert registry.ask(late.store, "belief", fields, strict=False).observations == 60
