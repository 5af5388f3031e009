"""A webhook as a destination. Its address is a secret, so no message holds any part of it."""

import os
import re
import ssl
import threading
import urllib.request
from base64 import b64encode
from concurrent.futures import Future
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

import msgspec

from streamer.errors import BadRequest, Unavailable
from streamer.notifier import slack
from streamer.notifier.courier import SEND_SECONDS, RateLimited
from streamer.store.journal import Notice


def webhook_address() -> str | None:
    """Not a flag, since other users can see a command line."""
    address, file = (os.environ.get(f"STREAMER_WEBHOOK{end}", "").strip() for end in ("", "_FILE"))
    if address and file:
        raise BadRequest("set STREAMER_WEBHOOK or STREAMER_WEBHOOK_FILE, not both")
    if not file:
        return address or None
    try:
        with Path(file).open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(10_000).strip()
    except OSError as error:  # not its name, which may be the address in the wrong variable
        raise BadRequest(f"cannot read STREAMER_WEBHOOK_FILE: {error.strerror}") from None


class Webhook:
    name = "webhook"

    def __init__(self, address: str, namespace: str, timeout: float = SEND_SECONDS) -> None:
        self._namespace, self._timeout = namespace, timeout
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamer"}
        try:
            parts = urlsplit(address)
            is_plain = re.fullmatch(r"(?i)https?://[!-~]+", address)
            if not (is_plain and (parts.hostname or "").encode("idna") and parts.port != 0):
                raise ValueError
        except ValueError:
            raise BadRequest(
                "the webhook's address must be one http:// or https:// URL, in UTF-8, with no "
                "quotes around it, and with spaces and letters beyond ASCII percent-encoded"
            ) from None
        login, _, host = parts.netloc.rpartition("@")
        if login:
            pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        self._address = parts._replace(netloc=host).geturl()
        # Without the usual handlers it follows no redirect. And unlike urllib3, it logs no URL.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())

    def send(self, notice: Notice) -> None:
        body = msgspec.json.encode(slack.message(notice, self._namespace))
        headers = self._headers | {"Idempotency-Key": notice.id}
        request = urllib.request.Request(self._address, body, headers)
        # In a thread, because a socket's timeout does not end a reply that trickles in.
        reply: Future[tuple[int, str]] = Future()
        threading.Thread(target=self._post, args=(request, reply), daemon=True).start()
        try:
            status, retry_after = reply.result(self._timeout)
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"cannot reach the webhook: {_cause(error)}") from None
        if 200 <= status < 300:
            return
        problem = f"the webhook answered {status}"
        if 300 <= status < 400:
            raise Unavailable(f"{problem}, and redirects are not followed; set the final address")
        if re.fullmatch(r"[0-9]{1,9}", retry_after):
            raise RateLimited(problem, int(retry_after))
        raise Unavailable(problem)

    def _post(self, request: urllib.request.Request, reply: Future[tuple[int, str]]) -> None:
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                reply.set_result((response.status, response.headers.get("Retry-After", "").strip()))
        except Exception as error:
            reply.set_exception(error)


def _cause(error: object) -> str:
    """Not the error's own text, which may quote the address or the receiver."""
    error = error.reason if isinstance(error, URLError) else error
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is refused; SSL_CERT_FILE names the certificates to trust"
    if isinstance(error, ssl.SSLError):
        return "TLS failed"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "it gave no HTTP answer"
