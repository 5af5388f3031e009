"""What only a real browser can show: /docs works offline, and another origin gets nothing."""

import pytest
from playwright.sync_api import expect

from scripts.browser import chromium
from tests.support import needed
from tests.support.serving import serving

# A form with this enctype sends `name=value`, which here spells a valid observation.
OTHER_SITE = """
<form method="post" enctype="text/plain" action="{url}/v1/observations">
<input name='{{"model": "forged", "success": true, "x": "' value='"}}'><button>Go</button>
</form>
"""
FETCH = """async url => {
  const body = '{"model": "forged", "success": true}';
  await fetch(`${url}/v1/observations`, {method: "POST", mode: "no-cors", body}).catch(() => {});
  return fetch(`${url}/v1/models`).then(answer => answer.text(), () => "blocked");
}"""


@pytest.fixture(scope="module")
def browser():
    with needed(), chromium() as launched:
        yield launched


def test_docs_can_be_tried_out_with_no_other_host(browser, api):
    page, asked, said = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: said.append(message.text))
    page.on("pageerror", said.append)
    page.goto(f"{api.base_url}/docs")
    page.locator("#operations-Write-observe .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"observations": 1', timeout=20e3)
    assert all(url.startswith(f"{api.base_url}/") for url in asked)
    assert said == []


def test_a_page_of_another_origin_can_neither_write_nor_read(browser, api, embedded):
    page = browser.new_page(bypass_csp=True)
    with serving(embedded) as other:  # any page on another port will do, without its own policy
        page.goto(f"{other.base_url}/healthz")
        page.set_content(OTHER_SITE.format(url=api.base_url))
        assert page.evaluate(FETCH, str(api.base_url)) == "blocked"
        with page.expect_response("**/v1/observations") as posted:
            page.get_by_role("button").click()
        assert posted.value.status == 403
    assert 'method="POST",route="other",status="403"} 2.0' in api.get("/metrics").text
    assert api.get("/v1/models/forged").status_code == 404
