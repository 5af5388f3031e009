"""How both of our Kafka libraries connect and log in."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from weakref import WeakValueDictionary

from kafka.errors import KafkaConnectionError
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamer.core.certificates import tls_context
from streamer.errors import Unavailable, printable
from streamer.kafka.msk import MskSigner
from streamer.kafka.oidc import TokenEndpoint
from streamer.kafka.tokens import Issuer, Tokens
from streamer.settings import Settings

_ISSUERS: dict[str, Callable[[Settings], Issuer]] = {
    "OAUTHBEARER": TokenEndpoint,
    "AWS_MSK_IAM": MskSigner,
}
_IDLE_MS = 180_000  # Azure drops a connection that is idle for four minutes, and does not say so

_shared: WeakValueDictionary[tuple[object, ...], Tokens] = WeakValueDictionary()
_sharing = threading.Lock()


class Login:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tokens = _tokens_for(settings)

    def for_kafka_python(self) -> dict[str, Any]:
        return self._options(_Provider)

    def for_aiokafka(self) -> dict[str, Any]:
        return self._options(_async_provider)

    def prepare(self) -> None:
        """Before connecting. A library would try until its time is up, and then blame Kafka."""
        if self._tokens:
            self._tokens.keep_for(self)
            self._tokens.get()

    def close(self) -> None:
        """Stop keeping a token ready, until the next `prepare`."""
        if self._tokens:
            self._tokens.release(self)

    def check(self) -> None:
        """After a failure: raise its real cause, if that is the lack of a token."""
        if self._tokens:
            self._tokens.check()

    def refusal(self, address: str, error: Exception) -> Unavailable:
        """For a login that a broker has refused."""
        if not self._tokens:
            return Unavailable(f"{address} refused the user name or password")
        issuer = self._tokens.issuer
        reason = self._tokens.refused(str(error).rpartition("SaslAuthenticationFailedError: ")[2])
        return Unavailable(
            f"{address} refused the token from {issuer.name}",
            f"{printable(reason[:300])}; {issuer.advice}",
        )

    def _options(self, provider: Callable[[Tokens, dict[str, str]], object]) -> dict[str, Any]:
        """The libraries name them alike, but each has its own class that provides tokens."""
        settings = self._settings
        options: dict[str, Any] = {
            "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
            "client_id": "streamer",
            "security_protocol": settings.kafka_protocol.upper(),
            "connections_max_idle_ms": _IDLE_MS,
        }
        if self._tokens:
            options["sasl_mechanism"] = "OAUTHBEARER"
            options["sasl_oauth_token_provider"] = provider(self._tokens, settings.kafka_extensions)
        elif settings.kafka_username:
            options["sasl_mechanism"] = settings.kafka_mechanism.upper()
            options["sasl_plain_username"] = settings.kafka_username
            options["sasl_plain_password"] = settings.kafka_password
        if settings.kafka_uses_tls:
            files = settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file
            options["ssl_context"] = tls_context("Kafka", *files)
        return options


def _tokens_for(settings: Settings) -> Tokens | None:
    """All clients of one identity share a token, since providers limit and charge for them."""
    if not (issuer := _ISSUERS.get(settings.kafka_mechanism.upper())):
        return None
    parts = ("kafka_oauth_", "kafka_aws_")
    identity = settings.kafka, *(v for k, v in asdict(settings).items() if k.startswith(parts))
    with _sharing:
        tokens = _shared[identity] = _shared.get(identity) or Tokens(issuer(settings))
    return tokens


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens, extensions: dict[str, str]) -> None:
        self._tokens, self._extensions = tokens, extensions

    def token(self) -> str:
        try:
            return self._tokens.get()
        except Unavailable as error:  # as an error after which a producer tries again
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._extensions


def _async_provider(tokens: Tokens, extensions: dict[str, str]) -> object:
    from aiokafka import abc, errors  # slow to import, and a producer does not need it

    class Provider(abc.AbstractTokenProvider):  # type: ignore[misc]
        async def token(self) -> str:
            try:
                return await asyncio.to_thread(tokens.get)
            except Unavailable as error:
                await asyncio.sleep(0.2)  # or aiokafka would connect again without a pause
                raise errors.KafkaConnectionError(str(error)) from None

        def extensions(self) -> dict[str, str]:
            return extensions

    return Provider()
