import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamer
from tests.support.betas import priors

counts = st.sampled_from([0, 1, 2, 999, 10**5, 10**12])
cells = st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), counts, st.integers(0, 3))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with streamer.connect(store=tmp_path_factory.mktemp("extremes") / "streamer.db") as client:
        yield client


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=80)
@given(
    st.lists(cells, max_size=8),
    priors,
    st.sampled_from([None, "1h", "11s"]),  # the last leaves weights down to 1e-296
    st.sampled_from([1e-300, 0.95, 1 - 1e-16]),
    st.booleans(),
)
def test_no_answer_holds_nan_or_infinity(embedded, table, prior, half_life, level, flag):
    embedded.define("m", kind="category", prior=prior, step="1h", keep="1d")
    for key, category, n, hour in [("a", "x", 1, 0), *table]:
        embedded.observe("m", key, counts={category: n}, time=3600 * hour)
    shared = {"half_life": half_life, "at": 3 * 3600, "category": "x"}
    try:
        answers = [
            embedded.compare(
                "m", list("abc"), lower_is_better=flag, split="1,1,1e-9", level=level, **shared
            ),
            embedded.top("m", by="upper" if flag else "lower", level=level, **shared),
            embedded.choose("m", list("abc"), lower_is_better=flag, **shared),
            embedded.fit_prior("m", **shared | {"category": "x" if flag else None}),
        ]
    finally:
        embedded.delete("m")
    json.dumps(msgspec.to_builtins(answers), allow_nan=False)
    assert sum(key.p_best for key in answers[0].keys) == pytest.approx(1)
