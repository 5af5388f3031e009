"""Who may do what: bearer tokens, and the checks that keep other sites' pages out."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from streamer.errors import BadRequest, quoted
from streamer.web.responses import Refused

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]*)?")
_FOREIGN = "a page from another origin may not use this server"

Headers = Mapping[bytes, bytes]


class Right(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Access:
    """With neither token, whoever can connect may do everything."""

    token: str = field(default="", repr=False)
    read_token: str = field(default="", repr=False)
    hosts: frozenset[str] = frozenset()
    """The names that it answers to, besides localhost and IP addresses."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]*", self.token + self.read_token):
            raise BadRequest("a token is ASCII with no spaces; make one with: openssl rand -hex 32")
        if self.token and self.token == self.read_token:
            raise BadRequest("STREAMER_READ_TOKEN equals STREAMER_TOKEN, so it could write too")
        for host in self.hosts:
            if not re.fullmatch(r"[a-z0-9_.-]+", host):
                raise BadRequest(
                    f"--allow-host takes a name with no scheme, port or *, not {quoted(host)}"
                )

    @property
    def has_tokens(self) -> bool:
        return bool(self.token or self.read_token)

    def right_of(self, headers: Headers) -> Right:
        if not self.has_tokens:
            return Right.WRITE
        scheme, _, shown = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and (shown := shown.strip()):
            for token, right in (self.token, Right.WRITE), (self.read_token, Right.READ):
                if hmac.compare_digest(shown, token.encode()):
                    return right
        return Right.NONE

    def require(self, needed: Right, held: Right) -> None:
        if held >= needed:
            return
        if held is Right.NONE:
            raise Refused("unauthorized", "send a valid token, as: Authorization: Bearer TOKEN")
        unset = "" if self.token else ", which this server was started without"
        raise Refused("forbidden", f"this token may only ask; writing takes STREAMER_TOKEN{unset}")

    def check_host(self, headers: Headers) -> None:
        """A page whose DNS name is rebound to us gives that name as Host. It has no token."""
        if self.has_tokens and not self.hosts:
            return
        host = headers.get(b"host", b"localhost")  # every browser sends one
        if not _is_ours(host, self.hosts):
            raise Refused(
                "forbidden",
                f"this server does not answer to the name {quoted(host.decode('latin-1'))}; "
                "if it should, start it with --allow-host NAME",
            )


def check_origin(headers: Headers, is_page: bool) -> None:
    """Refuse what a browser sends for another origin's page, but for a link to a page of ours."""
    if site := headers.get(b"sec-fetch-site"):
        followed = is_page and headers.get(b"sec-fetch-dest") == b"document"
        if not (followed or site in (b"same-origin", b"none")):
            raise Refused("forbidden", _FOREIGN)
    # Over plain HTTP beyond loopback only Origin is sent. Our own scripts are fetched with it, and
    # a proxy may have changed Host. Pages hold no data, and any site can ask without an Origin.
    elif not is_page and (origin := headers.get(b"origin")):
        host = headers.get(b"host", b"")
        if origin.partition(b"://")[2] != host:
            raise Refused(
                "forbidden",
                f"{_FOREIGN}: Origin is {quoted(origin.decode('latin-1'))}, but Host is "
                f"{quoted(host.decode('latin-1'))}. If a proxy changed Host, have it pass that on; "
                "in nginx: proxy_set_header Host $http_host;",
            )


@lru_cache(64)
def _is_ours(host: bytes, names: frozenset[str]) -> bool:
    if not (match := _HOST.fullmatch(host.decode("latin-1").lower())):
        return False
    name = match[1] or match[2]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost" or name in names
    return True
