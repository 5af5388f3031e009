"""JSON answers, and the one shape that every error has."""

import logging
from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from streamer import errors
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_STATUSES = {
    errors.BadObservation.code: 422,
    errors.BadRequest.code: 422,
    errors.UnknownModel.code: 404,
    errors.UnknownRule.code: 404,
    errors.Conflict.code: 409,
    errors.Unavailable.code: 503,
    errors.DataLoss.code: 503,
    errors.NotCounted.code: 504,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "timeout": 408,
    "too_large": 413,
    "unsupported_media_type": 415,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Refused(StreamerError):
    """An error that only HTTP has."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Error(msgspec.Struct, frozen=True):
    """`code` is stable; `message` is for people."""

    code: str
    message: str


class Failure(msgspec.Struct, frozen=True):
    error: Error


def json_response(
    answer: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(answer), status, headers, "application/json")


def error_response(error: Exception) -> Response:
    if not isinstance(error, StreamerError):
        log.error("a request failed", exc_info=error)
        error = Refused("internal", "the request failed; see the server's log")
    status = _STATUSES.get(error.code, 500)
    return json_response(Failure(Error(error.code, str(error))), status, _HEADERS.get(status))
