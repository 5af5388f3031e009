"""Making a recorded call through each public interface, and comparing what comes back.

Nothing here names a module inside `streamer`, so the same code runs on a release and on today's.
"""

import json
import math
import runpy
import shlex
import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import msgspec
import typer
from typer.testing import CliRunner

import streamer

# Wording may improve, and NumPy does not promise the same draws for a seed.
_ANY_VALUE = {"verdict", "message", "warnings", "skipped", "draws"}


def by_python(beliefs, method, arguments, keywords):
    try:
        return attributes(getattr(beliefs, method)(*arguments, **keywords))
    except streamer.StreamerError as error:
        return {"raises": type(error).__name__, "code": error.code}


def by_command(settings, line):
    done = CliRunner().invoke(application(), [*shlex.split(line), *settings])
    return {"exit": done.exit_code, "json": json.loads(done.stdout or "null")}


def by_http(api, method, path, body):
    response = api.request(method, path, json=body)
    return {"status": response.status_code, "json": response.json()}


def exported(beliefs):
    """Every definition, count and id, by where it belongs. It writes in the current directory."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the mapped topic
        beliefs.export("now.jsonl")
    lines = [json.loads(line) for line in Path("now.jsonl").read_bytes().splitlines()]
    place = ("streamer", "name", "model", "key", "time", "id")
    found = {}
    for line in lines[:-1]:
        name = json.dumps([line.get(field) for field in place])
        counts = found.get(name, {}).get("counts", {})  # a long row may take several lines
        found[name] = line | ({"counts": counts | line["counts"]} if "counts" in line else {})
    return found


@cache
def application():
    """The Typer application that `python -m streamer` runs."""
    with patch.object(typer.Typer, "__call__", autospec=True) as called:
        runpy.run_module("streamer", run_name="__main__")
    return called.call_args.args[0]


def attributes(value):
    """An answer with all of its fields, also those that its JSON leaves out."""
    if isinstance(value, msgspec.Struct):
        return {name: attributes(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, dict):  # as pairs, because a field may be added but a count may not
        return [[name, attributes(item)] for name, item in sorted(value.items())]
    return [attributes(item) for item in value] if isinstance(value, list | tuple) else value


def changes(old, new, path=""):
    """Where `new` has lost or changed something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name not in new:
                yield f"{path}.{name} is gone"
            elif name not in _ANY_VALUE or type(value) is not type(new[name]):
                yield from changes(value, new[name], f"{path}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{path}[{place}]")
    elif not _same(old, new):
        yield f"{path} was {old!r:.200} and is {new!r:.200}"


def _same(old, new):
    if isinstance(old, float) and type(new) in (int, float):
        return math.isclose(old, new, rel_tol=1e-6, abs_tol=1e-9)  # SciPy's last digits may move
    return type(old) is type(new) and old == new
