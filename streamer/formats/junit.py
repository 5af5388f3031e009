"""JUnit XML: a record for each test of each suite, however often the test was run."""

import re
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from xml.parsers import expat

from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import describe
from streamer.formats.file_format import FileFormat
from streamer.formats.lines import undecoded
from streamer.formats.reports import EXAMPLE, Report, Result, report_blocks
from streamer.formats.text import MAX_LINE, TextInput, too_long
from streamer.formats.values import readings

MAX_DEPTH = 100

_CALLED = "a JUnit report"
_XML = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|testsuites?[\s/>])")
_SUITES = "testsuites", "testsuite"
_RERUNS = {"flakyFailure", "flakyError", "rerunFailure", "rerunError"}  # Surefire's
_FAILURES = {"failure", "error", *_RERUNS}
_NOT_RUN = {"notrun", "disabled", "skipped"}  # the `status` of GoogleTest and CTest
# Its suite may be given any name, but no other program writes these in this order.
_PYTEST = ["name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"]


@dataclass(slots=True)
class _Case:
    line: int
    seconds: str | None
    time: str | None
    children: set[str]
    reruns: int = 0

    @property
    def failed(self) -> bool:
        return "failure" in self.children or "error" in self.children


@dataclass(slots=True)
class _Suite:
    name: str | None
    time: str | None
    is_pytest: bool
    is_jest: bool
    failures_before: int | None
    """If it says that it has failures: how many had been read at its start."""
    tests: dict[str, list[_Case]] = field(default_factory=dict)


def _record(test: str, cases: list[_Case], suite: _Suite) -> Result:
    last = cases[-1]
    attempts = len(cases) + sum(case.reruns for case in cases)
    has_failed = any(case.failed or case.reruns for case in cases)
    if suite.is_pytest and len(cases) > 1:
        # It writes an attempt that was run again as if it had passed, and a second case for the
        # teardown of one that failed.
        has_failed = True
        attempts -= "failure" in cases[-2].children and "error" in last.children
    # Jest writes only a test's last attempt, so a repeat is another test with the same name.
    if last.failed or (suite.is_jest and has_failed):
        outcome = "failed"
    elif "skipped" in last.children:
        outcome = "skipped"
    else:
        outcome = "flaky" if has_failed else "passed"
    time = cases[0].time or suite.time
    fields = test or None, suite.name, outcome, attempts, _seconds(cases), time
    # Only pytest's repeats are surely reruns. Others may be two tests with the same name.
    is_failing = last.failed if suite.is_pytest else any(case.failed for case in cases)
    return Result(*fields, cases[0].line, is_failing)


def _seconds(cases: list[_Case]) -> float | str | None:
    """Their sum. One that is not clearly a number stays text, for the mapping to judge."""
    total = None
    for spelled in filter(None, (case.seconds for case in cases)):
        if len(numbers := readings(spelled, None)) != 1 or abs(numbers[0]) > 1e12:
            return spelled
        total = round((total or 0) + numbers[0], 9)
    return total


class _Reader:
    """Is given the text a piece at a time."""

    def __init__(self, name: str) -> None:
        self.suites: list[list[Result]] = []
        self.unexplained: str | None = None
        self._root, self._failures = "", 0
        self._name, self._size, self._blank_lines = name, 0, 0
        self._has_ended = False
        self._open: list[_Suite | _Case | None] = []
        self._suites: list[_Suite] = []
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._doctype

    def read(self, piece: str, is_last: bool = False) -> None:
        if not self._size:  # XML allows no space before its declaration, but people leave some
            self._blank_lines = piece.count("\n", 0, len(piece) - len(piece.lstrip()))
            piece = piece.lstrip()
        data = piece.encode("utf-8", "surrogatepass")
        self._size += len(data)
        try:
            self._parser.Parse(data, is_last)
        except expat.ExpatError as error:
            cause = "it is cut short" if is_last else expat.errors.messages[error.code]
            if self._has_ended:
                cause = "more follows the report's end; feed each report as a file of its own"
            raise self._here(undecoded(piece) or BadObservation(f"not XML: {cause}")) from None
        if self._size - self._parser.CurrentByteIndex > MAX_LINE:  # a tag that does not end
            raise self._here(too_long())

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._blank_lines

    def _here(self, error: BadObservation) -> BadObservation:
        return error.at(describe(self._line, self._name))

    def _doctype(self, _: str, system: str | None, __: str | None, has_subset: int) -> None:
        if system or has_subset:
            raise self._here(BadObservation("a DOCTYPE that can define entities is not allowed"))

    def _start(self, tag: str, given: dict[str, str]) -> None:
        if not self._open and tag not in _SUITES:
            raise self._here(BadObservation(f"XML that starts with {quoted(tag)} is not JUnit's"))
        if len(self._open) == MAX_DEPTH:
            raise self._here(BadObservation(f"it is nested more than {MAX_DEPTH} deep", "too_deep"))
        opened: _Suite | _Case | None = None
        if tag in _SUITES:
            self._root = self._root or tag
            self._suites.append(opened := self._suite(given))
        elif tag == "testcase":
            children = {"skipped"} if given.get("status") in _NOT_RUN else set()
            opened = _Case(self._line, given.get("time"), given.get("timestamp"), children)
            parts = dict.fromkeys(filter(None, (given.get("classname"), given.get("name"))))
            self._suites[-1].tests.setdefault(".".join(parts), []).append(opened)
        elif isinstance(case := self._open[-1], _Case):
            case.children.add(tag)
            case.reruns += tag in _RERUNS
            self._failures += tag in _FAILURES
        elif tag in _FAILURES and isinstance(self._open[-1], _Suite):
            self.unexplained = f"line {self._line} has a failure that belongs to no test"
        self._open.append(opened)

    def _suite(self, given: dict[str, str]) -> _Suite:
        name, outer = given.get("name"), self._suites[-1] if self._suites else None
        has_failures = any(given.get(count, "").strip("0 ") for count in ("failures", "errors"))
        return _Suite(
            name,
            given.get("timestamp") or (outer.time if outer else None),
            is_pytest=name == "pytest" or list(given) == _PYTEST,
            is_jest=outer.is_jest if outer else name == "jest tests",
            failures_before=self._failures if has_failures else None,
        )

    def _end(self, _: str) -> None:
        if not isinstance(self._open.pop(), _Suite):
            return
        suite = self._suites.pop()
        self.suites.append([_record(test, cases, suite) for test, cases in suite.tests.items()])
        if suite.failures_before == self._failures:
            self.unexplained = f"the suite {quoted(suite.name or '')} failed, but none of its tests"
        self._has_ended = not self._open
        # Surefire and Gradle write a lone suite for each class, even for one without tests.
        if self._has_ended and self._root == "testsuites" and not any(self.suites):
            self.unexplained = "it has no tests"


def read(text: TextInput) -> Report:
    reader = _Reader(text.name)
    for piece in chain(text.pieces, [""]):
        reader.read(piece, is_last=not piece)
    return Report(reader.suites, reader.unexplained)


FORMAT: FileFormat[str, TextInput] = FileFormat(
    _CALLED, lambda head: bool(_XML.match(head)), partial(report_blocks, read, _CALLED), EXAMPLE
)
