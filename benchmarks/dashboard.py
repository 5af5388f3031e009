"""How soon the dashboard shows a model, a search and a new observation, on the embedded store.

python -m benchmarks.dashboard
"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout

from playwright.sync_api import Page

import streamer
from scripts.browser import chromium
from streamer.client.beliefs import Beliefs
from tests.support import Process
from tests.support.serving import client_of

ROUNDS = 5


def until_shown(page: Page, selector: str, text: str, action: Callable[[], object]) -> float:
    shown = page.locator(selector, has_text=text)
    started = time.perf_counter()
    action()
    while not shown.count():  # Playwright's own waiting backs off to half a second
        time.sleep(0.01)
    return time.perf_counter() - started


def one_round(page: Page, url: str, beliefs: Beliefs, model: str, key: str) -> Iterator[float]:
    def observe() -> None:
        beliefs.observe(model, key, successes=1000, trials=1000)
        beliefs.flush()

    page.goto("about:blank")
    yield until_shown(page, ".pager", "1–25", lambda: page.goto(f"{url}/#model={model}"))
    time.sleep(random.random())  # an event may come at any point between two polls
    yield until_shown(page, "td", key, observe)
    yield until_shown(page, ".pager", "of 1 key", lambda: page.get_by_label("Search").fill(key))
    page.get_by_role("link", name=key).click()
    page.locator(".plot").first.wait_for()
    time.sleep(random.random())
    yield until_shown(page, ".tile", "2,000", observe)


def main() -> None:
    lines = ["| Keys | Open the model | Event to model view | Search | Event to key view |"]
    lines.append("|---|---|---|---|---|")
    with (
        redirect_stdout(sys.stderr),  # the server's log
        tempfile.TemporaryDirectory() as scratch,
        streamer.connect(store=(store := f"{scratch}/streamer.db"), kafka="") as beliefs,
        Process("serve", "--port", 0, "--store", store, env={"STREAMER_KAFKA": ""}) as server,
        client_of(server) as api,
        chromium() as browser,
    ):
        page, url = browser.new_page(), str(api.base_url)
        for keys in 100, 100_000:
            model = f"keys-{keys}"
            beliefs.define(model, kind="coin", step="1h", keep="30d")
            for n in range(keys):
                beliefs.observe(model, f"key-{n}", successes=n % 97, trials=100 + n % 1009)
            beliefs.flush()
            rounds = [list(one_round(page, url, beliefs, model, f"new-{n}")) for n in range(ROUNDS)]
            cells = (
                f"{statistics.median(s):.2f} ({max(s):.2f})" for s in zip(*rounds, strict=True)
            )
            lines.append(f"| {keys:,} | {' | '.join(cells)} |")
    print(*lines, f"\nSeconds: the median of {ROUNDS} rounds, and the slowest.", sep="\n")


if __name__ == "__main__":
    main()
