"""What each view shows, against closed forms and SciPy."""

import re

import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.support.browsing import MARKUP, card, enter, names, row, tile, x_labels, y_labels
from tests.support.serving import client_at

pytestmark = pytest.mark.xdist_group("dashboard-views")  # one browser for the file


def test_a_coin_and_another_prior(visit, site):
    page = visit(f"{site}#model=coin&key=b")
    expected = {"Predictive": "58.3%", "MAP": "59.1%", "MLE": "100.0%"}  # 14/24, 13/22, 4/4
    for name, value in (expected | {"95% interval": "38.5% – 76.8%"}).items():
        expect(tile(page, name)).to_have_text(value)
    expect(page.locator(".mark text")).to_have_text(list(expected))
    expect(card(page, "History")).to_contain_text("streamer define coin --step")

    page.locator(".plot").press("ArrowRight")
    readout = page.locator(".readout")
    rate = float(readout.locator("strong").inner_text().rstrip("%")) / 100
    heights = [float(text) for text in readout.locator("b").all_inner_texts()]
    shapes = (14, 10), (5, 1), (10, 10)
    assert heights == pytest.approx([stats.beta.pdf(rate, *each) for each in shapes], abs=0.02)

    enter(page, "Try another prior", "uniform")
    expect(card(page, "Belief")).to_contain_text(re.compile(r"is 83\.3% .* moves by 25 pts"))


def test_extreme_beliefs_are_readable(visit, site, beliefs):
    page = visit("about:blank")
    for counts in (0, 0), (312_345_678, 10**9), (0, 10**9):
        is_readable(page, site, beliefs, 0.5, *counts)
    is_readable(page, site, beliefs, 1, 10**9, 10**9)
    is_readable(page, site, beliefs, 1000, 10, 100)


def is_readable(page, site, beliefs, prior, successes, trials):
    model = f"extreme-{prior}-{successes}-{trials}"
    beliefs.define(model, kind="coin", prior=prior)
    if trials:
        beliefs.observe(model, successes=successes, trials=trials)
    beliefs.flush()
    page.goto(f"{site}#model={model}&key=default")
    expect(page.locator("nav")).to_contain_text(model)
    expect(page.locator(".mark text")).to_have_count(3 if trials else 1)
    plot, band = page.locator(".plot").bounding_box(), page.locator(".c0 .band").bounding_box()
    assert band["width"] > plot["width"] / 20 and band["height"] > plot["height"] / 3
    labels = x_labels(page)
    assert len(set(labels)) == len(labels) >= 3
    assert not re.search("NaN|Infinity|undefined", page.locator("main").inner_html())


def test_history_and_windows_run_to_the_newest_step(visit, site):
    page = visit(f"{site}#model=late&key=moved")
    history = card(page, "History")
    expect(history).to_contain_text("from 10.1% to 60.0% around 11 Jan 2013")  # 101 and 601 of 1002
    expect(history.locator(".mark")).to_have_text("Change")
    history.locator(".plot").press("End")
    expect(history.locator(".readout")).to_contain_text(re.compile(r"20 Jan 2013.*35\.0%.*60\.0%"))

    enter(page, "Window", "2d")
    expect(tile(page, "Observations")).to_have_text("200")
    enter(page, "Half-life", "1d")
    expect(tile(page, "Observations")).to_have_text("150")
    for time, rate in (
        ("2013-01-05", "10.0%"),
        ("15 Jan 2013", "60.0%"),
        ("5 Jan 2013 UTC", "10.0%"),
        ("15 Jan 2013, 14:05", "60.0%"),
        ("5 Jan 2013, 14:05:09 UTC", "10.0%"),
        ("2013-01-15T14:05", "60.0%"),  # as in the field's placeholder
    ):
        enter(page, "As of", time)
        expect(tile(page, "MLE")).to_have_text(rate)


