"""Running the rules that rewrite a field."""

from functools import lru_cache
from unicodedata import normalize

from streamer.core.patterns import compiled
from streamer.core.rewrites import Rewrite
from streamer.formats.values import Unusable, Value, as_text
from streamer.mapping.columns import Conversion

MAX_TEXT = 65_536
MAX_MATCHES = 1_000
"""One search takes linear time, so a limit on their number keeps a rewrite linear."""

_TOO_LONG = Unusable(f"is too long to rewrite; the limit is {MAX_TEXT:,} characters")
_TOO_OFTEN = Unusable(f"matches its rewrite more than {MAX_MATCHES:,} times, the limit")
_NOT_TEXT = Unusable("is not valid Unicode text")


@lru_cache(maxsize=1_024)
def rewriting(rules: tuple[Rewrite, ...], missing: tuple[str, ...], is_table: bool) -> Conversion:
    """A value that is missing, or that no rule changes, stays as it is."""

    def rewritten(value: Value) -> Value:
        if isinstance(value, Unusable):
            return value
        try:
            text = given = as_text(value)
            if is_table:
                text = given = normalize("NFC", text.strip())
            if not text or text in missing:
                return value
            for rule in rules:
                if isinstance(result := _replaced(rule, text), Unusable):
                    return result
                text = result
        except ValueError:  # a lone surrogate, or an integer of thousands of digits
            return _NOT_TEXT
        return value if text == given else text

    return Conversion(rewritten)


def _replaced(rule: Rewrite, text: str) -> str | Unusable:
    if len(text) > MAX_TEXT:
        return _TOO_LONG
    pieces, end = [], -1
    # Bytes are much the quicker, and in ASCII their places are those of the characters.
    matches = compiled(rule.pattern).finditer(text.encode() if text.isascii() else text)
    for number, match in enumerate(matches):
        start, stop = match.span()
        if stop == end:  # an empty match right after another, or `.*` would be replaced twice
            continue
        if number >= MAX_MATCHES:
            return _TOO_OFTEN
        pieces.append(text[max(end, 0) : start])
        for part in rule.replacement:
            pieces.append(part if isinstance(part, str) else text[slice(*match.span(part))])
        end = stop
    pieces.append(text[max(end, 0) :])
    return "".join(pieces) if sum(map(len, pieces)) <= MAX_TEXT else _TOO_LONG
