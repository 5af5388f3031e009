import numpy as np
import pytest

import streamer
from streamer.core.dates import parse_time
from streamer.queries.alerts import drift, reading

STEPS = 64
WELL, BAD = (5, 1_000), (300, 1_000)


def levels(rng):
    """Ordinary minutes, two bad spells, and a gap."""
    level = np.ones(STEPS)
    for start, length in zip(rng.integers(20, STEPS, 2), (3, 16), strict=True):
        level[start : start + length] = 6
    gap = rng.integers(20, STEPS)
    level[gap : gap + 7] = 0
    return level


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("coin", {"above": 0.1, "window": "3m"}),
        ("coin", {"below": 0.1, "window": "2m", "for": "2m"}),
        ("coin", {"silent": "2m", "window": "20m"}),
        ("coin", {"drift": "up", "window": "30m"}),
        ("amount", {"above": 200, "window": "3m", "for": "1m"}),
        ("amount", {"above": 200, "quantile": 0.5, "window": "2m"}),
    ],
    ids=str,
)
def test_it_agrees_with_alerts_at_every_step(embedded, minutes, clock, monkeypatch, kind, rule):
    rng = np.random.default_rng(1)
    draw = {
        "coin": lambda level: (rng.binomial(100, 0.04 * level), 100),
        "amount": lambda level: rng.exponential(100 * level, 8).round(),
    }[kind]
    embedded.define("m", kind=kind, step="1m", keep=(STEPS - 5) * 60, alerts={"r": rule})
    minutes(embedded, "m", **{k: [draw(x) if x else None for x in levels(rng)] for k in "abcd"})
    with monkeypatch.context() as patch:
        for module in (reading, drift):
            patch.setattr(module, "BLOCK", 3 * STEPS)
        replay = embedded.backtest("r", limit=1_000)

    replayed = {
        (episode.key, parse_time(episode.start) + 60 * i)
        for episode in replay.episodes
        for i in range(episode.steps)
    }
    times = range(int(parse_time(replay.span.start)), clock.now, 60)
    answers = {at: embedded.alerts(at=at) for at in times}
    assert not any(answer.stale for answer in answers.values())
    assert replayed == {(a.key, at) for at, answer in answers.items() for a in answer.firing}
    assert replay.keys > 1 and replay.span.steps == len(times) == STEPS - 5


@pytest.fixture
def history(embedded, minutes):
    embedded.define("m", kind="coin", step="1m", alerts={"r": {"above": 0.02}})
    a = [WELL] * 2 + [BAD] + [WELL] * 3 + [BAD, (900, 1_000), BAD] + [WELL] * 3
    minutes(embedded, "m", a=a, b=[WELL] * 10 + [BAD] * 2)
    return embedded


def test_the_summary(history):
    found = history.backtest("r")
    episodes = [(e.key, e.duration, e.ongoing, e.value) for e in found.episodes]
    assert episodes == [("a", "1m", False, 0.3), ("a", "3m", False, 0.9), ("b", "2m", True, 0.3)]
    assert (found.total, found.keys, found.firing_steps, found.brief) == (3, 2, 6, 1)
    assert (found.median, found.longest, found.per_day) == ("2m", "3m", 3 * 24 * 60 / 12)
    assert found.noisiest == {"a": 2, "b": 1}
    assert history.backtest("r", limit=1).episodes == found.episodes[-1:]


def test_other_settings_change_nothing_that_is_stored(history, clock):
    before = history.rules()
    assert history.backtest("r", settings={"for": "1m"}).total == 1
    assert history.backtest("r", settings={"below": 0.02}).total == 4
    assert history.backtest(settings={"model": "m", "above": 0.5}).total == 1
    assert history.backtest("r", start=clock.now - 300, at=clock.now - 120).total == 1
    with pytest.raises(streamer.BadRequest, match="never above 5"):
        history.backtest("r", settings={"above": 5})
    assert history.rules() == before


def test_an_old_history_is_replayed_to_its_end(history, clock):
    clock.now += 400 * 86_400
    found = history.backtest("r")
    assert (found.total, found.span.steps) == (3, 12) and "last events" in found.warnings[0]


def test_nothing_to_replay(embedded):
    embedded.define("m", kind="coin", step="1m", alerts={"r": {"above": 0.02}})
    with pytest.raises(streamer.Conflict, match="no history to replay"):
        embedded.backtest("r")
    with pytest.raises(streamer.UnknownRule, match="no rule"):
        embedded.backtest("other")
