"""The events of `go test -json`: a record for each test of each package, however often it ran."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import msgspec

from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import attempt, describe
from streamer.formats.file_format import FileFormat
from streamer.formats.lines import numbered
from streamer.formats.reports import EXAMPLE, FIELDS, Report, Result, report_blocks
from streamer.formats.text import TextInput

_CALLED = "the output of go test -json"
_FIRST_EVENT = re.compile(r'^[ \t]*\{.*"Action":.*', re.MULTILINE)
_OWN_FIELDS = frozenset(FIELDS) - {"test", "time"}
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")  # older versions print it bare
_LOGGED = re.compile(r"\.go:\d+: ")  # t.Error and t.Log print alike
_NOT_JSON = msgspec.MsgspecError, RecursionError, UnicodeError
_ENDS = "pass", "fail", "skip"


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    time: str | None = None
    elapsed: float = 0
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


_decode = msgspec.json.Decoder(_Event).decode


class _Attempt(NamedTuple):
    end: str
    seconds: float
    time: str | None
    line: int
    process: int


@dataclass(slots=True)
class _Package:
    """Its tests may run in several processes, one after another, as gotestsum's reruns do."""

    attempts: dict[str, list[_Attempt]] = field(default_factory=lambda: defaultdict(list))
    process: int = 0
    is_open: bool = False
    has_summed_up: bool = False
    has_failed_test: bool = False
    running: set[str] = field(default_factory=set)
    above_failures: set[str] = field(default_factory=set)
    have_logged: set[str] = field(default_factory=set)

    def take(self, event: _Event, line: int) -> None:
        if not self.is_open or event.action == "start":
            if self.is_open:  # the process before it was cut off
                self._close(_Event("fail", time=event.time), line)
            self.process += 1
            self.is_open, self.has_summed_up, self.has_failed_test = True, False, False
        if event.action == "output":
            self.has_summed_up |= not event.test and event.output == "FAIL\n"
            if _LOGGED.search(event.output):
                self.have_logged.add(event.test)
        elif event.action in ("run", "cont"):
            self.running.add(event.test)
        elif event.action == "pause":
            self.running.discard(event.test)
        elif event.action in _ENDS and event.test:
            self._end(event.test, event, line)
        elif event.action in _ENDS:
            self._close(event, line)

    def _end(self, test: str, event: _Event, line: int) -> None:
        self.running.discard(test)
        is_inherited = test in self.above_failures and test not in self.have_logged
        self.above_failures.discard(test)
        self.have_logged.discard(test)
        if event.action == "fail":
            self.has_failed_test = True
            self.above_failures.update(accumulate(test.split("/")[:-1], "{}/{}".format))
            if is_inherited:  # or one flaky subtest would put all of its siblings in quarantine
                return
        self.attempts[test].append(
            _Attempt(event.action, event.elapsed, event.time, line, self.process)
        )

    def _close(self, event: _Event, line: int) -> None:
        """A process that panics, exits or times out does not print its last line, "FAIL"."""
        if event.action == "fail" and not (self.has_summed_up and self.has_failed_test):
            for test in sorted(self.running, reverse=True):  # subtests before their parents
                self._end(test, _Event("fail", time=event.time), line)
            self._end("", event, line)
        self.is_open = False
        self.running, self.above_failures, self.have_logged = set(), set(), set()


def _record(package: str, test: str, attempts: list[_Attempt]) -> Result:
    ends, first = {each.end for each in attempts}, attempts[0]
    if "fail" in ends:
        outcome = "flaky" if "pass" in ends else "failed"
    else:
        outcome = "passed" if "pass" in ends else "skipped"
    last = {each.end for each in attempts if each.process == attempts[-1].process}
    return Result(
        ".".join(filter(None, (package, test))) or None,
        package or None,
        outcome,
        len(attempts),
        round(sum(each.seconds for each in attempts), 9),
        first.time,
        first.line,
        is_failing=outcome == "failed" or "fail" in last,
    )


def read(text: TextInput) -> Report:
    packages: dict[str, _Package] = defaultdict(_Package)
    not_built: set[str] = set()
    for first, lines, faults in numbered(text.pieces):
        if faults:
            raise faults[0].error.at(describe(faults[0].place, text.name))
        events, _ = attempt(_decode, lines, _NOT_JSON)
        for number, (event, line) in enumerate(zip(events, lines, strict=True), first):
            if event is None:
                if line.lstrip().startswith('{"Time"') or '"Action":' in line:
                    error = BadObservation("an event of go test is cut short or damaged")
                    raise error.at(describe(number, text.name))
                if found := _NOT_BUILT.match(line):
                    packages[found[1]].take(_Event("fail"), number)
            elif event.import_path:
                not_built.update([event.import_path] * (event.action == "build-fail"))
            else:
                not_built.discard(event.failed_build)
                packages[event.package].take(event, number)
    for name in [*(name for name in packages if packages[name].is_open), *sorted(not_built)]:
        raise BadObservation(f"{text.name} is cut short: the package {quoted(name)} has no result")
    return Report(
        [[_record(name, *test) for test in p.attempts.items()] for name, p in packages.items()]
    )


def _recognises(head: str) -> bool:
    """By its first event, which a user's own JSON may resemble but for a field such as ours."""
    if not (found := _FIRST_EVENT.search(head)):
        return head.lstrip().startswith("go: downloading ")
    [event], _ = attempt(msgspec.json.decode, [found[0]], _NOT_JSON)
    names = set(event or ())
    return "Action" in names and bool(names & {"Package", "ImportPath"}) and not names & _OWN_FIELDS


def is_meant(fields: Iterable[str]) -> bool:
    """The events are JSON too, and are read as that unless a field is named that they lack."""
    return not _OWN_FIELDS.isdisjoint(map(str, fields))


FORMAT: FileFormat[str, TextInput] = FileFormat(
    _CALLED, _recognises, partial(report_blocks, read, _CALLED), EXAMPLE
)
