"""The shipped rules, played by promtool against made-up series. A step is a minute."""

import json
import subprocess

import yaml

from scripts.programs import find
from tests.support import ROOT, needed

RULES = ROOT / "monitoring/prometheus-rules.yml"
RULE = '{job="streamer", rule="r", model="m"}'
FIRES = {'streamer_alert_firing{job="streamer", rule="r", model="m", key="k"}': "1 1 stale"}
UP = {'up{job="streamer"}': "1x30"}
WELL = {
    **UP,
    'streamer_up{job="streamer"}': "1x30",
    'streamer_workers{job="streamer"}': "1x30",
    'streamer_lag{job="streamer", topic="t", partition="0"}': "5x30",
    'streamer_alerts_stale{job="streamer"}': "0x30",
    f"streamer_rule_stale{RULE}": "0x30",
    f"streamer_rule_firing_keys{RULE}": "0x30",
    'streamer_model_behind_seconds{job="streamer", model="m"}': "1x30",
    'streamer_dead_letters_total{job="streamer", reason="invalid"}': "7x30",
    'streamer_mapping_warnings{job="streamer", model="m"}': "0x30",
    'streamer_notices_waiting{job="streamer", destination="webhook"}': "0x30",
}


def well_but(**changes):
    """A metric's values are replaced, or with None left out."""
    found = {series: changes.get(series.partition("{")[0], v) for series, v in WELL.items()}
    return {series: values for series, values in found.items() if values}


STALE = well_but(streamer_alerts_stale="0 0 1x30", streamer_rule_stale="0 0 1x30")
AWAY = UP | {'streamer_up{job="streamer"}': "0x30", 'streamer_alerts_stale{job="streamer"}': "1x30"}
# What fires after 25 minutes, without "Streamer" in front.
CASES = [
    (WELL, []),
    (WELL | FIRES, []),
    (STALE | FIRES, ["Alert", "CannotTell"]),
    (AWAY | FIRES, ["Alert", "CannotTell", "StoreOrKafkaAway"]),
    ({'up{job="streamer"}': "1 1 0x30"} | FIRES, ["Alert", "NotScraped"]),
    (well_but(streamer_alerts_stale="1x30") | FIRES, ["CannotTell"]),  # another rule is stale
    (well_but(streamer_rule_stale=None) | FIRES, []),  # the rule was deleted
    (well_but(streamer_rule_firing_keys="101x30") | FIRES, ["Alert"]),
    ({}, ["NotScraped"]),
    (well_but(streamer_workers="0x30"), ["NoWorker"]),
    (well_but(streamer_workers="0x30", streamer_lag=None), []),
    (well_but(streamer_model_behind_seconds="0+60x30"), ["ModelBehind"]),
    (well_but(streamer_lag="0+100x30"), ["LagGrowing"]),
    (well_but(streamer_dead_letters_total="0+1x30"), ["DeadLetters"]),
    (well_but(streamer_mapping_warnings="1x30"), ["MappingSlip"]),
    (well_but(streamer_notices_waiting="2x30"), ["NoticesUndelivered"]),
]


def case(series, firing):
    samples = [{"labels": f'{{alertname="Streamer{name}"}}', "value": 1} for name in firing]
    query = 'max by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "interval": "1m",
        "promql_expr_test": [{"expr": query, "eval_time": "25m", "exp_samples": samples}],
    }


def test_each_rule_fires_when_it_should_and_only_then(tmp_path):
    groups = yaml.safe_load(RULES.read_text())["groups"]
    tested = {f"Streamer{name}" for _, firing in CASES for name in firing}
    assert tested == {rule["alert"] for group in groups for rule in group["rules"]}
    tests = {"rule_files": [str(RULES)], "tests": [case(*each) for each in CASES]}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    with needed():
        promtool = find("promtool")
    subprocess.run([promtool, "check", "rules", "--lint-fatal", RULES], check=True)
    subprocess.run([promtool, "test", "rules", tmp_path / "tests.yml"], check=True)
