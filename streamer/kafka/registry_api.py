"""A schema registry's REST API, as Confluent defined it."""

from typing import TypeVar
from urllib.parse import quote, unquote

import msgspec
import urllib3

from streamer.core.certificates import explained, tls_context
from streamer.errors import BadRequest, Unavailable, quoted
from streamer.formats.framing import SchemaId
from streamer.formats.schema_texts import MAX_REFERENCES, MAX_SCHEMA_BYTES
from streamer.formats.schemas import BadSchema
from streamer.settings import Settings

T = TypeVar("T")

_TIMEOUT = urllib3.Timeout(connect=3, read=10)
_ACCEPT = "application/vnd.schemaregistry.v1+json, application/json"
_NO_SUCH = {40401, 40402, 40403}  # subject, version, schema


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Registered(msgspec.Struct, rename={"language": "schemaType"}):
    schema: str
    language: str | None = None
    references: list[_Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


class RegistryApi:
    """Safe to share between threads. Every method may raise Unavailable."""

    def __init__(self, settings: Settings) -> None:
        try:
            urls = [urllib3.util.parse_url(u.strip()) for u in settings.schema_registry.split(",")]
        except urllib3.exceptions.LocationParseError:
            raise BadRequest("schema_registry is a URL like https://registry:8081") from None
        self._urls = [url._replace(auth=None).url.rstrip("/") for url in urls]
        self.address = f"the schema registry at {','.join(self._urls)}"
        login = unquote(urls[0].auth or "") or None
        if settings.schema_registry_username:
            login = f"{settings.schema_registry_username}:{settings.schema_registry_password}"
        headers = {"Accept": _ACCEPT, **urllib3.make_headers(basic_auth=_as_bytes(login))}
        if settings.schema_registry_token:
            headers["authorization"] = f"Bearer {settings.schema_registry_token}"
        tls = tls_context(
            "the schema registry",
            settings.schema_registry_ca_file,
            settings.schema_registry_cert_file,
            settings.schema_registry_key_file,
        )
        self._pool = urllib3.PoolManager(
            headers=headers, timeout=_TIMEOUT, retries=False, ssl_context=tls
        )

    def texts(self, id_: SchemaId) -> tuple[str, str, list[tuple[str, str]]] | None:
        """The arguments of `schema_texts.registered`, or None if it has no such id."""
        found = self._get(f"/schemas/{'ids' if isinstance(id_, int) else 'guids'}/{id_}")
        if found is None:
            return None
        language = found.language or "AVRO"
        references: dict[str, str] = {}
        if language != "JSON":
            self._add_references(found, references, set())
        return language, found.schema, list(references.items())

    def _add_references(self, schema: _Registered, texts: dict[str, str], seen: set[str]) -> None:
        """Of two versions of one name, the first that is met stands, as in the registry itself."""
        for each in schema.references or ():
            if each.name in seen:
                continue
            seen.add(each.name)
            if len(seen) > MAX_REFERENCES:
                raise BadSchema(f"it refers to more than {MAX_REFERENCES} others, the limit")
            path = f"/subjects/{quote(each.subject, safe='')}/versions/{each.version}"
            if (found := self._get(f"{path}?deleted=true")) is None:
                raise BadSchema(f"version {each.version} of {quoted(each.subject)} is gone")
            self._add_references(found, texts, seen)
            texts[each.name] = found.schema

    def _get(self, path: str) -> _Registered | None:
        """None only on a registry's own word, since records become dead letters by it."""
        status, body = self._request(path)
        if status == 200 and len(body) > MAX_SCHEMA_BYTES:
            raise BadSchema("it has more than 4 MiB, the limit")
        if status == 200 and (found := _decoded(body, _Registered)):
            return found
        if status in (401, 403):
            raise Unavailable(f"{self.address} refused our credentials", f"HTTP {status}")
        if status in (400, 404, 422) and (
            # A wrong URL gives a plain 404, but so does an id of a kind that the registry lacks.
            _says_no_such(body) or _says_no_such(self._request("/schemas/ids/0")[1])
        ):
            return None
        raise Unavailable(f"{self.address} gives no schemas", f"HTTP {status}")

    def _request(self, path: str) -> tuple[int, bytes]:
        """Of the first server that answers."""
        trouble = ""
        for url in self._urls:
            try:
                with self._pool.request("GET", url + path, preload_content=False) as response:
                    if response.status < 500:
                        return response.status, response.read(MAX_SCHEMA_BYTES + 1)
                    trouble = f"HTTP {response.status}"
            except (urllib3.exceptions.HTTPError, OSError) as error:
                trouble = explained(error.__cause__ or error)
        raise Unavailable(f"cannot reach {self.address}", trouble)


def _as_bytes(text: str | None) -> str | None:
    """urllib3 encodes a login as Latin-1, and registries read it as UTF-8."""
    return text and text.encode(errors="surrogateescape").decode("latin-1")


def _says_no_such(body: bytes) -> bool:
    refusal = _decoded(body, _Refusal)
    return refusal is not None and refusal.error_code in _NO_SUCH


def _decoded(body: bytes, into: type[T]) -> T | None:
    try:
        return msgspec.json.decode(body, type=into)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
