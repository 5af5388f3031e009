"""Users' regular expressions. RE2 runs them, in time that is linear in the text."""

from functools import lru_cache
from typing import Any
from unicodedata import normalize

from streamer.errors import BadRequest, printable, quoted


class BadPattern(BadRequest):
    """A regular expression that RE2 refuses."""


@lru_cache(maxsize=128)
def compiled(pattern: str) -> Any:
    """It searches text and UTF-8 alike."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(normalize("NFC", pattern), options)
    except re2.error as error:
        why = printable(error.args[0].decode(errors="replace")[:100])
    except UnicodeEncodeError:
        why = "it is not valid Unicode"
    raise BadPattern(
        f"{quoted(pattern)} is not a regular expression ({why}); "
        "the syntax is RE2's, which has no lookahead, lookbehind or backreferences"
    )
