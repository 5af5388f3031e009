"""The ASGI application."""

from collections.abc import Iterable, Iterator, Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from streamer.client.beliefs import Beliefs
from streamer.errors import quoted, suggestion
from streamer.queries.registry import QUESTIONS
from streamer.web.access import Access
from streamer.web.api import Api, Operation
from streamer.web.dashboard import dashboard_routes
from streamer.web.explorer import explorer_routes
from streamer.web.gate import Gate
from streamer.web.metrics import Traffic
from streamer.web.openapi import document
from streamer.web.parameters import fields_of
from streamer.web.responses import Refused, error_response


def create_app(beliefs: Beliefs, access: Access) -> Starlette:
    traffic = Traffic()
    operations = list(Api(beliefs, traffic).operations())
    # Pages load without a token, so they hold no data: their scripts fetch it from /v1.
    pages: list[BaseRoute] = [
        *explorer_routes(document(operations, access.has_tokens)),
        *dashboard_routes(),
    ]
    app = Starlette(
        routes=[*_routes(operations, access), *pages],
        middleware=[Middleware(Gate, access, traffic)],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    return app


def _routes(operations: Sequence[Operation], access: Access) -> Iterator[Route]:
    for path in dict.fromkeys(operation.path for operation in operations):
        yield _route(path, (each for each in operations if each.path == path), access)


def _route(path: str, operations: Iterable[Operation], access: Access) -> Route:
    by_method = {operation.method: operation for operation in operations}

    async def endpoint(request: Request) -> Response:
        scope = request.scope
        operation = by_method["GET" if scope["method"] == "HEAD" else scope["method"]]
        access.require(operation.needs, scope["right"])
        fields = fields_of(scope["query_string"], operation.query) | scope["path_params"]
        return await operation.handler(request, fields)

    return Route(path, endpoint, methods=list(by_method))


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"]
    if error.status_code != 405:
        near = suggestion(path.rpartition("/")[2], QUESTIONS) if path.count("/") == 4 else ""
        hint = near or "; /docs lists the routes"
        return error_response(Refused("not_found", f"there is no route {quoted(path)}{hint}"))
    allowed = ", ".join(sorted((error.headers or {}).get("Allow", "GET, HEAD").split(", ")))
    response = error_response(Refused("method_not_allowed", f"{quoted(path)} takes {allowed}"))
    response.headers["Allow"] = allowed
    return response
