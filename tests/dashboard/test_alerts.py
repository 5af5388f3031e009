"""Alerts, now and past, and what else an operator looks for: live and in a saved plot."""

import json
import re

import pytest
from kafka import KafkaProducer
from playwright.sync_api import expect

import streamer
from streamer.notifier.announcing import Timing
from streamer.notifier.looking import look
from streamer.notifier.watcher import Watcher
from tests.support import wait_for
from tests.support.browsing import MARKUP, card, enter, names, tile
from tests.support.serving import serving

pytestmark = pytest.mark.xdist_group("dashboard-alerts")  # one browser for the file


@pytest.fixture(scope="module", autouse=True)
def _rules(beliefs):
    beliefs.define("errors", kind="coin", step="1h", keep="1d", idle="7d", max_keys=3)
    beliefs.observe("errors", MARKUP, successes=30, trials=100)
    beliefs.observe("errors", "fine", successes=0, trials=1000)
    beliefs.observe("errors", "unsure", successes=1, trials=10)
    beliefs.flush()
    beliefs.define_rule("failing", model="errors", above=0.05)
    beliefs.define_rule("broken", model="errors", above=0.9)
    beliefs.define_rule("delays", model="late", above=0.4)


def state(page, rule):
    return card(page, "Rules").get_by_role("row").filter(has_text=rule).locator(".badge")


