"""What every request passes: the access checks, the security headers, errors and metrics."""

from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamer.web.access import Access, Right, check_origin
from streamer.web.metrics import Traffic
from streamer.web.responses import error_response

_PRIVATE = ("/v1", "/metrics")
_EVERYWHERE = {
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
}
_FOR_DATA = _EVERYWHERE | {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
}
_FOR_PAGES = _EVERYWHERE | {
    b"cache-control": b"no-cache",
    b"content-security-policy": (
        b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    b"cross-origin-opener-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
}


class Gate:
    """ASGI middleware. A GET outside /v1 and /metrics needs no token, so it must hold no data.

    A header that a route sets is left as it is. The caller's Right is put in scope["right"].
    """

    def __init__(self, app: ASGIApp, access: Access, traffic: Traffic) -> None:
        self._app, self._access, self._traffic = app, access, traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 0
        is_page = scope["method"] in ("GET", "HEAD") and not scope["path"].startswith(_PRIVATE)

        async def send_secured(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                defaults = _FOR_PAGES if is_page else _FOR_DATA
                message["headers"] = list((defaults | dict(message["headers"])).items())
            await send(message)

        try:
            headers = dict(scope["headers"])
            self._access.check_host(headers)
            check_origin(headers, is_page)
            scope["right"] = self._access.right_of(headers)
            self._access.require(Right.NONE if is_page else Right.READ, scope["right"])
            await self._app(scope, receive, send_secured)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if status:
                raise  # too late for an answer; the server breaks the connection off
            await error_response(error)(scope, receive, send_secured)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._traffic.record(route, scope["method"], status, perf_counter() - started)
