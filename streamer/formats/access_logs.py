"""Access logs of Apache and nginx, in the combined or the common format."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress

from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import Block, Fault
from streamer.formats.file_format import FileFormat, Wanted
from streamer.formats.json_framing import is_json
from streamer.formats.lines import numbered
from streamer.formats.text import TextInput

FIELDS = "ip", "time", "method", "path", "status", "bytes", "referer", "agent"

# No part can match in many ways, so the time that a line takes follows its length.
_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_ADDRESS = r"(?:[\w.-]++(?=[ ,])|[0-9a-fA-F]*+:[0-9a-fA-F.]*+:[0-9a-fA-F:.]*+(?:%\w++)?|unix:)"
_LINE = re.compile(
    rf"""\x00*+                                              # left by logrotate's copytruncate
    (?:[\w.-]++(?::\d++)?\ (?!-\ ))??                       # a virtual host
    (?P<ip>{_ADDRESS})(?:,\ ?{_ADDRESS})*+                   # and the proxies after it
    \ (?:-\ (?:[^"\\]|\\.){{1,9999}}?|\S++\ \S++)\           # identity and user
    \[(?P<time>\d\d/\w\w\w/\d{{4}}:\d\d:\d\d:\d\d(?:\.\d++)?\ [+-]\d{{4}})\]
    \ "(?P<request>{_QUOTED})"\ (?P<status>\d\d\d|-)\ (?P<bytes>\d++|-)
    (?:\ "(?P<referer>{_QUOTED})"\ "(?P<agent>{_QUOTED})"|(?!\ "))
    (?:\s|\Z)""",
    re.VERBOSE | re.ASCII,
)
_REQUEST = re.compile(r"([A-Z][A-Z_-]*+) ++(?:(\S.*) HTTP/[\d.]++|(/\S*+))")
_ESCAPE = re.compile(rb'\\(?:x([0-9a-fA-F]{2})|(["\\]))')
_MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_MONTHS = {name: f"{n:02}" for n, name in enumerate(_MONTH_NAMES.split(), 1)}
_FIRST_LINES = 100


def _recognises(head: str) -> bool:
    """A cut line or a server's greeting may come first, but not the header of one column."""
    lines = head.lstrip().split("\n", _FIRST_LINES)[:_FIRST_LINES]
    return not lines[0].isidentifier() and any(map(_LINE.match, lines)) and not is_json(head)


def _blocks(text: TextInput, wanted: Wanted) -> Iterator[Block]:
    picker = wanted.picker(FIELDS, f"{text.name} is {FORMAT.called}")
    for first, lines, faults in numbered(text.pieces):
        found = list(map(_LINE.match, lines))
        places: Sequence[int] = range(first, first + len(lines))
        if not all(found):
            odd = [(at, line) for at, line, m in zip(places, lines, found, strict=True) if not m]
            faults += [Fault(at, _not_a_request(line)) for at, line in odd if line.strip()]
            places = list(compress(places, found))
        matches = list(filter(None, found))
        yield picker.block([_column(matches, FIELDS[at]) for at in picker.wanted], places, faults)


def _column(matches: list[re.Match[str]], field: str) -> list[object]:
    group, meaning = _MEANINGS[field]
    logged = [match[group] for match in matches]
    meant = {each: None if each is None else meaning(each) for each in set(logged)}
    return list(map(meant.__getitem__, logged))


def _not_a_request(line: str) -> BadObservation:
    return BadObservation(f"not in the combined or the common log format: {quoted(line)}")


def _time(logged: str) -> str:
    """As ISO 8601, which is read a column at a time.

    >>> _time("24/Jun/2013:14:30:00 +0200")
    '2013-06-24T14:30:00+0200'
    """
    if month := _MONTHS.get(logged[3:6]):
        return f"{logged[7:11]}-{month}-{logged[:2]}T{logged[12:-6]}{logged[-5:]}"
    return logged


def _method(request: str) -> str | None:
    return parts[1] if (parts := _REQUEST.fullmatch(request)) else None


def _path(request: str) -> str | None:
    return _text(parts[2] or parts[3]) if (parts := _REQUEST.fullmatch(request)) else None


def _text(logged: str) -> str | None:
    r"""Without the escapes, in which the servers differ, unless they stand for what is not text.

    >>> print(_text(r"\"caf\xc3\xa9\""), _text(r"\x22caf\xC3\xA9\x22"), _text(r"\x16\x03"))
    "café" "café" \x16\x03
    """
    if "\\" in logged:
        with suppress(UnicodeDecodeError):
            plain = _ESCAPE.sub(lambda m: m[2] or bytes([int(m[1], 16)]), logged.encode()).decode()
            return plain if plain.isprintable() else logged
    return None if logged == "-" else logged


_MEANINGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "ip": ("ip", _text),
    "time": ("time", _time),
    "method": ("request", _method),
    "path": ("request", _path),
    "status": ("status", _text),
    "bytes": ("bytes", lambda logged: "0" if logged == "-" else logged),  # Apache's - is 0
    "referer": ("referer", _text),
    "agent": ("agent", _text),
}

FORMAT = FileFormat(
    "an access log",
    _recognises,
    _blocks,
    example="--model errors --key path --success 'status >= 500'",
    endless=True,
)
