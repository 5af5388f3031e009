"""A test's name as each runner wants it."""

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

Runner: TypeAlias = Literal["names", "pytest", "go", "maven"]

_GO_TEST = re.compile(r"\.((?:Test|Example|Fuzz|Benchmark)\w*(?:/.*)?)$")
_GO_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")


def _pytest(test: str) -> str:
    """A node id. The report has dots for all its separators, so a capital is taken for a class.

    >>> _pytest("tests.test_cart.TestSum.test_add[1.5]")
    'tests/test_cart.py::TestSum::test_add[1.5]'
    """
    path, bracket, parameters = test.partition("[")
    *module, name = path.split(".")
    while module[1:] and module[-1][:1].isupper():
        name = f"{module.pop()}::{name}"
    return f"{'/'.join(module)}.py::{name}{bracket}{parameters}"


def _go(test: str) -> str:
    r"""A pattern for -run and -skip, which take no package.

    >>> print(_go("example.com/cart.TestSum/1+1"))
    ^TestSum$/^1\+1$
    """
    name = found[1] if (found := _GO_TEST.search(test)) else test
    return "/".join(f"^{part}$" for part in _GO_SPECIAL.sub(r"\\\g<0>", name).split("/"))


def _maven(test: str) -> str:
    """A method with all its parameters, for Surefire's -Dtest and its files of patterns.

    >>> _maven("shop.CartTest.adds"), _maven("shop.CartTest.adds(double)[1.5]")
    ('shop.CartTest#adds', 'shop.CartTest#adds')
    """
    return "#".join(re.split(r"[(\[{]", test)[0].rsplit(".", 1))


_SPELLINGS: dict[Runner, Callable[[str], str]] = {
    "names": str,
    "pytest": _pytest,
    "go": _go,
    "maven": _maven,
}


def lines_for(runner: Runner, tests: list[str]) -> list[str]:
    """Go's leave out a test that has a flaky subtest: its pattern would match every subtest."""
    if runner == "go":
        parents = {test[:at] for test in tests for at, sign in enumerate(test) if sign == "/"}
        tests = [test for test in tests if test not in parents]
    return list(dict.fromkeys(map(_SPELLINGS[runner], tests)))
