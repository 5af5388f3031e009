import json
import logging
import re
import threading
import traceback
from contextlib import suppress

import pytest
from typer.testing import CliRunner

from scripts.servers import free_port
from streamer.cli.main import app
from streamer.errors import BadRequest, Unavailable
from streamer.notifier.courier import RateLimited
from streamer.notifier.slack import message
from streamer.notifier.webhook import Webhook, webhook_address
from streamer.store.journal import Notice
from tests.support.receiver import SECRET, Receiver


def firing(*keys, why="why"):
    about = {"rule": "r", "model": "m", "count": len(keys), "firing": len(keys)}
    return Notice(id="i", time="t", status="firing", keys=[*keys], details=[why] * 10, **about)


def failure(address, timeout=10):
    with pytest.raises(Unavailable) as caught:
        Webhook(address, "n", timeout).send(firing("a"))
    told = "".join(traceback.format_exception(caught.value))
    assert SECRET not in told and "127.0.0.1" not in told
    return caught.value


def test_a_message_is_json_with_its_id_and_a_login_becomes_basic_auth(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    Webhook(receiver.url.replace("//", "//me:p%40ss@") + "?a=b", "shop").send(firing("/a"))
    [request], [body] = receiver.requests, receiver.accepted
    assert request.path == f"/services/{SECRET}?a=b"
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert request.headers["Content-Type"] == "application/json"
    assert request.headers["Idempotency-Key"] == body["id"] == "i"
    assert body["text"] == "[shop] Firing: r, for 1 key of m\n`/a: why`\nt, id i"
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    "text",
    ["<!channel>", "<http://a.test|here>", "` @here *b* [a](b) `", "a\n<@U1>\u202e", "&<" * 512],
    ids=["mention", "link", "markup", "lines", "long"],
)
def test_users_text_stays_text_and_fits_slacks_limits(text):
    body = message(firing(*[text] * 1000, why=text), "n")
    assert not re.search("[<>\u202e]", json.dumps(body, ensure_ascii=False))
    _, *lines, more, _ = body["text"].split("\n")
    assert len(lines) == 10 and all(re.fullmatch("`[^`]+`", line) for line in lines)
    assert more == "`and 990 more`" and len(body["text"]) < 40_000
    for block in body["blocks"]:
        for part in block.get("elements") or [block["text"]]:
            assert part["type"] == "plain_text" and 0 < len(part["text"]) <= 3_000


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_is_followed(receiver, status):
    with Receiver() as elsewhere:
        receiver.replies.append((status, {"Location": elsewhere.url}))
        assert "redirects are not followed" in str(failure(receiver.url))
    assert not elsewhere.requests


def test_each_failure_says_why_and_never_where(receiver):
    ended = threading.Event()

    def trickle(handler):
        with suppress(OSError):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
            while not ended.wait(0.02):
                handler.wfile.write(b"x")

    def echo(handler):
        handler.wfile.write(f"{handler.path}\r\n".encode())

    receiver.replies += [(404, {}), (429, {"Retry-After": "7"}), echo, trickle]
    assert str(failure(receiver.url)) == "the webhook answered 404"
    limited = failure(receiver.url)
    assert isinstance(limited, RateLimited) and limited.seconds == 7
    assert "no HTTP answer" in str(failure(receiver.url))
    assert "in time" in str(failure(receiver.url, timeout=0.2))
    ended.set()
    assert "refused" in str(failure(f"http://127.0.0.1:{free_port()}/{SECRET}"))
    failure(receiver.url.replace("http", "https"), timeout=0.5)


@pytest.mark.parametrize(
    "address",
    [
        "",
        "{}",
        "file:///{}",
        '"http://h/{}"',
        "http:///{}",
        "http://h:{}/",
        "http://[{}/",
        "http://h/{} x",
        "http://h/{}\nhttp://h",
        "http://h/é{}",
        "http://a..b/{}",
    ],
)
def test_a_bad_address_is_refused_and_not_shown(address):
    with pytest.raises(BadRequest, match="must be one") as caught:
        Webhook(address.format(SECRET), "n")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_the_address_comes_from_a_variable_or_a_file(monkeypatch, tmp_path):
    assert webhook_address() is None
    (tmp_path / "hook").write_bytes(b"\xef\xbb\xbfhttp://h/a\r\n")
    monkeypatch.setenv("STREAMER_WEBHOOK_FILE", str(tmp_path / "hook"))
    assert webhook_address() == "http://h/a"
    monkeypatch.setenv("STREAMER_WEBHOOK", "http://h/b")
    with pytest.raises(BadRequest, match="not both"):
        webhook_address()


@pytest.mark.parametrize(
    ("arguments", "variable", "status", "said"),
    [
        (["--help"], "STREAMER_WEBHOOK", 0, "STREAMER_WEBHOOK"),
        ([], "STREAMER_WEBHOOK_FILE", 2, "cannot read STREAMER_WEBHOOK_FILE"),
        (["--every", "0"], "STREAMER_WEBHOOK", 2, "--every takes whole seconds"),
        (["--gather", "soon"], "STREAMER_WEBHOOK", 2, "--gather takes whole seconds"),
    ],
)
def test_the_command_never_shows_the_address(receiver, arguments, variable, status, said):
    done = CliRunner().invoke(app, ["notify", *arguments], env={variable: receiver.url})
    assert (done.exit_code, said in done.output, SECRET in done.output) == (status, True, False)
