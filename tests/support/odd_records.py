"""Seeded JSON records, mostly sound and often odd, in our own format and as a service's log."""

import json
import time

NOW = int(time.time())
BROKEN = [
    b"junk",
    b'{"a": ',
    b"7",
    b'"x"',
    b"null",
    b"{}",
    b"[]",
    b'{"a": NaN}',
    b'{"a": 1}{"b": 2}',
]
BROKEN += [b'{"a": "\xff"}', b'{"a": ' + b"[" * 5_000 + b"]" * 5_000 + b"}"]
STRAYS = [None, "", " ", "NA", True, 0, 1, 1.0, -1, 2.5, 10**30, [], {"a": 1}, "é" * 513, "\ud83d"]
STRAYS += ["1,234", "2999-01-01T00:00:00Z", "2013-02-30T00:00:00Z", 20130624, "x\ny"]

OWN_MODELS = {
    "coin": {"kind": "coin", "step": "1h"},
    "die": {"categories": ["1", "2", "3"]},
    "open": {"kind": "category", "step": "1d"},
    "size": {"kind": "amount", "step": "1h", "dimensions": ["x", "y"]},
}
MAPPINGS = {
    "errors": {"key": ["http.path"], "success": "http.status >= 500", "where": ["env == prod"]},
    "slow": {"key": ["env", "http.path"], "success": "ms > 99.5", "id": "id"},
    "codes": {"category": "http.status", "count": "n", "missing": ["NA"]},
    "tries": {"key": ["tags.0"], "successes": "n", "trials": "http.status", "where": ["ms < 150"]},
    "took": {"key": ["env"], "amount": "ms", "count": "n", "id": "id"},
    "whole": {"category": "http"},
    "tags": {
        "each": "tags",
        "where": ["../n and ../ms > 99 or ../http.status not in 200, 404"],
        "key": ["const:all", "../http.status"],
        "rewrite": [r"../http.status: ^(.).* -> \1xx"],
        "category": ".",
        "id": "../id",
        "time": "../at",
    },
}


def own(rng):
    model, outcome = rng.choice(
        [
            ("coin", {"success": rng.choice([True, False, 1, "0"])}),
            ("coin", {"successes": rng.randrange(3), "trials": rng.randrange(1, 4)}),
            ("die", {"category": rng.choice([1, "1", 2, 3, 4])}),
            ("open", {"category": rng.randrange(50)}),
            ("open", {"counts": {"a": rng.randrange(3), "b": 1}}),
            ("size", {"amount": rng.choice([rng.gauss(0, 1e4), 7, "2.5"]), "occurrences": 2}),
            ("size", {"amount": rng.random(), "key": {"y": rng.randrange(2), "x": "é"}}),
            (f"new{rng.randrange(3)}", rng.choice([{"success": True}, {"category": "a"}])),
        ]
    )
    record = {"model": model, "key": rng.choice(["a", "b", 1, "1", "é"]), **outcome}
    record["time"] = _time(rng, ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.25+02:00"])
    return record | ({"id": rng.randrange(30)} if rng.random() < 0.3 else {})


def logged(rng):
    http = {"path": f"/{rng.randrange(5)}", "status": rng.choice([200, 404, 500, "503"])}
    spellings = ["%Y-%m-%dT%H:%M:%S.123456789Z", "%Y-%m-%d %H:%M", "%d %b %Y %H:%M:%S +0100"]
    record = {"env": rng.choice(["prod", "prod", "dev"]), "at": _time(rng, spellings)}
    record |= {"ms": rng.random() * 200, "id": rng.randrange(99), "n": rng.randrange(4)}
    flat = {f"http.{name}": value for name, value in http.items()}
    shape = rng.choice([{"http": _spoiled(rng, http)}] * 6 + [flat, {"HTTP ": http}])
    return record | shape | {"tags": ["x", "y"][rng.randrange(2) :]}


def records(rng, make, n):
    """The first is sound, since it tells a file's format."""
    values = [json.dumps(make(rng)).encode()]
    for _ in range(n):
        items = [_spoiled(rng, make(rng)) for _ in range(rng.choice([1] * 9 + [4]))]
        if len(items) > 1:
            items[rng.randrange(4)] = rng.choice([items[0], 7, [], None])
        value = json.dumps(items if len(items) > 1 else items[0]).encode()
        values.append(rng.choice(BROKEN) if rng.random() < 0.05 else value)
    return values


def _time(rng, spellings):
    seconds = NOW - rng.randrange(200_000)
    spelled = time.strftime(rng.choice(spellings), time.gmtime(seconds))
    return rng.choice([spelled, spelled, seconds, seconds + 0.5, seconds * 1000])


def _spoiled(rng, record):
    if rng.random() < 0.25:
        name = rng.choice(list(record))
        record = record | {name: rng.choice(STRAYS)}
        if rng.random() < 0.3 and name != "time":  # which would then be the time of arrival
            del record[name]
        elif name == "time" and record[name] is None:
            record[name] = NOW
    return record
