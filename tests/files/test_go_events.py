"""The output of `go test -json`, as Go wrote it."""

import json

import pytest

from streamer import BadObservation, BadRequest
from tests.support.feeding import counts
from tests.support.reading import REPORTS, column, damaged, survives

COUNT = (REPORTS / "go-count.jsonl").read_text()
TWICE = {
    "shop/cart.TestOk": "passed",
    "shop/cart.TestFlaky": "flaky",
    "shop/cart.TestBroken": "failed",
    "shop/cart.TestLater": "skipped",
    "shop/cart.TestTable": "passed",
    "shop/cart.TestTable/ok": "passed",
    "shop/cart.TestTable/a+b_(c)": "flaky",
}


def outcomes(beliefs, path):
    fed = beliefs.feed(path, "m", key="test", category="outcome", dry_run=True)
    return {key: outcome for key, (outcome,) in fed.would_count["m"].items()}


@pytest.mark.parametrize("name", ["go-count.jsonl", "go-reruns.jsonl"])
def test_a_test_that_fails_and_passes_is_flaky(beliefs, name):
    assert outcomes(beliefs, REPORTS / name) == TWICE


def test_a_package_that_does_not_finish_fails_under_its_own_name(beliefs):
    found = outcomes(beliefs, REPORTS / "go-crashes.jsonl")
    failed = {test.removeprefix("shop/") for test in found if found[test] == "failed"}
    assert failed == {
        *("cart.TestFlaky", "cart.TestBroken", "cart.TestTable/a+b_(c)"),
        *("exits", "exits.TestExits", "hangs", "hangs.TestHangs", "mainfails", "nobuild"),
        *("pan2", "pan2.TestPanics", "panics", "panics.TestPanics"),
    }
    assert outcomes(beliefs, REPORTS / "go-build-as-text.jsonl") == {"shop/nobuild": "failed"}


def test_a_failed_build_may_be_told_in_plain_text_alone(beliefs, file):
    found = outcomes(beliefs, file(f"# shop/x\nx.go:3: no\nFAIL\tshop/x [build failed]\n{COUNT}"))
    assert found == TWICE | {"shop/x": "failed"}


SAME = {
    "bom and crlf": "\ufeff" + COUNT.replace("\n", "\r\n"),
    "messages first": "go: downloading example.com/a v1.0.0\n" * 50 + COUNT,
    "other lines": COUNT.replace("\n", '\n\nwarning: x\n{"a": 1}\n[1]\n') + "exit status 1\n",
    "sorted keys": "".join(
        json.dumps(json.loads(line), sort_keys=True) + "\n" for line in COUNT.splitlines()
    ),
    "package first": '{"Package":"shop/cart","Action":"start"}\n' + COUNT.partition("\n")[2],
    "no start": COUNT.partition("\n")[2],
}


@pytest.mark.parametrize("name", SAME)
def test_the_clean_outputs_result(beliefs, file, pipe, name):
    assert outcomes(beliefs, file(SAME[name])) == TWICE
    assert outcomes(beliefs, pipe(*SAME[name].encode().splitlines(True))) == TWICE


def test_output_that_is_cut_anywhere_is_refused(beliefs, file):
    ends = [at for at, character in enumerate(COUNT[:-1]) if character == "\n"]
    for end in [*ends, *(at + 30 for at in ends)]:
        with pytest.raises(BadObservation, match="cut short"):
            outcomes(beliefs, file(COUNT[:end]))


def test_the_events_are_still_json_for_a_mapping_of_their_own_fields(beliefs, file):
    beliefs.feed(file(COUNT), "m", key="Test", category="Action", where="Action in pass,fail")
    assert counts(beliefs)["TestFlaky"] == {"pass": 1, "fail": 1}
    own = '{"Action":"start","Package":"box","outcome":"lost"}\n'
    assert column(beliefs, file(own), "outcome") == {"lost": 1}
    with pytest.raises(BadRequest, match="is the output of go test -json; say what to count"):
        beliefs.feed(file(COUNT))


def test_damage_gives_counts_or_an_error_of_ours(beliefs, file):
    copies = damaged(COUNT.encode(), 100, [b"\n", b'"', b"e999", b"\\ud800"])
    survives(beliefs, file, copies, key=["suite", "test"], success="seconds > 0", id="run")
