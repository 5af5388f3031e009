"""What `freeze` has a release write, and what it then asks. The tests read only the fixtures.

Every question about time has an `at`, and ids are remembered for 90 years, so no answer depends on
the day.
"""

import shlex
from urllib.parse import urlencode

from tests.release.frozen import NAMESPACE

HOUR, START = 3600, 1_714_521_600  # 2024-05-01
AT = "2024-05-01T11:00:00Z"
TOPIC = f"{NAMESPACE}-access"
MAPPING = {"key": ["service", "request.path"], "category": "status", "time": "at"}
MAPPING |= {"where": ["request.method in GET,POST"], "missing": ["-"]}
ACCESS = [
    {
        "service": "shop",
        "request": {"method": "HEAD" if n % 10 == 9 else "GET", "path": "/pay" if n % 4 else "/"},
        "status": 500 if n % 7 == 0 else 200,
        "at": START + n * 600,
    }
    for n in range(40)
]
BAD = [b"not json", b'{"model": "ctr", "category": 1}', b'{"model": "die", "category": 7}']
BAD += [b'{"model": "ctr", "successes": %d, "trials": 1}' % n for n in range(2, 22)]


def write(beliefs, source):
    """Every kind of thing that a store holds. Without a `source`, `ACCESS` is fed directly."""
    for name in ("gone", "again"):
        beliefs.observe(name, "old", successes=5, trials=9)
        beliefs.flush(wait=True)
        beliefs.delete(name)
    beliefs.observe("again", "new", category="x")

    history = {"step": "1h", "keep": "12h", "remember": "4700w"}
    beliefs.define("ctr", kind="coin", prior=[2, 3], **history)
    beliefs.define("die", categories=[1, 2, 3], prior="jeffreys", **history)
    beliefs.define("words", kind="category", prior=0.1)
    beliefs.define("empty", kind="coin", mean=0.03, strength=100)
    beliefs.define("status", kind="category", source=source, **history)
    if source is None:
        beliefs.feed(ACCESS, "status", **MAPPING)
    for hour in range(-2, 12):  # the first two fall out of history
        time = START + hour * HOUR
        beliefs.observe("ctr", "a", successes=10 if hour < 6 else 40, trials=100, time=time)
        beliefs.observe("ctr", "b", successes=90 + hour, trials=110, time=time)
        beliefs.observe("die", "fair", counts={"1": 20, "2": 21, "3": 22 + hour}, time=time)
        beliefs.observe("die", "é/:☃", counts={"1": 3, "3": 9 * abs(hour)}, time=time)
    beliefs.observe("ctr", "a", success=False, id="seen", time=START + 5 * HOUR)
    beliefs.observe("ctr", "a", success=False, id="clicked", time=START + 4 * HOUR)
    beliefs.observe("ctr", "a", success=True, id="clicked", time=START + 7 * HOUR)
    beliefs.observe("die", "fair", category=2, id="rolled", time=START)
    for n in range(25):
        beliefs.observe("rates", f"k{n}", successes=n * n % 23, trials=30 + n)
    beliefs.observe("words", "long", counts={f"w{n}": n for n in range(1, 1101)})
    beliefs.observe("words", "short", counts={"w1": 7000, "w2": 3000})
    beliefs.flush(wait=True)


_TIME = {"window": "8h", "half_life": "3h", "at": AT}
_ALL = {**_TIME, "prior": "jeffreys"}
_DEEPER = {"hdi": True, "above": 0.3, "next": 3, "next_counts": "1=1,3=2", "evidence": True}
_DEEPER |= {"density": 5, "whole_range": True, "draws": 2, "seed": 1, "category": "3", "level": 0.9}
_RACE = {"keys": ["fair", "é/:☃"]}
_PAGE = {"by": "count", "order": "asc", "search": "K1", "limit": 3, "offset": 2, "level": 0.8}