def test_the_level_after_a_change_is_on_the_chart(visit, site):
    """Both bands end at 35%, and the level is 60%."""
    history = card(visit(f"{site}#model=late&key=moved&rolling=30d"), "History")
    expect(history.locator(".legend")).to_contain_text("Before and after")
    assert max(float(label.rstrip("%")) for label in y_labels(history)) >= 60


def test_another_prior_is_typed_as_the_page_prints_it_and_gives_its_map(visit, site, beliefs):
    beliefs.observe("three", successes=3, trials=3)
    beliefs.define("codes", categories=["500", "200", "404"], prior=[0.5, 5000, 2])
    beliefs.observe("codes", counts={"200": 7})
    beliefs.flush()
    page = visit(f"{site}#model=three&key=default")
    enter(page, "Try another prior", "Beta(2,2)")
    expect(card(page, "Belief")).to_contain_text("The MAP is 80.0%")  # 4/5
    expect(page.locator(".mark text").last).to_have_text("Other MAP")

    page.goto(f"{site}#model=codes&key=default")
    about = card(page, "What comes next").locator("header .about")
    enter(page, "Try another prior", about.inner_text().partition("prior ")[2])
    expect(about).to_contain_text("other prior")
    numbers = row(page, "404")
    assert numbers["Other predictive"] == numbers["Predictive"] == "0.04%"  # 2 of 5,009.5
    assert numbers["Other MAP"] == numbers["Joint MAP"] == "0.02%"


def test_a_dies_map_is_called_joint(visit, site, beliefs):
    beliefs.define("six", categories=list("123456"))
    beliefs.observe("six", counts={"1": 3, "2": 2})
    beliefs.flush()
    page = visit(f"{site}#model=six&key=default&category=1")
    expect(tile(page, "Joint MAP")).to_have_text("60.0%")  # Beta(4, 7) has its peak at 1/3
    expect(page.locator(".mark text")).to_have_text(["Predictive", "Joint MAP", "MLE"])
    expect(card(page, "Belief about")).to_contain_text("its peak can lie elsewhere")


def test_a_time_without_traffic_is_a_gap(visit, site, beliefs):
    beliefs.define("quiet", kind="coin", step="1m", keep="1d")
    for minute in *range(35), *range(51, 90):
        n = 4 if minute < 60 else 20
        beliefs.observe("quiet", successes=n, trials=1000, time=f"2013-06-30T{clock(minute)}:00Z")
    beliefs.observe("quiet", success=False, time="2013-06-30T00:50:00Z")  # alone, it gives 33%
    beliefs.flush()
    page = visit("about:blank")
    for options, main_lines in ("", 1), ("&half_life=2m", 2):
        page.goto(f"{site}#model=quiet&key=default{options}")
        history = card(page, "History")
        expect(history.locator(".series.c2 .line")).to_have_count(2)
        expect(history.locator(".series.c0 .line")).to_have_count(main_lines)
        assert 2 <= float(y_labels(history)[-1].rstrip("%")) <= 4
    history.locator(".plot").press("ArrowRight")
    expect(history.locator(".readout b")).to_have_text(["no observations"] * 2)


def clock(minute):
    return f"{minute // 60:02}:{minute % 60:02}"


def test_a_change_is_told_whatever_the_half_life_and_the_size_to_mark(visit, site):
    page = visit(f"{site}#model=late&key=moved&half_life=6h")
    history, told = card(page, "History"), "went from 10.1% to 60.0% around 11 Jan 2013"
    expect(history).to_contain_text(told)
    page.goto(f"{site}#model=late&key=moved&min_change=0.6")
    expect(history).to_contain_text(re.compile(f"{told}.*not marked.*smaller than 60 pts"))
    expect(history.locator(".mark")).to_have_count(0)
    page.goto(f"{site}#model=late&half_life=6h")
    expect(page.locator("tr:has(.drift) .text")).to_have_text(["moved"])
    page.get_by_role("link", name="steady").click()
    expect(history).to_contain_text("No change found")


