"""Following a dotted path into records: through members, indexes, pairs and JSON held as text."""

import re
from collections import abc
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any
from unicodedata import normalize

import numpy as np

from streamer.formats.json_levels import Unreadable, opened, parsed
from streamer.formats.values import PLAIN, Unusable, Value, to_value


class _Absent:
    def __bool__(self) -> bool:
        return False


ABSENT: Any = _Absent()
"""Stands for a field that a record does not have, which is not the same as null."""

EMPTY_LIST = Unusable("is an empty list, not one value")

PAIR_KEYS, PAIR_VALUE = ("key", "name"), "value"
"""The members of an item in a list of pairs."""

_LEAVES = PLAIN | {_Absent, Unusable, Unreadable}
_HOLDS_JSON = re.compile(r'\s*(\{|\[\s*([\[\]{"]|[-\d][-+.\deE]*\s*(,|\]\s*\Z)))')
_WRAPPERS = {
    f"{kind}{end}" for kind in ("string", "int", "double", "bool") for end in ("Value", "_value")
}


def folded(name: str) -> str:
    """A name without what people do not mean by it: case, spacing and how accents are stored."""
    return normalize("NFKC", " ".join(name.split())).casefold()


def splits(path: str) -> list[tuple[str, str | None]]:
    """A name may itself hold dots. So each way to begin a path, with what is then left of it.

    >>> splits("a.b")
    [('a', 'b'), ('a.b', None)]
    """
    return [*((path[:i], path[i + 1 :]) for i, c in enumerate(path) if c == "."), (path, None)]


def find(records: Sequence[Any], path: str) -> list[Any] | None:
    """Each record's value at a dotted path, or ABSENT; and None if no record has one.

    >>> find([{"a": {"b": 1}}, {"A.b": 2}, {"a": '{"b": 3}'}, {"a": [4]}], "a.b")[:3]
    [1, 2, 3]
    """
    if (exact := _exact(records, path)) is not None:
        return opened(exact)
    direct, held = [], []
    for name, rest in splits(path):
        if (members := _members(records, name)) is not None:
            members = opened(members)
            direct.append(members if rest is None else find(members, rest))
            held.append(None if rest is None else _find_held(members, rest))
    return _first(*direct, *held)


def find_in(values: Sequence[Any], path: str) -> list[Any] | None:
    """As `find`, in cells or items, which may themselves be JSON as text or lists of pairs."""
    return _first(find(values, path), _find_held(values, path))


def from_json(values: Sequence[Any], otherwise: Sequence[Any] | None = None) -> list[Any]:
    """What each text holds if it starts as an object or array does, and else `otherwise`'s item."""
    rows = [row for row, v in enumerate(values) if type(v) is str and _HOLDS_JSON.match(v)]
    result = [ABSENT] * len(values) if otherwise is None else list(otherwise)
    for row, value in zip(rows, parsed([values[row] for row in rows]), strict=True):
        result[row] = value
    return result


def as_list(value: Any) -> list[Any] | None:
    """None for what is not an array."""
    if type(value) is list:
        return value
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else None
    is_array = isinstance(value, abc.Sequence) and not isinstance(value, str | bytes)
    return list(value) if is_array else None


def as_values(found: Sequence[Any]) -> Sequence[Value]:
    """A column, from what was found."""
    if PLAIN.issuperset(map(type, found)):
        return found
    return [v if type(v) in PLAIN else None if v is ABSENT else _as_value(v) for v in found]


def _as_value(thing: Any) -> Value:
    if isinstance(thing, Unusable):
        return thing
    return EMPTY_LIST if type(thing) is not dict and as_list(thing) == [] else to_value(thing)


def _exact(values: Sequence[Any], path: str) -> list[Any] | None:
    """The usual case: every record has the path as it is spelled, through dicts alone."""
    found: Any = values
    try:
        for name in path.split("."):
            if set(map(type, found)) != {dict}:
                return None
            found = list(map(itemgetter(name), found))
    except KeyError:
        return None
    return list(found)


