import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from scipy import stats
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app
from streamer.errors import UnknownModel
from streamer.queries import registry
from streamer.queries.belief import BeliefQuestion
from streamer.queries.question import Answer, Question
from streamer.web.lookups import Lookups
from tests.support import wait_for
from tests.support.serving import refusal, serving

ODD_KEYS = ["007", "1e3", "null", "true", "", "a,b", "a b+c&d=e/f%41", "ключ 🎲"]
NOON = 1704110400


@pytest.fixture(scope="module", autouse=True)
def _counts(embedded):
    embedded.define("coin", kind="coin", step="1h", keep="1000h")
    for i, key in enumerate(ODD_KEYS):
        embedded.observe("coin", key, successes=i + 1, trials=20, time=NOON - 3600)
    embedded.flush()


def test_a_belief_is_the_closed_form_and_what_the_command_prints(api, embedded):
    answer = api.get("/v1/models/coin/belief", params={"key": "1e3", "level": 0.9})
    assert answer.headers["content-type"] == "application/json"
    assert answer.json()["interval"]["success"] == pytest.approx(stats.beta(3, 19).interval(0.9))
    command = ["query", "coin", "1e3", "--level", "0.9", "--json"]
    printed = CliRunner().invoke(app, [*command, "--store", embedded.settings.store])
    assert printed.stdout == answer.text + "\n"


@pytest.mark.parametrize("key", ODD_KEYS)
def test_a_key_stays_text(api, key):
    belief = api.get("/v1/models/coin/belief", params={"key": key}).json()
    assert (belief["key"], belief["counts"]["success"]) == (key, ODD_KEYS.index(key) + 1)


@pytest.mark.parametrize(
    ("name", "query", "fields"),
    [
        ("belief", "key=007&hdi=true&above=0.2", {"key": "007", "hdi": True, "above": 0.2}),
        ("belief", "prior=10&prior=90", {"prior": [10, 90]}),
        ("belief", "prior=10,90", {"prior": [10, 90]}),
        (
            "belief",
            f"key=007&half-life=1h&at={NOON}",
            {"key": "007", "half_life": "1h", "at": NOON},
        ),
        ("busiest", f"half_life=1h&at={NOON}", {"half_life": "1h", "at": NOON}),
        ("compare", "key=1e3&key=007", {"keys": ["1e3", "007"]}),
        ("compare", "keys=1e3&key=a,b&keys=007", {"keys": ["1e3", "a,b", "007"]}),
        ("choose", "key=007&seed=1", {"keys": ["007"], "seed": 1}),
        ("top", "limit=2", {"limit": 2}),
    ],
)
def test_the_query_string_the_body_and_python_agree(api, embedded, name, query, fields):
    expected = msgspec.json.encode(embedded.ask(name, model="coin", **fields))
    assert api.get(f"/v1/models/coin/{name}?{query}").content == expected
    assert api.post(f"/v1/models/coin/{name}", json=fields).content == expected


@pytest.mark.parametrize(
    ("path", "status", "code", "says"),
    [
        ("models/coin/belief?levle=0.9", 422, "bad_request", 'did you mean "level"'),
        ("models/coin/belief?key=a&key=b", 422, "bad_request", '"key" is given 2 times'),
        ("models/coin/belief?half-life=1h&half_life=2h", 422, "bad_request", "2 times"),
        ("models/coin/belief?level=1.5", 422, "bad_request", "level"),
        ("models/coin/belief?level=nan", 422, "bad_request", "level"),
        ("models/coin/belief?key=%ff", 422, "bad_request", "not UTF-8"),
        ("models/coin/belief?model=other", 422, "bad_request", '"model"'),
        ("models/coin/belief?at=2001-01-01", 409, "conflict", "goes back only to"),
        ("models/coin/score?events=x", 422, "bad_request", "POST the question as JSON"),
        ("models/coins/belief", 404, "unknown_model", 'did you mean "coin"'),
        ("models/coin/belif", 404, "not_found", 'did you mean "belief"'),
        ("status?verbose=1", 422, "bad_request", '"verbose"'),
        ("nothing", 404, "not_found", "/docs"),
    ],
)
def test_bad_questions(api, path, status, code, says):
    got = refusal(api.get(f"/v1/{path}"))
    assert got[:2] == (status, code) and says in got[2]


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b"[]", 422, "one JSON object"),
        (b'{"key": "\xff"}', 422, "one JSON object"),
        (b'{"key": "\\ud800"}', 422, "one JSON object"),
        (b'{"level": "0.9"}', 422, "level"),
        (b'{"model": "other"}', 422, "another model"),
        (b'{"key":' + b"[" * 100_000, 422, "nested too deeply"),
        (b'{"key":[' + b"[]," * 2_000_000, 413, "objects and arrays"),
    ],
    ids=range(7),
)
def test_bad_bodies(api, body, status, says):
    got = refusal(api.post("/v1/models/coin/belief", content=body))
    assert got[0] == status and says in got[2]


def test_a_wrong_method_lists_the_right_ones(api):
    answer = api.patch("/v1/models/coin")
    assert refusal(answer)[:2] == (405, "method_not_allowed")
    assert answer.headers["allow"] == "DELETE, GET, HEAD, POST, PUT"


