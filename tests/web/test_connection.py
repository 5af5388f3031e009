import json
from contextlib import suppress
from http.client import HTTPResponse

import pytest

from tests.support.serving import connection

H2C = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}


def answer_on(raw):
    response = HTTPResponse(raw)
    response.begin()
    return response.status, json.loads(response.read())


def test_an_offer_to_upgrade_loses_no_body(api):
    flip = b'{"model": "m", "key": "k", "success": true}'
    for body in flip, iter([flip[:9], flip[9:]]), flip.ljust(300_000):
        assert api.post("/v1/observations", content=body, headers=H2C).json() == {"observations": 1}
    assert api.post("/v1/models/m/belief", json={"key": "k"}, headers=H2C).json()["alpha"] == 4
    head = "POST /v1/observations HTTP/1.1\r\nConnection: upgrade, close\r\nUpgrade: h2c\r\n"
    with connection(api, f"{head}Content-Length: {len(flip)}\r\n\r\n{flip.decode()}") as raw:
        assert answer_on(raw) == (200, {"observations": 1})


@pytest.mark.parametrize(
    "sent",
    [
        "GET /v1/models/m/belief?key=a b HTTP/1.1\r\n\r\n",
        "POST /v1/observations HTTP/1.1\r\nContent-Length: many\r\n\r\n",
        "CONNECT localhost:80 HTTP/1.1\r\n\r\n",
        f"GET /?{'a' * 66_000} HTTP/1.1\r\n\r\n",
    ],
    ids=range(4),
)
def test_what_is_not_http_gets_the_usual_shape_of_error(api, sent):
    with connection(api, sent) as raw:
        status, body = answer_on(raw)
    assert (status, body["error"]["code"]) == (400, "malformed")


@pytest.mark.parametrize(
    "start",
    [
        "GET /",
        "GET / HTTP/1.1\r\nName: ",
        "POST /v1/observations HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer-Name: ",
    ],
)
def test_a_header_without_end_is_cut_off(api, start):
    sent = 0
    with connection(api, start) as raw, suppress(ConnectionError):
        while sent < 64 << 20:
            sent += raw.send(b"a" * (1 << 16))
    assert sent < 32 << 20  # the kernel's buffers take some megabytes
