"""What is announced for a story of looks, with one look each 5 seconds."""

import random
from collections import Counter

import msgspec

from streamer.notifier.announcing import MAX_KEYS, State, Timing, advance
from streamer.notifier.looking import EVERYTHING, Look, Seen

START = 1_700_000_000
TIMING = Timing(every=5, gather=10, resolve_after=120, cannot_tell_after=30)


def look(*keys, near=(), doubts=(), behind=0, **others):
    rules = {"r": keys, **others}.items()
    seen = {name: Seen("m", dict.fromkeys(ks, "why"), set(near), behind) for name, ks in rules}
    return Look(seen, dict.fromkeys(doubts, "no worker"))


def play(*looks):
    """Each notice, with the second of its look. The state goes through JSON, as in a restart."""
    state, told = State(), []
    for n, each in enumerate(looks):
        state, notices = advance(state, each, START + 5 * n, TIMING)
        state = msgspec.json.decode(msgspec.json.encode(state), type=State)
        told += [(5 * n, notice) for notice in notices]
    return told


def story(*looks):
    return [(at, notice.status, notice.keys or notice.rules) for at, notice in play(*looks)]


def test_a_key_is_announced_once_and_resolved_once():
    assert story(*[look("a")] * 10, *[look()] * 100) == [
        (10, "firing", ["a"]),
        (50 + 120 + 10, "resolved", ["a"]),
    ]


def test_a_key_that_comes_and_goes_or_stays_near_does_not_flap():
    assert story(*[look("a"), *[look()] * 20] * 10) == [(10, "firing", ["a"])]
    assert story(look("a"), *[look(near="a")] * 100) == [(10, "firing", ["a"])]


def test_a_thousand_keys_that_fail_within_seconds_make_one_message_each_way():
    keys = [f"/route/{n}" for n in range(1000)]
    told = play(look(*keys[:10]), look(*keys[:600]), look(*keys), look(*keys[500:]), *[look()] * 50)
    assert [(n.status, n.count, n.keys, n.firing) for _, n in told] == [
        ("firing", 1000, keys, 1000),
        ("resolved", 1000, keys, 0),
    ]


def test_a_trickle_of_keys_is_held_up_only_so_long():
    told = play(*(look(*map(str, range(n + 1))) for n in range(23)))
    assert [(at, n.count, n.firing) for at, n in told] == [(50, 11, 11), (105, 11, 22)]


def test_a_rules_messages_keep_their_distance():
    told = story(*[look("a")] * 3, *[look("a", "b")] * 20)
    assert told == [(10, "firing", ["a"]), (60, "firing", ["b"])]


def test_a_notice_and_what_is_remembered_are_bounded():
    [(_, notice)] = play(*[look(*(f"{n}{'é' * 50}" for n in range(MAX_KEYS + 5)))] * 3)
    assert notice.count == MAX_KEYS
    assert len(msgspec.json.encode(notice)) < 40_000


def test_nothing_is_resolved_while_its_rule_cannot_tell():
    assert story(*[look("a")] * 4, *[look(doubts="r")] * 96, *[look()] * 50) == [
        (10, "firing", ["a"]),
        (50, "cannot_tell", ["r"]),
        (620, "can_tell", ["r"]),
        (630, "resolved", ["a"]),
    ]


def test_nothing_is_resolved_by_time_that_nobody_has_counted():
    assert story(look("a"), *(look(behind=5 * n) for n in range(100))) == [(10, "firing", ["a"])]
    assert story(look("a"), *[look(behind=float("inf"))] * 100) == [(10, "firing", ["a"])]


def test_a_short_doubt_is_not_announced_and_one_that_flickers_is_announced_once():
    assert story(*[look(doubts="r")] * 5, *[look()] * 50) == []
    assert story(*[*[look(doubts="r")] * 5, look()] * 30) == [(35, "cannot_tell", ["r"])]


def test_a_rule_that_is_always_broken_hides_no_later_outage():
    told = story(*[look(doubts="r")] * 10, *[look(doubts="rst")] * 10)
    assert told == [(30, "cannot_tell", ["r"]), (80, "cannot_tell", ["s", "t"])]


def test_a_deleted_rule_is_resolved_as_that_but_not_if_all_rules_are_gone():
    *_, (_, notice) = play(look(old="a"), *[look()] * 30)
    assert (notice.status, notice.details) == ("resolved", ["the rule was deleted"])
    told = story(look("a"), *[Look({}, {EVERYTHING: "no rules"})] * 100)
    assert told == [(10, "firing", ["a"]), (35, "cannot_tell", [])]


def test_whatever_happens_each_key_that_fired_is_told_of_in_turn():
    chance = random.Random(0)
    for _ in range(30):
        looks = []
        for _ in range(12):
            keys, doubts = chance.sample("abcde", chance.randint(0, 2)), "r" * chance.randint(0, 1)
            looks += [look(*keys, doubts=doubts)] * chance.choice([1, 3, 30])
        turns = Counter()
        for at, notice in play(*looks, *[look()] * 40):
            for key in notice.keys or ["(doubt)"]:
                assert turns[key] % 2 == (notice.status in ("resolved", "can_tell"))
                turns[key] += 1
                for each in looks[at // 5 - 24 : at // 5 + 1] * (notice.status == "resolved"):
                    assert key not in each.rules["r"].keys and not each.doubts
        assert turns.keys() >= {key for each in looks for key in each.rules["r"].keys}
        assert not any(n % 2 for n in turns.values())
