"""Access logs, with the lines that real servers write."""

import gzip

import pytest

from streamer import BadObservation, BadRequest
from streamer.formats.access_logs import FIELDS
from tests.support.feeding import counts, steps
from tests.support.reading import column, damaged, survives

AT = "[24/Jun/2013:14:30:00 +0200]"
LINE = f'10.0.0.1 - - {AT} "GET /a?x=1 HTTP/1.1" 200 512 "http://r/" "curl/8 (x, y)"'
RECORD = {
    "ip": "10.0.0.1",
    "time": "2013-06-24T14:30:00+0200",
    "method": "GET",
    "path": "/a?x=1",
    "status": "200",
    "bytes": "512",
    "referer": "http://r/",
    "agent": "curl/8 (x, y)",
}
REQUEST = "GET /a?x=1 HTTP/1.1"
NO_REQUEST = {"method": None, "path": None}
LINES = {
    "combined": (LINE, {}),
    "common": (LINE.partition(' "http')[0], {"referer": None, "agent": None}),
    "nginx's main": (LINE + ' "1.1.1.1, 2.2.2.2"', {}),
    "timings": (LINE + " rt=0.003 [up] 17", {}),
    "virtual host": ("www.example.com:443 " + LINE, {}),
    "virtual host with no port": ("example.com " + LINE, {}),
    "cut while it was written": ("\0" * 5_000 + LINE, {}),
    "proxies": (LINE.replace(" - - ", ", 10.1.1.1 - - "), {}),
    "user": (LINE.replace("- - ", r"- Ann \"[x]\" Lee "), {}),
    "identity": (LINE.replace("- - ", 'ann "" '), {}),
    **{
        ip: (LINE.replace("10.0.0.1", ip), {"ip": ip})
        for ip in ("::1", "2001:db8::1", "::ffff:1.2.3.4", "fe80::1%eth0", "a.example.com", "unix:")
    },
    "dashes": (
        LINE.partition(" 512")[0] + ' - "-" "-"',
        {"bytes": "0", "referer": None, "agent": None},
    ),
    "Apache's escapes": (LINE.replace("x, y", r"\"\xc3\xa9\" \\"), {"agent": 'curl/8 ("é" \\)'}),
    "nginx's": (LINE.replace("x, y", r"\x22\xC3\xA9\x22 \x5C"), {"agent": 'curl/8 ("é" \\)'}),
    "no text": (LINE.replace("x, y", r"\x1B\xFF"), {"agent": r"curl/8 (\x1B\xFF)"}),
    "JSON as the agent": (LINE.replace("x, y", r"{\"a\": 1}"), {"agent": 'curl/8 ({"a": 1})'}),
    "a space in the path": (LINE.replace("?", " "), {"path": "/a x=1"}),
    "HTTP/0.9": (LINE.replace(" HTTP/1.1", ""), {}),
    "options": (LINE.replace("GET /a?x=1", "OPTIONS *"), {"method": "OPTIONS", "path": "*"}),
    **{
        f"request {garbage}": (LINE.replace(REQUEST, garbage), NO_REQUEST)
        for garbage in ("", "-", r"\x16\x03\x01\x02\x00", r"t3 12.1.2\n", "HELP", "EHLO there")
    },
}


@pytest.mark.parametrize("name", LINES)
def test_the_fields_of_a_line(beliefs, file, name):
    line, changes = LINES[name]
    path = file(line + "\r\n")
    assert {field: next(iter(column(beliefs, path, field))) for field in FIELDS} == RECORD | changes


@pytest.mark.parametrize("piece", [7, 1 << 18])
def test_a_log_is_counted_in_its_own_zone(beliefs, file, monkeypatch, piece):
    monkeypatch.setattr("streamer.formats.text.PIECE", piece)
    beliefs.define("m", kind="coin", step="1h")
    log = "\n".join([LINE, "", LINE.replace(" 200 ", " 503 "), LINE.replace(REQUEST, "-")])
    mapping = {"key": "Path", "success": "status >= 500", "time": "time", "timezone": "Asia/Tokyo"}
    fed = beliefs.feed(file(gzip.compress(log.encode())), "m", **mapping)
    assert fed.skipped == {'"Path" is missing': 1}
    assert steps(beliefs) == {1_372_075_200: {"/a?x=1": {"success": 1, "failure": 1}}}


@pytest.mark.parametrize(
    "bad",
    [LINE[30:], LINE[:-5], LINE + LINE, "web-1  | " + LINE, "access.log:" + LINE, "nginx: ready"],
    ids=["no start", "no end", "two in one", "from compose", "from grep", "a message"],
)
@pytest.mark.parametrize("at", [0, 1])
def test_a_line_of_another_shape_is_one_bad_row(beliefs, file, bad, at):
    path = file("\n".join([LINE] * at + [bad, LINE]))
    with pytest.raises(BadObservation, match=f"line {at + 1}: not in the combined or the common"):
        beliefs.feed(path, "m", category="ip")
    assert column(beliefs, path, "ip", skip_bad=True) == {"10.0.0.1": at + 1}


def test_a_pipe_is_counted_as_it_comes(beliefs, pipe):
    fed = beliefs.feed(pipe(f"starting up\n{LINE}\n".encode()), "m", category="status")
    assert (fed.bad, counts(beliefs)) == (1, {"default": {"200": 1}})


def test_tables_and_json_that_hold_such_lines_stay_what_they_are(beliefs, file):
    assert column(beliefs, file(f"message\n{LINE.replace(',', '')}\n"), "message")
    assert column(beliefs, file(f'{{"a": 1}}\n{LINE}\n'), "a", skip_bad=True) == {"1": 1}


def test_a_mistaken_mapping_is_told_the_fields(beliefs, file):
    with pytest.raises(BadRequest, match=r'is an access log: no column "url"; there are "ip", "t'):
        beliefs.feed(file(LINE), "m", category="url")
    with pytest.raises(BadRequest, match="is an access log; say what to count"):
        beliefs.feed(file(LINE))


@pytest.mark.parametrize("filler", ["a", " ", ":", "\\", '" "', "1,", "- ", " HTTP/1"])
def test_a_long_line_of_one_thing_does_not_stall_the_patterns(beliefs, file, filler):
    long = filler * 100_000
    lines = [LINE, long + "x", LINE.replace("/a", "/" + long), LINE.replace("- - ", f"- {long}")]
    assert column(beliefs, file("\n".join(lines)), "method", skip_bad=True)["GET"] >= 1


def test_damage_gives_counts_or_an_error_of_ours(beliefs, file):
    sample = "\n".join(line for line, _ in LINES.values()).encode()
    copies = damaged(sample, 300, [b'"', b"\\", b"\n", b"[", rb"\x", rb"\xed\xa0\x80", b"9" * 5000])
    mapping = {"key": ["ip", "method", "path", "agent"], "time": "time", "count": "bytes"}
    survives(beliefs, file, copies, **mapping, category="status")
