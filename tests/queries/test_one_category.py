"""A question about one category answers as it does for a coin with the same counts and prior."""

import pytest

from streamer import BadRequest, Observation

HOUR = 3600


@pytest.mark.parametrize(("width", "yes"), [(3, ""), (3, "failure"), (1_200, "c1")])
def test_a_category_against_the_rest_is_a_coin(beliefs, width, yes):
    others = ["success", *(f"other{n}" for n in range(width - 2))]
    beliefs.define("die", kind="category", step="1h", prior=0.5)
    beliefs.define("coin", kind="coin", step="1h", prior=[0.5, 0.5 * len(others)])
    for key, hits in {"a": [1, 2, 900, 800], "b": [0, 0, 0, 0], "c": [5, 0, 5, 5]}.items():
        for hour, n in enumerate(hits):
            rest = {} if key == "c" else dict.fromkeys(others, 1_200 // len(others))
            trials, when = n + sum(rest.values()), hour * HOUR
            die = Observation("die", key, counts={yes: n, **rest}, time=when)
            beliefs.write([[die, Observation("coin", key, successes=n, trials=trials, time=when)]])

    def both(name, **fields):
        die = beliefs.ask(name, model="die", category=yes, **fields)
        return die, beliefs.ask(name, model="coin", **fields)

    for times in ({}, {"at": 3 * HOUR, "window": "3h"}, {"at": 3 * HOUR, "half_life": "1h"}):
        for name, fields in [
            ("top", {}),
            ("compare", {"keys": ["c", "a", "unseen"]}),
            ("choose", {"seed": 1, "draws": 50}),
        ]:
            die, coin = both(name, **fields, **times)
            assert die.keys == coin.keys
    die, coin = both("drift", key="a", at=3 * HOUR)
    assert die.keys[0].log_bayes_factor == pytest.approx(coin.keys[0].log_bayes_factor)
    assert die.keys[0].change.after.counts == {yes: 1_700}
    die, coin = both("history", key="a", at=3 * HOUR)
    assert [s.predictive[yes] for s in die.steps] == [s.predictive["success"] for s in coin.steps]
    for name in ("top", "drift"):
        with pytest.raises(BadRequest, match="has no outcome"):
            beliefs.ask(name, model="die", category="absent")
