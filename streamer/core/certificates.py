"""Loading certificates, and what to do about one that only Python 3.13 and later refuse."""

import ssl

from streamer.errors import BadRequest

# OpenSSL's codes for the rules that VERIFY_X509_STRICT adds, which 3.13 turned on.
_STRICT_CODES = range(80, 95)


def tls_context(server: str, ca_file: str, cert_file: str, key_file: str) -> ssl.SSLContext:
    """For a client of `server`. With no CA it trusts the system's; its certificate is optional."""
    try:
        context = ssl.create_default_context(cafile=ca_file or None)
        if cert_file:
            context.load_cert_chain(cert_file, key_file or None)
    except OSError as error:
        raise BadRequest(f"cannot load the certificate files for {server}: {error}") from None
    return context


def explained(error: BaseException) -> str:
    """The message of a failure to connect, with advice if such a certificate caused it."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError) and cause.verify_code in _STRICT_CODES:
            return (
                f"its certificate is refused: {cause.verify_message}. Python 3.13 and later insist "
                "on the extensions of RFC 5280. Issue the CA's certificate with "
                "basicConstraints=critical,CA:TRUE and keyUsage=critical,keyCertSign, and the "
                "server's with authorityKeyIdentifier=keyid"
            )
        cause = cause.__cause__ or cause.__context__
    return str(error)
