"""The HTTP API on a real socket, in this process or in one of its own."""

import re
import socket
import threading
from contextlib import contextmanager

import httpx

from streamer.web import server
from streamer.web.access import Access
from streamer.web.app import create_app
from tests.support import Process


@contextmanager
def serving(beliefs, **access):
    """A client of a server that runs in a thread."""
    listener = server.listen("127.0.0.1", 0, beyond_loopback=False)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    running = server.server_of(create_app(beliefs, Access(**access)))
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    try:
        with client_at(url) as client:
            yield client
    finally:
        running.should_exit = running.force_exit = True
        thread.join()


def client_of(process: Process) -> httpx.Client:
    """A client of a `streamer serve --port 0` that has just been started."""
    process.wait_for_log("listening on")
    (port,) = re.findall(r"listening on http://\S+:(\d+)", process.logs)
    return client_at(f"http://127.0.0.1:{port}")


def client_at(url: str) -> httpx.Client:
    return httpx.Client(base_url=url, trust_env=False, timeout=30, verify=False)


@contextmanager
def connection(api, start):
    """A bare socket to the server, on which `start` has been sent."""
    with socket.create_connection((api.base_url.host, api.base_url.port), timeout=20) as raw:
        raw.sendall(start.encode())
        yield raw


def refusal(response):
    """The status and code of an error, which must have the one shape, and its message."""
    body = response.json()
    assert list(body) == ["error"] and list(body["error"]) == ["code", "message"], body
    return response.status_code, body["error"]["code"], body["error"]["message"]