def test_one_of_over_a_thousand_categories_that_a_key_has_not_seen(visit, site):
    page = visit(f"{site}#model=vocabulary&view=compare&pick=a&pick=b&category=w0")
    expect(page.locator(".series .band")).to_have_count(2)
    page.get_by_role("link", name="b", exact=True).click()
    expect(tile(page, "Predictive")).to_have_text("0.09%")  # 1 of 1,105


def test_a_model_is_sorted_searched_and_marked(visit, site):
    page = visit(f"{site}#model=late")
    expect(names(page)).to_have_text(["moved", "steady", MARKUP])
    expect(page.locator("tr:has(.drift) .text")).to_have_text(["moved"])
    expect(page.get_by_role("img", name="Drifted up by 50 pts around 11 Jan 2013")).to_be_visible()
    page.get_by_role("button", name="95% interval").click()
    expect(names(page)).to_have_text([MARKUP, "steady", "moved"])
    page.get_by_label("Search").press_sequentially("STEA ")
    expect(names(page)).to_have_text(["steady"])

    page.reload()
    expect(names(page)).to_have_text(["steady"])
    expect(page.get_by_label("Search")).to_have_value("STEA ")


def test_a_hundred_thousand_keys_are_paged_by_the_server(visit, site, beliefs):
    all_n = list(range(100_000))
    keys = [f"key-{n}" for n in all_n]
    beliefs.feed(model="many", key=keys, successes=all_n, trials=[100_000] * len(keys))
    beliefs.flush()
    page = visit(f"{site}#model=many")
    expect(names(page)).to_have_text([f"key-{99_999 - n}" for n in range(25)])
    page.get_by_role("button", name="Last").click()
    expect(page.locator(".pager")).to_contain_text("99,976–100,000 of 100,000 keys")
    expect(names(page).last).to_have_text("key-0")
    page.get_by_label("Search").fill("y-4242")
    expect(page.locator(".pager")).to_contain_text("1–11 of 11 keys")


def test_keys_are_compared_by_keyboard_alone(visit, site, beliefs):
    beliefs.observe("pair", "a", success=True)
    beliefs.observe("pair", "b", success=False)
    beliefs.flush()
    page = visit(site)

    def tab_to(target, key, how="Tab"):
        target.wait_for()
        for _ in range(40):
            page.keyboard.press(how)
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press(key)
        raise AssertionError(f"the keyboard never reached {target}")

    tab_to(page.get_by_role("link", name="pair"), "Enter")
    tab_to(page.get_by_label("Compare a"), "Space")
    tab_to(page.get_by_label("Compare b"), "Space")
    tab_to(page.get_by_role("link", name="Compare 2 keys"), "Enter", "Shift+Tab")
    for each in page, visit(page.url):
        expect(each.locator(".meter")).to_have_text(["83.3%", "16.7%"])  # 5/6
        expect(each.locator("td:nth-child(3)")).to_have_text(["3.3 pts", "37 pts"])  # 1/30, 11/30
        expect(each.locator(".verdict")).to_contain_text(beliefs.compare("pair").verdict)
        expect(each.locator(".series")).to_have_count(2)
    page.go_back()
    expect(page.get_by_label("Compare b")).to_be_checked()


def test_keys_from_different_times_can_be_pooled(visit, site, beliefs):
    beliefs.define("release", kind="coin", step="1d")
    for day, key, successes in (1, "before", 100), (2, "after", 300):
        beliefs.observe("release", key, successes=successes, trials=1000, time=day * 86_400)
    beliefs.flush()
    page = visit(f"{site}#model=release&view=compare&pick=before&pick=after")
    expect(page.locator(".verdict .badge")).to_have_text("Undecided")
    page.get_by_label("Pooled").select_option("yes")
    expect(page.locator(".verdict")).to_contain_text('"after" wins')


