"""Flaky tests apart from broken ones."""

from itertools import pairwise, product

import numpy as np
import pytest

import streamer
from benchmarks.flaky import states
from streamer import BadRequest, Conflict, Observation
from streamer.inference.flakiness import BREAKS, FLAKES, MENDS, diagnose

NAMES = {".": "passed", "F": "failed", "r": "flaky", "s": "skipped"}


def by_enumeration(steps, has_flaked):
    """Every order of outcomes within the steps, and every path of states, one by one."""
    runs = sum(n for n, _ in steps)
    within = [[o for o in product((0, 1), repeat=n) if sum(o) == f] for n, f in steps]
    orders = np.array([sum(parts, ()) for parts in product(*within)])
    total = flaky = broken = 0
    for a, b, p, path in product(BREAKS, MENDS, FLAKES, product((0, 1), repeat=runs)):
        weight = BREAKS[a] * MENDS[b] * FLAKES[p] * (p > 0 or not has_flaked)
        for before, after in pairwise(path):
            weight *= [[1 - a, a], [b, 1 - b]][before][after]
        fails = np.where(path, 1, p)
        weight *= [b, a][path[0]] / (a + b) * np.where(orders, fails, 1 - fails).prod(1).sum()
        total, flaky, broken = total + weight, flaky + weight * (p > 0), broken + weight * path[-1]
    return flaky / total, broken / total


@pytest.mark.parametrize("has_flaked", [False, True])
@pytest.mark.parametrize("steps", [[(3, 1), (0, 0), (3, 2)], [(2, 0), (2, 0), (1, 1)], [(5, 2)]])
def test_the_probabilities_are_those_of_a_plain_enumeration(steps, has_flaked):
    assert diagnose(steps, has_flaked) == pytest.approx(by_enumeration(steps, has_flaked))


def test_huge_steps_and_long_histories_stay_finite():
    assert diagnose([(10**15, 1), (10**15, 10**15 - 1), (10**15, 10**14)] * 300).flaky > 0.99


def test_simulated_tests_are_seldom_mistaken():
    rng = np.random.default_rng(0)
    assert states(rng, 200, breaks=0.001).get("flaky", 0) <= 0.02
    assert states(rng, 50, flakes=0.05)["flaky"] >= 0.75


def record(beliefs, **tests):
    beliefs.define("t", kind="category", step="1h", keep="30d")
    beliefs.write(
        [
            [
                Observation("t", test, category=NAMES[letter], time=hour * 3600)
                for test, letters in tests.items()
                for hour, letter in enumerate(letters)
            ]
        ]
    )


def test_each_kind_of_history_gets_its_state(beliefs):
    ok = "." * 20
    record(
        beliefs,
        steady=ok + "s",
        on_rerun=f"{ok}r{ok}",
        across_builds=f"{ok}F" * 4 + ok,
        flaky_and_just_failed=f"{ok}F" * 5,
        twice=f"{ok}F" * 2 + ok,
        just_broken=ok * 3 + "F",
        broken=f"{ok}FFFFss",
        never_passed="F",
        flaky_then_broken=f"{ok}r{ok}FFFFFF",
        mended=f"{ok}FFFFFF{ok}",
        once=f"{ok}F{ok}",
    )
    answer = beliefs.flaky("t", at=200 * 3600)
    assert {test.key: test.state for test in answer.keys} == {
        **dict.fromkeys(["on_rerun", "across_builds", "flaky_and_just_failed"], "flaky"),
        "twice": "suspect",
        **dict.fromkeys(["just_broken", "broken", "never_passed", "flaky_then_broken"], "broken"),
        **dict.fromkeys(["mended", "once"], "mended"),
    }
    assert answer.quarantine == ["across_builds", "flaky_and_just_failed", "on_rerun"]
    [broken] = (test for test in answer.keys if test.key == "broken")
    assert (broken.runs, broken.failed, broken.last_failure) == (24, 4, "1970-01-01T23:00:00Z")
    assert "twice" in beliefs.flaky("t", at=200 * 3600, level=0.5).quarantine
    assert "on_rerun" not in beliefs.flaky("t", at=40 * 3600, window="20h").quarantine


def test_a_test_is_not_mended_before_a_later_step_has_only_passes(beliefs):
    record(beliefs, a="." * 20)
    for hour, letters, state in [(20, "..F", "suspect"), (21, "s", "suspect"), (22, ".", "mended")]:
        beliefs.write(
            [[Observation("t", "a", category=NAMES[c], time=hour * 3600) for c in letters]]
        )
        assert [test.state for test in beliefs.flaky("t", at=30 * 3600).keys] == [state]


def test_a_model_of_something_else_is_refused(tmp_path):
    with streamer.connect(store=tmp_path / "db") as beliefs:
        beliefs.define("coin", kind="coin", step="1h")
        beliefs.define("plain", kind="category")
        with pytest.raises(BadRequest, match="--category outcome"):
            beliefs.flaky("coin")
        with pytest.raises(Conflict, match="keeps no history"):
            beliefs.flaky("plain")
        with pytest.raises(BadRequest, match="does not apply"):
            beliefs.flaky("plain", half_life="1d")


def test_a_segment_is_judged_apart(beliefs):
    record(beliefs, **{"linux/a": "....", "mac/a": ".r..", "mac/b": "...."})
    beliefs.define("t", dimensions=["os", "test"])
    mac, linux = (
        beliefs.flaky("t", at=9e4, only=f"os={os}", group_by="test") for os in ("mac", "linux")
    )
    assert (mac.quarantine, mac.total, linux.quarantine, linux.total) == (["a"], 2, [], 1)
    assert mac.segment.only == {"os": ["mac"]}
