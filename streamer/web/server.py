"""The application on a socket, under uvicorn."""

import ipaddress
import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from streamer.client.beliefs import Beliefs
from streamer.errors import BadRequest, Unavailable, printable
from streamer.web.access import Access
from streamer.web.connection import Connection

log = logging.getLogger(__name__)


def listen(host: str, port: int, beyond_loopback: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4 first
        if not (beyond_loopback or ipaddress.ip_address(address[0]).is_loopback):
            raise BadRequest(
                f"on {host}, anyone who can reach this machine could read, write and delete; "
                "set STREAMER_TOKEN, or accept that with --allow-no-token"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise Unavailable(f"cannot listen on {printable(host)}:{port}: {error}") from None


def check_at_start(beliefs: Beliefs) -> None:
    """A server that is away may come back; one that is set up wrongly is refused."""
    try:
        beliefs.check()
    except Unavailable as error:
        if not beliefs.settings.store_is_redis:
            raise
        log.warning("%s; answering 503 until it is back", error)


def announce(listener: socket.socket, access: Access) -> None:
    host, port = listener.getsockname()[:2]
    log.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    if access.has_tokens and not access.token:
        log.info("only STREAMER_READ_TOKEN is set, so every write is refused")


def server_of(app: ASGIApp, access_log: bool = False) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=access_log,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=8,
        )
    )
