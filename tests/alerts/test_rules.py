import json
import logging
from datetime import timedelta

import msgspec
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app
from streamer.client.keywords import RuleKeywords
from streamer.core.definitions import revise
from streamer.core.rules import ModelRule
from streamer.files.models_file import read_models_file
from tests.support.serving import serving

HISTORY = {"step": "1m", "keep": "1h"}
COIN, AMOUNT = {"kind": "coin", **HISTORY}, {"kind": "amount", **HISTORY}
DIE = {"categories": ["a", "b", "c,d"], "dimensions": ["route", "zone"], **HISTORY}
FILE = """
[models.m]
kind = "coin"
step = "1m"

[alerts.errors]
model = "m"
above = 0.02
window = "5m"
for = "1m"
"""


@pytest.mark.parametrize(
    ("model", "rule", "message"),
    [
        (COIN, {}, "exactly one of above, below, drift, silent"),
        (COIN, {"above": 0.1, "below": 0.2}, "exactly one"),
        (COIN, {"above": 2}, "never above 2; 2% is written 0.02"),
        (COIN, {"above": 1}, "never above 1"),
        (COIN, {"below": 0}, "never below 0"),
        (COIN, {"below": 99}, "always below 99"),
        (COIN, {"above": -1}, "always above -1"),
        (COIN, {"above": float("nan")}, "from 0 to 1"),
        (AMOUNT, {"above": float("inf")}, "lie within"),
        (AMOUNT, {"below": -1e16}, "lie within"),
        ({"kind": "coin"}, {"above": 0.1}, "needs history"),
        (COIN, {"above": 0.1, "window": "30s"}, "shorter than one step"),
        (COIN, {"above": 0.1, "window": "2h"}, "keeps only 1h"),
        (COIN, {"above": 0.1, "window": "soon"}, "not a duration"),
        (COIN, {"above": 0.1, "window": "30m", "for": "30m"}, "keeps only 1h"),
        (COIN, {"above": 0.1, "for": "1s"}, "shorter than one step"),
        (COIN, {"silent": "10s"}, "shorter than one step"),
        (COIN, {"silent": "1h"}, "keeps only 1h"),
        (COIN, {"silent": "5m", "window": "2m"}, "at least 3 steps"),
        (COIN, {"silent": "5m", "for": "2m"}, "for goes with"),
        (COIN, {"drift": "up", "window": "5m"}, "at least 30 steps"),
        (COIN | {"keep": "2d"}, {"drift": "up", "window": "1d"}, "at most 1,000 steps"),
        (COIN | {"keep": "10m"}, {"drift": "up"}, "keeps only 10m"),
        (COIN, {"drift": "sideways"}, "one of"),
        (COIN, {"drift": "up", "min_change": 5}, "never moved by 5"),
        (COIN, {"drift": "up", "probability": 0.9}, "probability goes with"),
        (COIN, {"above": 0.1, "probability": 1}, "at most 0.999999999"),
        (COIN, {"above": 0.1, "probability": 0.01}, "more than 0.5"),
        (COIN, {"above": 0.1, "quantile": 0.5}, "quantile is for amounts"),
        (AMOUNT, {"above": 1, "quantile": 99}, "less than 1"),
        (AMOUNT, {"above": 1, "category": "a"}, "has amounts"),
        (COIN, {"above": 0.1, "category": "sucess"}, 'did you mean "success"'),
        (DIE, {"above": 0.1}, "which category"),
        (DIE, {"drift": "up"}, "which category"),
        (DIE, {"above": 0.1, "category": "a,x"}, 'no outcome "x"'),
        (DIE, {"above": 0.1, "category": []}, "from 1 to 100"),
        (DIE, {"below": 0.1, "category": ["a", "b", "c,d"]}, "always 1"),
        (DIE, {"silent": "5m", "only": "zoen=eu"}, 'did you mean "zone"'),
        (COIN, {"silent": "5m", "group_by": "zone"}, "has no dimensions"),
        (COIN, {"abvoe": 0.1}, 'did you mean "above"'),
    ],
)
def test_a_rule_that_can_never_fire_is_refused(model, rule, message):
    with pytest.raises(streamer.BadRequest, match=message):
        revise("m", None, model | {"alerts": {"r": rule}})


@pytest.mark.parametrize(
    "change",
    [
        {"keep": "2m"},
        {"step": "10m"},
        {"step": None},
        {"categories": ["a", "b"]},
        {"dimensions": ["route", "region"]},
        {"kind": "amount"},
    ],
    ids=str,
)
def test_and_so_is_a_change_of_its_model(change):
    rule = {"above": 0.1, "window": 300, "category": "c,d", "only": {"zone": 1}, "group_by": ""}
    model = revise("m", None, DIE | {"alerts": {"r": rule}})
    with pytest.raises(streamer.BadRequest, match='its rule "r" would stop working'):
        revise("m", model, change)
    assert revise("m", model, change | {"alerts": {"r": None}}).alerts is msgspec.UNSET

    stored = msgspec.to_builtins(model)  # as the models topic checks it
    assert revise(stored.pop("name"), None, stored) == model and model.format == 2


