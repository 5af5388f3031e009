"""Amounts, segments and event rates, live and saved, against pandas on a month of real flights."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import stats

from producers.flights import data_file
from tests.support.browsing import MARKUP, card, enter, names, row, tile, x_labels, y_labels

pytestmark = pytest.mark.xdist_group("dashboard-amounts")  # one browser for the file

PHONE = {"width": 375, "height": 700}
QUIET = "2013-01-1[0-2]"  # three days without flights


@pytest.fixture(scope="module")
def flights(beliefs):
    columns = ["time_hour", "carrier", "origin", "dest", "arr_delay"]
    table = pd.read_csv(data_file(), usecols=columns, nrows=24_000).dropna()
    table = table[~table.time_hour.str.match(QUIET) & table.carrier.isin(["UA", "AA", "DL"])]
    table["day"] = table.time_hour.str[:10]
    how = {"key": ["carrier", "origin"], "time": "time_hour"}
    shape = {"dimensions": how["key"], "step": "1d", "keep": "99d"}
    beliefs.define("delay", kind="amount", digits=3, **shape)
    beliefs.define("to", kind="category", **shape)
    beliefs.feed(table, model="delay", amount="arr_delay", **how)
    beliefs.feed(table, model="to", category="dest", **how)
    beliefs.flush()
    return table


def number(text):
    return float(text.replace(",", "").replace("−", "-"))


def quantile(amounts, q):
    return np.quantile(amounts, q, method="inverted_cdf")


def shows(locator, value):
    expect(locator).to_have_text(f"{value:,.0f}".replace("-", "−"))


def readout(figure, *keys):
    figure.locator(".axes").wait_for()
    figure.locator(".plot").focus()
    for key in keys:
        figure.page.keyboard.press(key)
    title = figure.locator(".readout strong").inner_text()
    return title, figure.locator(".readout b").all_inner_texts()


@pytest.fixture(params=["live", "saved"])
def view(request, visit, site, saved):
    """Opens a view by its URL, or by the words of `streamer plot`."""

    def open_page(fragment, words):
        if request.param == "live":
            return visit(f"{site}#{fragment}", viewport=PHONE)
        return saved("plot", *words.split(), "-o")

    return open_page


def test_a_keys_distribution_quantiles_and_events(view, flights):
    page = view(
        "model=delay&key=UA&group_by=carrier&only=origin=EWR&only=origin=JFK&per=1h",
        "delay UA --group-by carrier --only origin=EWR --only origin=JFK --per 1h",
    )
    own = flights.query("carrier == 'UA' and origin != 'LGA'")
    delays, last = own.arr_delay, own.day.max()
    shows(tile(page, "Observations"), len(own))
    assert number(tile(page, "Mean").inner_text()) == pytest.approx(delays.mean(), abs=0.05)
    for q in 50, 90, 99:
        shows(tile(page, f"p{q}"), quantile(delays, q / 100))

    distribution = card(page, "Distribution")
    for keys in ["ArrowLeft"] * 14, ["ArrowLeft"] * 5:
        title, [count] = readout(distribution, *keys)
        low, high = map(number, title.split(" to "))
        assert number(count.split()[0]) == delays.between(low, high).sum() > 0

    week = delays[pd.to_datetime(own.day) > pd.Timestamp(last) - pd.Timedelta("7D")]
    _, lines = readout(card(page, "Quantiles over time"), "End")
    assert [number(line.split()[0]) for line in lines] == list(quantile(week, [0.99, 0.9, 0.5]))

    days, events = pd.Timestamp(last).day, card(page, "Events")
    hourly = number(tile(page, "Events per hour").inner_text())
    assert hourly == pytest.approx(len(own) / days / 24, abs=0.05)
    assert readout(events, "Home")[1][0] == str(sum(own.day == "2013-01-01"))
    assert readout(events, *["ArrowRight"] * 19)[1][0] == "0"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_ranking_by_a_quantile(view, flights):
    page = view(
        "model=delay&group_by=origin&only=carrier=AA&quantile=0.9",
        "delay --group-by origin --only carrier=AA --quantile 0.9",
    )
    expect(card(page, "p90 by key").locator("tbody tr")).to_have_count(3)
    for origin, delays in flights.query("carrier == 'AA'").groupby("origin").arr_delay:
        numbers = row(page, origin)
        low, high = map(number, numbers["95% interval"].split(" to "))
        assert low < number(numbers["p90"]) == quantile(delays, 0.9) < high
        assert number(numbers["Observations"]) == len(delays)
    expect(page.locator("main")).to_contain_text("carrier = AA")


def test_a_comparison(view, flights):
    page = view(
        "model=delay&view=compare&pick=UA&pick=DL&group_by=carrier&best=lowest&cap=60",
        "delay UA DL --group-by carrier --lower-is-better --cap 60",
    )
    expect(page.locator(".verdict")).to_contain_text('"DL" wins')
    expect(card(page, "Mean by key")).to_contain_text("No amount counts as more than 60")
    means = flights.arr_delay.clip(-60, 60).groupby(flights.carrier).mean()
    cells = page.locator("tr", has_text="DL").locator("td")
    numbers = {each.get_attribute("data-name"): each.text_content() for each in cells.all()}
    assert number(numbers["Mean"]) == pytest.approx(means["DL"], abs=0.05)
    difference = number(numbers["Difference"].split()[0])
    assert difference == pytest.approx(means["DL"] - means["UA"], abs=0.1)

    curves = card(page, "Distributions")
    expect(curves.locator(".series")).to_have_count(2)
    title, shares = readout(curves, *["ArrowLeft"] * 12)
    for carrier, share in zip(["UA", "DL"], shares, strict=True):
        delays, at = flights.arr_delay[flights.carrier == carrier], number(title.split()[1])
        least, most = (100 * (delays < at + by).mean() for by in (-0.05, 0.05))
        assert least - 0.05 <= number(share[:-1]) <= most + 0.05


def test_event_rates_of_a_category_model(view, flights):
    page = view(
        "model=to&view=events&group_by=origin&only=carrier=DL&window=7d&at=2013-01-14",
        "to --category ATL --group-by origin --only carrier=DL --window 7d --at 2013-01-14",
    )
    week = flights[flights.day.between("2013-01-08", "2013-01-14") & (flights.carrier == "DL")]
    shows(tile(page, "Events"), len(week))
    for origin, n in week.origin.value_counts().items():
        cells = card(page, "Events by key").locator("tr", has_text=origin).locator("td.number")
        per_day, _, _, events = cells.all_text_contents()
        assert (number(per_day), number(events)) == (pytest.approx(n / 7, abs=0.5), n)


def test_a_warning_about_every_keys_rate_stands_once(view, flights):
    page = view("model=delay&view=events&window=2d", "delay --window 2d")
    card(page, "Events by key").locator("tbody").wait_for()
    tile(page, "Events").wait_for()
    expect(page.get_by_text("the intervals assume a steady rate")).to_have_count(1)


def test_a_segment_stays_in_the_url_from_view_to_view(visit, site, flights):
    page, at_jfk = visit(f"{site}#model=to&category=LAX"), flights.query("origin == 'JFK'")
    page.get_by_label("Only origin").select_option("JFK")
    expect(names(page)).to_have_count(3)
    page.get_by_role("button", name="carrier").click()
    page.get_by_role("link", name="UA", exact=True).click()
    shows(tile(page, "Observations"), sum(at_jfk.carrier == "UA"))
    page.reload()
    page.get_by_role("button", name="All together").click()  # "UA" is no longer a key
    page.get_by_role("link", name="default").click()
    expect(page.locator("h1")).to_have_text("All keys together")
    shows(tile(page, "Observations"), len(at_jfk))
    page.get_by_label("Remove origin=JFK").click()
    shows(tile(page, "Observations"), len(flights))
    expect(page.get_by_label("Only carrier")).to_be_focused()
    page.go_back()
    page.go_back()
    shows(tile(page, "Observations"), sum(at_jfk.carrier == "UA"))

    page.close()  # or it would go on asking
    page = visit(f"{site}#model=to&only=origin=jfk", failing=["422"])
    expect(page.get_by_role("alert")).to_contain_text('did you mean "JFK"')
    page.get_by_label("Remove origin=jfk").click()
    expect(names(page)).to_have_count(9)


def test_odd_and_numerous_values_of_a_dimension(visit, site, beliefs):
    beliefs.define("odd", kind="coin", dimensions=["a = b", "n"])
    for n in range(150):
        beliefs.observe("odd", {"a = b": [MARKUP, "", "x,y/z"][n % 3], "n": n}, success=True)
    beliefs.flush()
    page = visit(f"{site}#model=odd&group_by=")
    for place, value in enumerate([MARKUP, "", "x,y/z"], 1):
        page.get_by_label("Only a = b").select_option(f"a = b={value}")
        expect(page.locator("td[data-name=Trials]")).to_have_text(str(50 * place))
    enter(page, "Only n", "149")
    expect(page.locator("td[data-name=Trials]")).to_have_text("1")
    expect(page.locator("#page img")).to_have_count(0)

    page.goto(f"{site}#model=odd&search=y/z")
    expect(page.locator(".pager")).to_contain_text("of 50 keys")


def test_gaps_and_drift(visit, site, beliefs, flights):
    page = visit(f"{site}#model=delay&key=default&group_by=&rolling=1d")
    over_time = card(page, "Quantiles over time")
    expect(over_time.locator(".c0 .line")).to_have_count(2)
    gap = readout(over_time, "Home", *["ArrowRight"] * 9)
    assert gap == ("10 Jan 2013", ["no observations"] * 3)

    beliefs.define("step", kind="amount", step="1d")
    for day in range(1, 11):
        for n in range(40):
            amount = n % 5 + (100 if day < 6 else 130)
            beliefs.observe("step", MARKUP, amount=amount, time=f"2013-01-{day:02}T12:00:00Z")
    beliefs.flush()
    page.goto(f"{site}#model=step")
    expect(page.locator(".drift")).to_have_text("↑ 30")
    names(page).click()
    history = card(page, "History")
    expect(history).to_contain_text("The mean went from 102.00 to 132.00 around 6 Jan 2013")
    enter(page, "Mark drift", "31")
    expect(history).to_contain_text("not marked, because it is smaller than 31.")
    enter(page, "Mark drift", "1,000")  # as the page prints amounts
    expect(history).to_contain_text("smaller than 1,000.")
    page.get_by_label("Statistic").select_option("p95")  # which the history on the page lacks
    expect(history).to_contain_text("The p95 went from 104")


def test_long_tails_and_too_few_amounts(visit, site, beliefs):
    beliefs.define("took", kind="amount", step="1d")
    tail = stats.lognorm(2, scale=100).ppf((np.arange(2_000) + 0.5) / 2_000).round(2)
    for key, amounts in {"tail": tail, "one": [-1.5], "two": [0, 1e9], "same": [7] * 9}.items():
        for amount in amounts:
            beliefs.observe("took", key, amount=float(amount), time="2013-01-01T12:00:00Z")
    beliefs.flush()
    page = visit(f"{site}#model=took&key=tail")
    assert {"1", "100", "10K"} <= set(wait_for_labels(card(page, "Distribution"), x_labels))
    assert {"100", "10K"} <= set(wait_for_labels(card(page, "Quantiles over time"), y_labels))

    for key, mean in ("one", "−1.5"), ("two", "500,000,000"), ("same", re.compile(r"^7(\.0+)?$")):
        page.goto(f"{site}#model=took&key={key}")
        expect(tile(page, "Mean")).to_have_text(mean)
        assert card(page, "Distribution").locator(".band").bounding_box()["height"] > 100
        card(page, "Quantiles over time").locator(".dot").first.wait_for()
    page.goto(f"{site}#model=took&key=nobody")
    expect(card(page, "Distribution")).to_contain_text("No observations")
    page.goto(f"{site}#model=took")
    assert row(page, "one")["95% interval"] == "–"
    page.goto(f"{site}#model=took&view=compare&pick=tail&pick=one&pick=nobody")
    expect(page.locator("tr", has_text="no data").locator(".text")).to_have_text("nobody")


def test_small_amounts_lend_no_decimals_to_large_ones(visit, site, beliefs):
    for key, size in ("a", 1e-5), ("b", 1e-5), ("large", 1e6):
        beliefs.feed(model="sizes", key=[key] * 9, amount=[size * n for n in range(1, 10)])
    page = visit(f"{site}#model=sizes")
    assert (row(page, "large")["Mean"], row(page, "a")["Mean"]) == ("5,000,000", "0.000050")


def wait_for_labels(figure, labels):
    figure.locator(".axes").wait_for()
    return labels(figure)


def test_a_bar_holds_whole_buckets_and_overlaps_no_other(visit, site, beliefs):
    rng, lists = np.random.default_rng(0), []
    for n in range(60):
        amounts = rng.lognormal(rng.uniform(-3, 12), rng.uniform(0.01, 2.5), 10 ** (n % 3 + 1))
        amounts = (amounts - rng.choice([0, 0, amounts.mean()])).round(rng.choice([0, 3]))
        model = f"digits-{n % 4 + 1}"
        beliefs.define(model, kind="amount", digits=n % 4 + 1)
        beliefs.feed(model=model, key=[n] * len(amounts), amount=amounts.tolist())
        buckets = beliefs.belief(model, n, buckets=True).buckets
        lists.append((amounts, [{"low": b.low, "high": b.high, "count": b.count} for b in buckets]))
    drawn = visit(site).evaluate(
        """async (lists) => {
          const { axisFor, barsOf } = await import("./page/charts/bins.js");
          return lists.map((buckets) => barsOf(buckets, axisFor([buckets])));
        }""",
        [buckets for _, buckets in lists],
    )
    for (amounts, _), bars in zip(lists, drawn, strict=True):
        edges = [bar[end] for bar in bars for end in ("from", "to")]
        assert edges == sorted(edges) and all(bar["from"] < bar["to"] for bar in bars)
        held = [sum((amounts >= bar["low"]) & (amounts <= bar["high"])) for bar in bars]
        assert held == [bar["count"] for bar in bars] and sum(held) == len(amounts)
