"""Keys that are made of several fields."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from streamer.core.observations import MAX_DIMENSIONS, text
from streamer.errors import BadObservation, quoted

NamedKey: TypeAlias = tuple[tuple[str, str], ...]
"""Each dimension with its value."""

Key: TypeAlias = str | NamedKey


def key_of(given: str | int | Mapping[str, str | int]) -> Key:
    """An observation's key, checked."""
    if not isinstance(given, Mapping):
        return text("key", given)
    if not 1 <= len(given) <= MAX_DIMENSIONS or not all(map(str.strip, given)):
        raise BadObservation(f"a key that is an object names 1 to {MAX_DIMENSIONS} dimensions")
    return tuple((text("dimension", name), text("key", part)) for name, part in given.items())


def ordered_key(model: str, dimensions: Sequence[str], key: Key) -> str:
    """The key as a model with these dimensions files it.

    >>> ordered_key("late", ["carrier", "origin"], (("origin", "JFK"), ("carrier", "UA")))
    'UA/JFK'
    """
    if isinstance(key, str):
        return key
    if not dimensions:
        raise BadObservation(
            f'the key is an object, and "{model}" has no dimensions; name them with: '
            f"streamer define {model} --dimensions …"
        )
    if (parts := dict(key)).keys() != set(dimensions):
        wanted, found = (", ".join(map(quoted, names)) for names in (dimensions, parts))
        raise BadObservation(f'a key of "{model}" has {wanted}, and this one has {found}')
    return text("key", join_key([parts[name] for name in dimensions]))


def join_key(parts: Sequence[str]) -> str:
    r"""One key from its parts. Only the last may hold a bare slash, so no two keys collide.

    >>> print(join_key(["GET", "/a/b"]), join_key(["a/b", "c"]), join_key(["a", "b/c"]))
    GET//a/b a\/b/c a/b/c
    """
    escaped = [part.replace("\\", "\\\\").replace("/", "\\/") for part in parts[:-1]]
    return "/".join([*escaped, parts[-1]])