def test_setting_changing_moving_and_deleting(beliefs, caplog):
    caplog.set_level(logging.INFO, "streamer")
    beliefs.define_all({"m": COIN, "other": COIN})
    beliefs.define_rule("r", model="m", above=0.02, for_=timedelta(minutes=2))
    beliefs.define_rule("quiet", model="m", silent="5m")
    assert beliefs.define_rule("r", above=0.05).meaning == "the rate over 1m is above 5%, for 2m"
    assert 'alerts.r from {"above":0.02,"for":"2m"} to {"above":0.05,"for":"2m"}' in caplog.text
    beliefs.define_rule("r", model="other", below=0.5)
    assert [(r.name, r.model, r.for_) for r in beliefs.rules()] == [
        ("quiet", "m", None),
        ("r", "other", None),
    ]
    assert list(beliefs.model("m").alerts) == ["quiet"]
    beliefs.delete_rule("quiet")
    beliefs.delete("other")
    assert beliefs.rules() == [] and beliefs.model("m").alerts is None
    with pytest.raises(streamer.UnknownRule):
        beliefs.delete_rule("r")
    with pytest.raises(streamer.BadRequest, match="no such model"):
        beliefs.define_rule("r", model="other", above=0.1)
    with pytest.raises(streamer.BadRequest, match="both have a rule"):
        beliefs.define_all(dict.fromkeys("ab", COIN | {"alerts": {"r": {"above": 0.1}}}))


def test_the_keywords_are_the_settings():
    assert RuleKeywords.__annotations__.keys() == set(ModelRule.__struct_fields__)


def test_rules_travel_in_an_export(embedded, tmp_path):
    rule = {"drift": "down", "category": "a,b", "group_by": "zone", "for": "2m"}
    embedded.define("m", **DIE, alerts={"r": rule})
    embedded.export(tmp_path / "export.jsonl")
    assert json.loads((tmp_path / "export.jsonl").read_text().splitlines()[0])["version"] == 2
    with streamer.connect(store=tmp_path / "copy.db") as copy:
        copy.feed(tmp_path / "export.jsonl")
        assert copy.rules() == embedded.rules() != []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("above", "abov"), 'rule "errors": no setting "abov"; did you mean "above"'),
        (FILE.replace('model = "m"', ""), 'rule "errors": the option model is missing'),
        (FILE.replace("0.02", '"2%"'), "must be a number"),
        (FILE.replace("alerts.errors", "alerts.a.b"), "a name with a dot needs quotes"),
        (FILE.replace("alerts.errors", "alerts"), r"a table headed \[alerts.NAME\]"),
        (FILE.replace("alerts.errors", "alert.errors"), r"one headed \[alerts.NAME\]"),
    ],
    ids=range(6),
)
def test_slips_in_a_file(tmp_path, text, message):
    (tmp_path / "models.toml").write_text(text)
    with pytest.raises(streamer.BadRequest, match=message):
        read_models_file(tmp_path / "models.toml")


def test_the_command_line(tmp_path, monkeypatch):
    def run(words):
        return CliRunner().invoke(app, words.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.toml").write_text(FILE)
    assert run("alerts").exit_code == 1  # no rules is no all-clear
    run("define --file models.toml")
    assert run("alerts").exit_code == 0
    run("observe m \x1b[2Jnew --success --count 150")
    assert run("alerts").exit_code == 0  # it waits
    run("rule errors --model m --above 0.02")
    fired = run("alerts")
    assert fired.exit_code == 3 and r"\x1b[2Jnew" in fired.stdout
    assert json.loads(run("alerts --json").stdout)["stale"] is False
    assert run("alerts --at 2001-01-01").exit_code == 1
    assert "1 episode on 1 key" in run("alerts errors --backtest").stdout
    replay = json.loads(run("alerts --backtest --file models.toml --window 2m --json").stdout)
    assert (replay["rule"]["for"], replay["rule"]["window"]) == ("1m", "2m")
    assert run("alerts --above 0.5").exit_code == run("rule errors").exit_code == 2
    assert run("rule errors --delete").exit_code == 0
    assert json.loads(run("rules --json").stdout) == {"rules": []}


def test_http(embedded):
    with serving(embedded) as api:
        api.put("/v1/models/m", json=COIN)
        rule = {"model": "m", "above": 0.02, "for": "1m"}
        assert api.put("/v1/rules/r", json=rule).json().items() >= rule.items()
        [listed] = api.get("/v1/rules").json()["rules"]
        del listed["for"]
        assert api.put("/v1/rules/r", json=listed).json().keys() == listed.keys()
        assert api.put("/v1/models/m", json=api.get("/v1/models/m").json()).json()["alerts"]
        assert api.put("/v1/rules/r", json=rule | {"above": 2}).status_code == 422
        embedded.observe("m", "a", successes=9, trials=9)
        embedded.flush()
        assert api.get("/v1/alerts").json()["firing"][0]["key"] == "a"
        assert api.get("/v1/backtest?rule=r").json()["total"] == 1
        changed = {"rule": "r", "settings": {"min_observations": 10}}
        assert api.post("/v1/backtest", json=changed).json()["total"] == 0
        assert [api.delete("/v1/rules/r").status_code for _ in range(2)] == [200, 404]
