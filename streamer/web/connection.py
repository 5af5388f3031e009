"""uvicorn's HTTP/1.1, with three gaps closed.

By itself it takes headers of any size, refuses in plain text, and drops the body of a request that
offers an upgrade to HTTP/2, as Java's HttpClient and `curl --http2` do.
"""

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamer.web.responses import Error, Failure

MAX_HEAD = 64 << 10

_MALFORMED = Error(
    "malformed",
    f"this is not valid HTTP, or its URL and headers are over {MAX_HEAD >> 10} KiB; "
    "percent-encode the URL, and POST a long question as JSON",
)


class Connection(HttpToolsProtocol):
    _pending = 0
    """Bytes read since the parser last handed anything on."""

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._pending += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            self._refuse()
        else:
            if self._pending > MAX_HEAD:
                self._refuse()

    def on_headers_complete(self) -> None:
        self._pending = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._pending = 0
        super().on_body(body)

    def _should_upgrade(self) -> bool:
        return True  # so that uvicorn leaves such a request to `_parse`

    def _parse(self, data: bytes) -> bytes:
        """What is left to parse: a request that offered an upgrade, again without the offer."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            kept = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            if len(kept) == len(self.headers):
                raise httptools.HttpParserError("CONNECT") from None
            start = b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)
            self.parser = httptools.HttpRequestParser(self)
            return b"\r\n".join([start, *kept, b"", data[upgrade.args[0] :]])
        return b""

    def _refuse(self) -> None:
        body = msgspec.json.encode(Failure(_MALFORMED))
        self.transport.write(
            b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n"
            b"connection: close\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
        )
        self.transport.close()