def test_the_life_of_a_model(api):
    defined = api.put("/v1/models/die", json={"categories": [1, 2], "prior": 0.5}).json()
    assert (defined["kind"], defined["categories"]) == ("category", ["1", "2"])
    assert api.get("/v1/models/die").json() == defined
    assert defined in api.get("/v1/models").json()["models"]
    api.post("/v1/observations", json={"model": "die", "category": 2})
    assert refusal(api.put("/v1/models/die", json={"categories": [1]}))[:2] == (409, "conflict")
    assert refusal(api.put("/v1/models/die", json={"model": "x"}))[:2] == (422, "bad_request")
    assert api.delete("/v1/models/die").json() == {"deleted": "die"}
    assert refusal(api.delete("/v1/models/die"))[:2] == (404, "unknown_model")


@pytest.mark.parametrize("path", ["/v1/export", "/v1/models/coin/export"])
def test_an_export_feeds_another_store(api, embedded, tmp_path, path):
    (tmp_path / "saved.jsonl").write_bytes(api.get(path).content)
    with streamer.connect(store=tmp_path / "copy.db") as copy:
        copy.feed(tmp_path / "saved.jsonl")
        assert copy.busiest("coin") == embedded.busiest("coin")
    assert refusal(api.get("/v1/models/none/export"))[:2] == (404, "unknown_model")


class Slow(Question, frozen=True, kw_only=True):
    """A question that HTTP has never heard of."""

    model: str
    words: list[str] = []


class Echo(Answer, frozen=True, kw_only=True):
    words: list[str]


def test_a_new_question_is_served_and_holds_up_no_belief(embedded, monkeypatch, caplog):
    asked, release = [], threading.Event()

    def slow(store, question):
        asked.append(question)
        assert release.wait(30) and question.words, "a secret"
        return Echo(words=question.words)

    known = registry.asker
    monkeypatch.setitem(registry.QUESTIONS, "slow", "")
    new = registry.Asker(Slow, slow, Echo)
    monkeypatch.setattr(registry, "asker", lambda name: new if name == "slow" else known(name))
    with serving(embedded) as api, ThreadPoolExecutor(12) as threads:
        answers = threads.map(api.get, ["/v1/models/coin/slow?words=1"] * 12)
        wait_for(lambda: len(asked) >= 8)
        assert api.get("/v1/models/coin/belief").is_success and api.get("/readyz").is_success
        release.set()
        assert [answer.json() for answer in answers] == [{"words": ["1"]}] * 12
        assert "/v1/models/{model}/slow" in api.get("/openapi.json").json()["paths"]

        status, code, message = refusal(api.get("/v1/models/coin/slow"))
        assert (status, code) == (500, "internal")
        assert "a secret" in caplog.text and "a secret" not in message


def test_beliefs_asked_together_are_those_asked_alone_and_never_stale(store_url, namespace):
    keys = [*ODD_KEYS, *map(str, range(250))]
    with streamer.connect(store=store_url, namespace=namespace) as beliefs:
        beliefs.define("declared", categories=["a", "b", "c"], prior=[0.5, 1, 2])
        beliefs.observe("wide", "1", counts={f"c{i}": i + 1 for i in range(1_001)})
        beliefs.define("coin", kind="coin", labels=["late", "on time"])
        questions = [
            *(BeliefQuestion(model=m, key=k) for m in ("coin", "open", "declared") for k in keys),
            *(BeliefQuestion(model="coin", key=7, level=level) for level in (0.5, 0.95, 0.95)),
            *(BeliefQuestion(model="wide", key=key) for key in ("1", "2")),
        ]
        lookups = Lookups(beliefs.store)

        async def together():
            asked = [BeliefQuestion(model="missing"), *questions]
            return await asyncio.gather(*map(lookups.json_of, asked), return_exceptions=True)

        for _ in range(2):
            for i, key in enumerate(keys[:-5]):
                beliefs.observe("coin", key, successes=i**3, trials=i**4)
                beliefs.observe("open", key, counts={f"c{i % 7}": i, "é": 1})
                beliefs.observe("declared", key, counts={"a": i, "c": i % 2})
            beliefs.flush()
            missing, *answers = asyncio.run(together())
            assert isinstance(missing, UnknownModel)
            for question, answer in zip(questions, answers, strict=True):
                alone = beliefs.belief(question.model, question.key, level=question.level)
                assert json.loads(answer) == json.loads(msgspec.json.encode(alone))


def test_a_belief_asked_after_a_write_shares_no_trip_that_began_before_it(embedded, monkeypatch):
    embedded.define("racing", kind="coin")
    question, has_read, written = (
        BeliefQuestion(model="racing"),
        threading.Event(),
        threading.Event(),
    )
    answers = Lookups._answers

    def held_up(*arguments):
        found = answers(*arguments)
        has_read.set()
        assert written.wait(30)
        return found

    async def race(lookups):
        before = asyncio.create_task(lookups.json_of(question))
        await asyncio.to_thread(has_read.wait, 30)
        embedded.observe("racing", success=True)
        embedded.flush()
        asyncio.get_running_loop().call_soon(written.set)
        after = await lookups.json_of(question)
        return [json.loads(answer)["observations"] for answer in (await before, after)]

    monkeypatch.setattr(Lookups, "_answers", held_up)
    assert asyncio.run(race(Lookups(embedded.store))) == [0, 1]


def test_a_model_can_be_edited_and_put_back(api):
    api.put("/v1/models/edited", json={"categories": ["a", "b"], "step": "1h"})
    changed = api.get("/v1/models/edited").json() | {"prior": 3}
    assert api.put("/v1/models/edited", json=changed).json() == changed