def test_markup_stays_text_everywhere(visit, site):
    page = visit(f"{site}#model=late&pick=moved")

    def shows_it(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator("#page :is(img, script)")).to_have_count(0)

    page.get_by_label(f"Compare {MARKUP}").check()
    page.get_by_role("link", name="Compare 2 keys").click()
    shows_it("td", ".legend")
    page.locator(".plot").press("Home")
    shows_it(".readout")
    page.get_by_role("link", name=MARKUP).click()
    shows_it("h1")
    expect(page.locator("nav .text")).to_contain_text("<img ")
    expect(tile(page, "Observations")).to_have_text("2,000")
    assert page.title() == f"{MARKUP} · late · streamer"

    page.goto(f"{site}#model=die")
    shows_it("h2", "td", "select")
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_role("button", name="All categories").click()
    shows_it("td", ".legend", ".note")
    card(page, "History").locator(".plot").hover()
    shows_it(".readout")
    page.get_by_role("button", name=MARKUP).click()
    shows_it("h2")
    expect(page.locator(".tile .text")).to_contain_text("<img ")
    expect(tile(page, "MLE")).to_have_text("70.0%")
    page.get_by_role("button", name="__proto__").click()
    expect(tile(page, "MLE")).to_have_text(re.compile(r"^0\.0+%"))


def test_a_mistake_is_explained_and_can_be_undone(visit, site):
    page = visit(f"{site}#model=lote", failing=["404", "422"])
    expect(page.get_by_role("alert")).to_contain_text('did you mean "late"?')
    page.goto(f"{site}#model=late&key=moved")
    for label, complaint in ("Window", "not a duration"), ("Try another prior", "not a prior"):
        enter(page, label, "soon")
        expect(page.get_by_role("alert").first).to_contain_text(complaint)
        enter(page, label, "")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(tile(page, "Observations")).to_have_text("2,000")


def test_every_view_fits_a_phone_in_light_and_dark(visit, site):
    page = visit(site, viewport={"width": 360, "height": 700}, color_scheme="dark")
    for view, sign in [
        ("", "Models"),
        ("model=late", "keys in red"),
        ("model=late&key=moved", "Before and after"),
        ("model=die&key=plain&category=a", "Belief about"),
        ("model=late&view=compare&pick=moved&pick=steady", "Posteriors"),
    ]:
        page.goto(f"{site}#{view}")
        page.get_by_text(sign).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view

    numbers = row(page, "steady")
    assert numbers["Lift"].startswith("−42.8% (")  # 401/701 − 1
    assert numbers["95% interval"] == "18.3% – 21.8%"
    assert (numbers["Successes"], numbers["Trials"]) == ("400", "2,000")
    for view, name, counts in [
        ("model=late", "moved", {"Successes": "700", "Trials": "2,000"}),
        ("model=die&key=plain", "a", {"Count": "60"}),
    ]:
        page.goto(f"{site}#{view}")
        page.locator(".intervals").first.wait_for()
        assert row(page, name).items() >= counts.items()

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0])

    assert brightness() < 50
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert brightness() > 200


def test_the_page_may_load_nothing_from_elsewhere(site):
    with client_at(site) as api:
        policy = api.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert set(re.findall(r" ([^ ;]+)(?=;|$)", policy)) == {"'none'", "'self'", "'script'"}
    assert "unsafe" not in policy


def test_a_needle_does_not_flatten_the_key_beside_it(visit, site, beliefs):
    beliefs.define("uneven", kind="coin", prior="jeffreys")
    beliefs.observe("uneven", "new", successes=4, trials=10)
    page = visit("about:blank")
    for needle, successes in ("at-zero", 0), ("inside", 3 * 10**8):
        beliefs.observe("uneven", needle, successes=successes, trials=10**9)
        beliefs.flush()
        page.goto(f"{site}#model=uneven&view=compare&pick={needle}&pick=new")
        expect(page.locator(".legend li")).to_have_text([needle, "new"])
        assert 15 < page.locator(".c1 .band").bounding_box()["height"] < 300
