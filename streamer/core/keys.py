"""Keys that are made of several fields."""

from collections.abc import Sequence


def join_key(parts: Sequence[str]) -> str:
    r"""One key from its parts. Only the last may hold a bare slash, so no two keys collide.

    >>> print(join_key(["GET", "/a/b"]), join_key(["a/b", "c"]), join_key(["a", "b/c"]))
    GET//a/b a\/b/c a/b/c
    """
    escaped = [part.replace("\\", "\\\\").replace("/", "\\/") for part in parts[:-1]]
    return "/".join([*escaped, parts[-1]])