# The question, the fields that Python and the command line give by position, and the others.
QUESTIONS = [
    ("models", {}, {}),
    ("model", {"model": "status"}, {}),
    ("dead-letters", {}, {}),
    ("dead-letters", {}, {"limit": 2, "reason": "invalid"}),
    ("belief", {"model": "ctr", "key": "a"}, {}),
    ("belief", {"model": "ctr", "key": "a"}, {"window": "1h", "at": "2024-05-01T04:00:00Z"}),
    ("belief", {"model": "ctr", "key": "a"}, {"at": "2024-04-30T23:00:00Z"}),
    ("belief", {"model": "die", "key": "é/:☃"}, _ALL | _DEEPER),
    ("belief", {"model": "words", "key": "long"}, {}),
    ("belief", {"model": "status", "key": "shop//pay"}, {}),
    ("belief", {"model": "again", "key": "old"}, {}),
    ("belief", {"model": "empty"}, {}),
    ("belief", {"model": "gone", "key": "old"}, {}),
    ("belief", {"model": "ctr", "key": "a"}, {"level": 2}),
    ("busiest", {"model": "rates"}, {}),
    ("busiest", {"model": "die"}, _ALL | {"level": 0.9, "limit": 1}),
    ("history", {"model": "ctr", "key": "a"}, {"at": AT}),
    ("history", {"model": "die", "key": "fair"}, _ALL | {"category": "3", "level": 0.9}),
    ("history", {"model": "status", "key": "shop//pay"}, {"at": AT, "rolling": "2h", "limit": 8}),
    ("drift", {"model": "ctr", "key": "a"}, {"at": AT}),
    ("drift", {"model": "ctr"}, {"at": AT, "among": ["a", "b"], "min_change": 0.05, "limit": 1}),
    ("drift", {"model": "die", "key": "é/:☃"}, _ALL | {"category": "3", "level": 0.9}),
    ("compare", {"model": "ctr", "keys": ["a", "b"]}, {"split": "50,50", "level": 0.9}),
    ("compare", {"model": "die", **_RACE}, _ALL | {"category": "3", "lower_is_better": True}),
    # These races are so uneven that any stream of random numbers gives the same choices.
    ("choose", {"model": "ctr"}, {"seed": 1, "draws": 3}),
    ("choose", {"model": "die", **_RACE}, _ALL | {"category": "3", "seed": 1}),
    ("choose", {"model": "ctr", "keys": ["a", "b"]}, {"seed": 1, "lower_is_better": True}),
    ("top", {"model": "rates"}, {}),
    ("top", {"model": "rates"}, _PAGE),
    ("top", {"model": "words"}, {"category": "w2"}),
    ("top", {"model": "die"}, _ALL | {"category": "1"}),
    ("fit-prior", {"model": "rates"}, {}),
    ("fit-prior", {"model": "die"}, _TIME | {"category": "3"}),
    ("table", {"model": "words"}, {}),
    ("table", {"model": "die"}, _ALL | {"key_prior": "uniform", "limit": 1, "columns": 2}),
    ("table", {"model": "status"}, {"category": "500"}),
    ("classify", {"model": "words"}, {"given": ["w1", "w1100"]}),
    ("classify", {"model": "die"}, _ALL | {"given": ["3"], "key_prior": "uniform", "limit": 1}),
    ("score", {"model": "ctr"}, {"at": AT}),
    ("score", {"model": "die"}, {"at": AT, "window": "8h", "prior": "uniform", "category": "3"}),
    ("score", {"model": "ctr"}, {"at": AT, "half_life": "3h"}),
]

_EVENTS = [{"model": "ctr", "key": "a", "successes": 3, "trials": 4}]
_LATE = "2024-05-01T09:00:00Z"
_SEEN = {"model": "ctr", "key": "a", "success": True, "id": "seen", "time": _LATE}


def python_calls():
    """Then writes, which must meet the stored ids, generations and long row."""
    for name, placed, options in QUESTIONS:
        yield name.replace("-", "_"), list(placed.values()), options
    yield "score", ["ctr", _EVENTS], {}
    yield "ask", ["belief"], {"model": "ctr", "key": "b"}
    yield "observe", [], _SEEN
    yield "observe", ["ctr", "a"], {"success": False, "id": "clicked", "time": _LATE}
    yield "observe", ["die", "fair"], {"category": 1, "id": "rolled", "time": _LATE}
    yield "observe", ["words", "long"], {"counts": {"w3": 5000}}
    yield "observe", ["gone", "old"], {"successes": 1, "trials": 2}
    yield "observe", ["die"], {"category": 7}
    yield "feed", [ACCESS, "status"], MAPPING
    yield "feed", [ACCESS, "status"], {"category": "status", "dry_run": True, "skip_bad": True}
    yield "flush", [True], {}
    yield "history", ["ctr", "a"], {"at": AT, "rolling": "1h"}
    yield "belief", ["words", "long"], {}
    yield "fit_prior", ["rates"], {"apply": True}
    yield "define", ["ctr"], {"keep": "3h", "mean": 0.2, "strength": 10}
    yield "define_all", [{"new": {"categories": ["x", "y"], "remember": "1h"}}], {}
    yield "delete", ["again"], {}
    yield "models", [], {}


def command_lines():
    for name, placed, options in QUESTIONS:
        if name != "model":
            words = ["query" if name in ("belief", "busiest") else name]
            for value in placed.values():
                words += value if isinstance(value, list) else [value]
            for option, value in options.items():
                flag = f"--{option.replace('_', '-')}"
                for each in value if isinstance(value, list) else [value]:
                    words += [flag] if each is True else [flag, str(each)]
            yield shlex.join([*words, "--json"])
    yield f"drift ctr a --at {AT} --fail-on-drift --json"
    yield f"score die --at {AT} --outcome 3 --json"
    yield f"observe ctr a --success --id seen --time {_LATE} --wait --json"
    yield "observe words short --category w9 --count 4 --json"
    yield "define new --coin --mean 0.2 --strength 10 --step 1d --keep 7d --remember 1h --json"
    yield "fit-prior rates --apply --json"
    yield "delete again --json"
    yield "models --json"


def requests():
    for name, placed, options in QUESTIONS:
        fields = placed | options
        path = f"/v1/models/{fields.pop('model')}/{name}" if placed else f"/v1/{name}"
        path = path.removesuffix("/model")
        spelled = {name: "true" if value is True else value for name, value in fields.items()}
        yield "GET", f"{path}?{urlencode(spelled, doseq=True)}", None
        yield "POST", path, fields
    yield "GET", f"/v1/models/ctr/compare?key=a&key=b&half-life=3h&at={AT}", None
    yield "GET", "/v1/models/ctr/compare?keys=a,b", None
    yield "POST", "/v1/models/ctr/score", {"events": _EVENTS}
    yield "POST", "/v1/observations?wait=true", [_SEEN, {"model": "gone", "category": "x"}]
    yield "POST", "/v1/observations", {"model": "die", "category": 7}
    yield "PUT", "/v1/models/new", {"kind": "coin", "prior": [10, 10]}
    yield "DELETE", "/v1/models/again", None
    for path in ("/v1/models", "/healthz", "/readyz", "/v1/nothing"):
        yield "GET", path, None
