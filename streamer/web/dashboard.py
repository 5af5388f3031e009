"""The dashboard at /: the files in page/, which fetch all of their data from /v1."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from streamer.web.standalone import PAGE

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"  # the browser then refuses to parse a string as markup
)
# Not the system's table, which on Windows may call JavaScript plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def dashboard_routes() -> list[Route]:
    files = sorted(path for path in PAGE.rglob("*") if path.suffix in (".css", ".js", ".svg"))
    return [
        _file("/", PAGE / "index.html"),
        *(_file(f"/page/{path.relative_to(PAGE).as_posix()}", path) for path in files),
    ]


def _file(url: str, path: Path) -> Route:
    async def endpoint(request: Request) -> Response:
        headers = {"Content-Security-Policy": _POLICY}
        return FileResponse(path, headers=headers, media_type=_TYPES[path.suffix])

    return Route(url, endpoint)