def test_what_fires_now_and_what_was_announced(visit, site, beliefs):
    page = visit(site, viewport={"width": 360, "height": 700})
    expect(tile(page, "Alerts")).to_have_text("1 firing")
    page.get_by_role("link", name="See 3 rules").click()
    expect(page.locator(".verdict")).to_contain_text("1 of 3 rules fires")
    expect(names(card(page, "Firing"))).to_have_text([MARKUP])
    expect(card(page, "Firing")).to_contain_text("30%, surely above 5%")
    expect(names(card(page, "Not clearly healthy"))).to_have_text(["unsure"])
    expect(state(page, "broken")).to_have_class(re.compile("calm"))
    expect(state(page, "delays")).to_have_class(re.compile("unsure"))  # no events since 2013

    announced = card(page, "Announced")
    expect(announced).to_contain_text("Nothing so far")
    at_once = Timing(every=1, gather=0, resolve_after=0, cannot_tell_after=0)
    watcher = Watcher(beliefs.store, look, ["webhook"], at_once)
    wait_for(lambda: watcher.turn() or beliefs.notices().total)
    expect(announced).to_contain_text(f"Firing failing, for 1 key of errors{MARKUP}: the rate is")
    expect(page.get_by_text("Not yet sent to the webhook: 1 notice.")).to_be_visible()
    expect(page.locator("#page :is(img, script)")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    card(page, "Firing").get_by_role("link", name=MARKUP).click()
    expect(tile(page, "MLE")).to_have_text("30.0%")


def shows_the_past_of_delays(page):
    """Only "moved" is above 40%, in the last 10 of the 20 days."""
    past = card(page, "When it fired")
    expect(names(past)).to_have_text(["moved"])
    expect(past.locator("td.number")).to_have_text(["1", "10"])
    for half in "x", "width":
        expect(past.locator(".stretch")).to_have_attribute(half, "50.00%")
    expect(card(page, "Episodes")).to_contain_text(re.compile("60%.*11 Jan 2013"))


def test_a_rules_past_and_an_earlier_time(visit, site):
    page = visit(f"{site}#view=alerts")
    page.get_by_role("link", name="delays").click()
    shows_the_past_of_delays(page)
    enter(page, "As of", "15 Jan 2013")
    expect(names(card(page, "Firing"))).to_have_text(["moved"])
    expect(card(page, "Episodes")).to_contain_text("5d so far")
    page.get_by_role("link", name="Alerts").click()
    expect(state(page, "delays")).to_have_text("1 firing")
    expect(state(page, "failing")).to_have_text("Cannot tell")  # its history starts later
    expect(page.locator(".verdict")).to_contain_text("More keys may be firing")


def test_an_alert_leads_to_its_key_as_the_rule_sees_it(visit, site, beliefs):
    beliefs.define("took", kind="amount", step="1h", dimensions=["route", "zone"])
    for route, zone in ("/a", "eu"), ("/b", "eu"), ("/a", "us"):
        for _ in range(20):
            beliefs.observe("took", {"route": route, "zone": zone}, amount=900)
    beliefs.flush()
    beliefs.define_rule("slow", model="took", above=500, quantile=0.5, only="zone=eu", group_by="")
    beliefs.define("status", kind="category", step="1h")
    beliefs.observe("status", "/", counts={"200": 60, "500": 10, "503": 30})
    beliefs.flush()
    beliefs.define_rule("down", model="status", category=["503", "500"], above=0.1, window="3h")
    beliefs.define("served", kind="coin", step="1h")
    beliefs.observe("served", successes=70, trials=100)
    beliefs.define_rule("unserved", model="served", category="failure", above=0.1)
    try:
        page = visit(f"{site}#view=alerts&rule=slow")
        expect(page.locator(".heading")).to_contain_text("only zone = eu · keys added up")
        card(page, "Firing").get_by_role("link").click()
        expect(page.locator(".heading")).to_contain_text("40 observations")
        expect(page).to_have_url(re.compile("quantile=0.5"))

        page.goto(f"{site}#view=alerts&rule=down")
        card(page, "Firing").get_by_role("link").click()
        expect(tile(page, "MLE")).to_have_text(re.compile(r"^40\.0+%"))
        expect(card(page, "History").locator(".legend")).to_contain_text("Rolling 3h")

        page.goto(f"{site}#view=alerts&rule=unserved")
        card(page, "Firing").get_by_role("link").click()
        expect(tile(page, "MLE")).to_have_text("30.0%")
        expect(card(page, "History")).to_contain_text("Failure rate")
        expect(card(page, "Belief")).to_contain_text('Beta(71, 31) for "success". The curves are')
    finally:
        beliefs.delete_all(["took", "status", "served"])


def test_an_old_answer_is_no_all_clear(visit, site):
    page = visit(f"{site}#view=alerts&rule=broken", failing=["net::ERR_"])
    badge = page.locator(".verdict .badge")
    expect(badge).to_have_text("None firing")
    page.route("**/v1/alerts?*", lambda request: request.abort())
    expect(badge).to_have_text("Cannot tell")
    page.unroute("**/v1/alerts?*")
    expect(badge).to_have_text("None firing")


def test_a_models_saved_plot_has_its_alerts(saved):
    shows_the_past_of_delays(saved("plot", "late", "-o"))
    page = saved("plot", "errors", "-o")
    expect(page.locator(".verdict .badge")).to_contain_text(["None firing", "1 firing"])
    expect(names(card(page, "Firing"))).to_have_text([MARKUP])


def test_memory_and_limits(visit, site, beliefs):
    page = visit(site)
    expect(page.locator("tr:has(.firing) .text")).to_have_text(["errors"])  # it is full
    asked = []
    page.on("request", lambda request: asked.append(request.url.partition("/v1/")[2]))
    page.get_by_role("link", name="errors").click()
    expect(tile(page, "Cap on keys")).to_have_text("3")
    expect(page.get_by_text("new keys are refused")).to_be_visible()
    expect(tile(page, "Idle limit")).to_have_text("7d")
    expect(tile(page, "Memory")).to_have_text(re.compile(r"\d k?B"))
    size, unit = tile(page, "Memory").inner_text().split()
    expected = beliefs.status().memory["errors"] / {"B": 1, "kB": 1000}[unit]
    assert float(size) == pytest.approx(expected, rel=0.05)
    wait_for(lambda: page.title() and "status?memory=false" in asked)


def test_skipped_records_and_alerts_without_a_worker(
    visit, saved, spawn, stack_env, kafka, redis_server, namespace, monkeypatch
):
    topic, producer = f"{namespace}-requests", KafkaProducer(bootstrap_servers=kafka.address)
    for record in [{"route": "/", "bad": False}] * 3 + [{"route": "/"}] * 2:
        producer.send(topic, json.dumps(record).encode()).get(30)
    producer.close()
    worker, source = spawn("worker", env=stack_env), {"topic": topic, "success": "bad"}
    settings = {"kafka": kafka.address, "store": redis_server.url, "namespace": namespace}
    with streamer.connect(**settings) as beliefs, serving(beliefs) as api:
        beliefs.define("routes", source=source | {"key": ["route"]}, step="1h")
        beliefs.define("slip", source=source | {"key": ["<img src=x>"]})
        beliefs.define_rule("high", model="routes", above=0.9)
        wait_for(lambda: beliefs.model("slip").warnings, what="the worker")
        page = visit(api.base_url)
        expect(tile(page, "Skipped")).to_have_text("7")
        expect(tile(page, "Alerts")).to_have_text("None firing")
        page.get_by_role("link", name="See why").click()
        expect(card(page, "routes").locator("td")).to_have_text(['"bad" is missing', "2", "100.0%"])
        expect(card(page, "slip").locator(".warning")).to_contain_text('"<img src=x>" is missing')
        page.get_by_role("link", name="routes").click()
        expect(card(page, "Skipped records")).to_contain_text("2 records skipped · 3 observations")

        page.goto(f"{api.base_url}/#view=alerts")
        expect(page.locator(".verdict .badge")).to_have_text("None firing")
        worker.stop()
        expect(page.get_by_text("Cannot tell for high")).to_be_visible()
        expect(page.locator(".verdict")).to_contain_text("That is no all-clear")
        page.close()

    monkeypatch.setenv("STREAMER_NAMESPACE", namespace)
    page = saved("plot", "routes", "--store", redis_server.url, "-o")
    expect(page.locator(".verdict .badge")).to_have_text("Cannot tell")
    expect(card(page, "Skipped records")).to_contain_text('"bad" is missing')
