"""What to do about a certificate that only Python 3.13 and later refuse."""

import ssl

# OpenSSL's codes for the rules that VERIFY_X509_STRICT adds, which 3.13 turned on.
_STRICT_CODES = range(80, 95)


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