def _first(*candidates: list[Any] | None) -> list[Any] | None:
    found = None
    for values in filter(None, candidates):
        if found:
            values = [b if a is ABSENT else a for a, b in zip(found, values, strict=True)]
        found = values
    return found


def _find_held(values: Sequence[Any], path: str) -> list[Any] | None:
    types = set(map(type, values))
    found: list[list[Any] | None] = []
    if Unreadable in types:
        found.append([v if type(v) is Unreadable else ABSENT for v in values])
    if str in types:
        found.append(find_in(from_json(values), path))
    is_index = path.partition(".")[0].isdecimal()
    if not types <= _LEAVES | {dict} and not is_index:
        wrapped = find(_by_key(values), path)
        found.append(wrapped and opened([_unwrapped(v) if type(v) is dict else v for v in wrapped]))
    return _first(*found)


def _by_key(values: Sequence[Any]) -> list[dict[Any, Any]]:
    """A dict for each list of pairs: OpenTelemetry's attributes, AWS's tags, a map of Arrow's."""
    lists = [v if type(v) is list else as_list(v) or [] for v in values]
    items = opened(list(chain.from_iterable(lists)))
    if tuple in set(map(type, items)):
        items = [_pair(*item) if type(item) is tuple and len(item) == 2 else item for item in items]
    keys = _first(*(_members(items, name) for name in PAIR_KEYS))
    if not keys or not (held := _members(items, PAIR_VALUE)):
        return []
    pairs = zip([key if type(key) is str else None for key in opened(keys)], held, strict=True)
    return list(map(dict, map(islice, repeat(pairs), map(len, lists))))


def _pair(key: object, value: object) -> dict[str, object]:
    return {PAIR_KEYS[0]: key, PAIR_VALUE: value}


def _unwrapped(value: dict[str, Any]) -> Any:
    """OpenTelemetry writes {"stringValue": "x"} for "x"."""
    if not _WRAPPERS.isdisjoint(value) and len(value) > 1:  # the other kinds may be there as null
        members = zip(value, opened(list(value.values())), strict=True)
        value = {name: member for name, member in members if member is not None}
    if len(value) == 1 and (name := next(iter(value))) in _WRAPPERS:
        return value[name]
    return value or None


def _members(records: Sequence[Any], name: str) -> list[Any] | None:
    types = set(map(type, records))
    if types <= _LEAVES:
        return None
    if types <= _LEAVES | {dict}:  # the usual case, with no call for each record
        dicts = records if len(types) == 1 else [r if type(r) is dict else {} for r in records]
        if not (near := _near(name, set().union(*dicts))):
            return None
        if len(near) == 1:
            return list(map(dict.get, dicts, repeat(near[0]), repeat(ABSENT)))
    elif types <= _LEAVES | {list} and not name.isdecimal():
        return None
    members = [_member(record, name) for record in records]
    return members if any(member is not ABSENT for member in members) else None


def _member(record: Any, name: str) -> object:
    if isinstance(record, dict | abc.Mapping):
        near = [name] if name in record else _near(name, record)
        return record[near[0]] if len(near) == 1 else ABSENT
    if isinstance(record, list) or type(record) is tuple or _is_array(record):
        is_index = name.isdecimal() and len(name) < 10 and int(name) < len(record)
        return record[int(name)] if is_index else ABSENT
    return ABSENT if type(record) in _LEAVES else getattr(record, name, ABSENT)


def _is_array(thing: object) -> bool:
    return type(thing) is np.ndarray and thing.ndim > 0


def _near(name: str, names: Iterable[object]) -> list[str]:
    wanted = _folded_name(name)
    texts = (each for each in names if isinstance(each, str))
    return [t for t in texts if t == name or (len(t) < 200 and _folded_name(t) == wanted)]


_folded_name = lru_cache(4096)(folded)
