"""Checking test reports: which tests failed, and whether the reports can be trusted to say."""

from collections.abc import Collection, Sequence
from itertools import chain

import msgspec

from streamer.errors import BadObservation
from streamer.files.paths import check_all
from streamer.formats import go_events, junit
from streamer.formats.reports import Report
from streamer.formats.text import head_of, open_text
from streamer.formats.unpacking import FilePath, open_bytes


class Checked(msgspec.Struct, frozen=True):
    ran: int
    """How many tests were not skipped."""
    failed: list[str]
    """Those that failed and are not in quarantine."""
    excused: list[str]


def check(paths: Sequence[FilePath], quarantine: Collection[str]) -> Checked:
    """Raises unless each is a whole report, and some test was run."""
    check_all(paths)
    results = [result for path in paths for suite in _read(path).suites for result in suite]
    ran = sum(result.outcome != "skipped" for result in results)
    if not ran:
        raise BadObservation("no test was run")
    failing = {result.test or "" for result in results if result.is_failing}
    return Checked(ran, sorted(failing.difference(quarantine)), sorted(failing & set(quarantine)))


def _read(path: FilePath) -> Report:
    with open_bytes(path) as file, open_text(file) as text:
        head = head_of(text.pieces, text.name)
        if not head:
            raise BadObservation(f"{text.name} is empty")
        reader = junit if junit.FORMAT.recognises(head) else go_events
        report: Report = reader.read(text._replace(pieces=chain([head], text.pieces)))
    if reader is go_events and not report.suites:
        raise BadObservation(f"{text.name} is neither JUnit XML nor the output of go test -json")
    if report.unexplained:
        raise BadObservation(f"{text.name}: {report.unexplained}")
    return report
