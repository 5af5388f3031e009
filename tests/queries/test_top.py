import pytest
from scipy import stats

from streamer import BadRequest
from tests.support.decisions import column, fill


@pytest.fixture
def shop(beliefs):
    fill(beliefs, Lucky=(1, 1), proven=(950, 1000), poor=(200, 2000), unlucky=(0, 2), top=(40, 41))
    return beliefs


def test_one_of_one_does_not_beat_950_of_1000(shop):
    answer = shop.top("m")
    assert column(answer, "key") == ["proven", "top", "Lucky", "poor", "unlucky"]
    first = answer.keys[0]
    assert (first.rank, first.successes, first.trials) == (1, 950, 1000)
    assert first.predictive == pytest.approx(951 / 1002)
    assert first.interval == pytest.approx(stats.beta.interval(0.95, 951, 51))
    assert answer.prior == {"success": 1, "failure": 1}


@pytest.mark.parametrize(
    ("by", "highest_first"),
    [
        ("upper", ["top", "Lucky", "proven", "unlucky", "poor"]),
        ("predictive", ["top", "proven", "Lucky", "unlucky", "poor"]),
        ("count", ["poor", "proven", "top", "unlucky", "Lucky"]),
        ("key", ["unlucky", "top", "proven", "poor", "Lucky"]),
    ],
)
def test_every_order_both_ways(shop, by, highest_first):
    assert column(shop.top("m", by=by, order="desc"), "key") == highest_first
    assert column(shop.top("m", by=by, order="asc"), "key") == highest_first[::-1]
    assert shop.top("m", by=by).order == ("asc" if by == "key" else "desc")


def test_pages_hold_every_key_once_despite_ties(beliefs):
    fill(beliefs, **{f"k{i:03}": (i % 3, 4) for i in range(100)})
    pages = [beliefs.top("m", limit=7, offset=offset) for offset in range(0, 112, 7)]
    listed = [(key.rank, key.key) for page in pages for key in page.keys]
    expected = sorted(range(100), key=lambda i: -(i % 3))
    assert listed == [(rank, f"k{i:03}") for rank, i in enumerate(expected, 1)]
    assert {page.total for page in pages} == {100}


def test_search_is_for_plain_text_in_any_case(shop):
    found = shop.top("m", search="LUCK", limit=1)
    assert (found.total, column(found, "key")) == (2, ["Lucky"])
    nothing = shop.top("m", search=".*")
    assert (nothing.total, nothing.keys) == (0, [])


def test_a_category_agrees_with_the_belief(beliefs):
    fill(beliefs, a={"200": 90, "404": 7, "500": 3}, b={"200": 70, "500": 30}, c={"200": 5})
    answer = beliefs.top("m", category="500", prior="jeffreys", level=0.9)
    assert column(answer, "key") == ["b", "a", "c"]
    for ranked in answer.keys:
        belief = beliefs.belief("m", ranked.key, prior="jeffreys", level=0.9)
        assert ranked.interval == pytest.approx(belief.interval["500"])
    with pytest.raises(BadRequest, match='did you mean "500"'):
        beliefs.top("m", category="5000")


def test_a_half_life_lets_the_past_fade(beliefs):
    beliefs.define("m", kind="coin", step="1h", keep="1d")
    fill(beliefs, time="2024-01-01T00:00:00Z", old=(101, 101))
    fill(beliefs, time="2024-01-01T05:00:00Z", new=(9, 10))
    answer = beliefs.top("m", half_life="1h", at="2024-01-01T05:00:00Z")
    assert (column(answer, "key"), column(answer, "trials")) == (["new", "old"], [10, 101 / 32])


def test_a_model_with_no_keys(beliefs):
    beliefs.define("m", kind="coin")
    assert beliefs.top("m", offset=10**30).total == 0
