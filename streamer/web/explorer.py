"""/docs: Swagger UI over the OpenAPI document, with no file from another host."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>streamer API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
# Only the browser knows the path prefix that a proxy adds, so it names the server.
# Without validatorUrl: null, the page would send our address to an online validator.
_START = """fetch("openapi.json").then(async (response) => {
  const servers = [{ url: new URL(".", location).href.slice(0, -1) }];
  const spec = { ...(await response.json()), servers };
  SwaggerUIBundle({ spec, dom_id: "#api", validatorUrl: null });
});
"""


def explorer_routes(document: object) -> list[Route]:
    return [
        _text("/docs", _PAGE, "text/html"),
        _text("/docs/start.js", _START, "text/javascript"),
        _text("/openapi.json", msgspec.json.encode(document), "application/json"),
        _asset("swagger-ui.css"),
        _asset("swagger-ui-bundle.js"),
    ]


def _text(path: str, content: str | bytes, media_type: str) -> Route:
    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, endpoint)


def _asset(name: str) -> Route:
    async def endpoint(request: Request) -> Response:
        return FileResponse(_assets() / name)

    return Route(f"/docs/{name}", endpoint)


@cache
def _assets() -> Path:
    """Found without importing the package, whose code is not needed."""
    spec = find_spec("swagger_ui")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).with_name("static")
