"""The paths that a feed is given."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from streamer.errors import BadRequest
from streamer.formats.unpacking import FilePath, cannot_read, name_of


def paths_in(data: Any) -> tuple[list[FilePath], Any]:
    """The paths that Python's `data` is, if any; and the data, which a look must not use up."""
    if isinstance(data, str | os.PathLike):
        return [data], data
    if not isinstance(data, list | tuple | set | Iterator) or hasattr(data, "readline"):
        return [], data
    items: Iterable[Any] = iter(data)
    first = list(islice(items, 1))
    items = chain(first, items)
    if not (first and isinstance(first[0], str | os.PathLike)):
        return [], items
    paths = list(items)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise BadRequest("feed either paths or records, not both")
    return paths, paths


def check_all(paths: Sequence[FilePath]) -> None:
    """Before the first is read: each is there, and is named only once."""
    seen: dict[object, FilePath] = {}
    for path in paths:
        try:
            status = os.stat(0 if path == "-" else path)  # noqa: PTH116
        except (OSError, ValueError) as error:
            raise cannot_read(name_of(path), error) from None
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.fspath(path)
        if identity in seen:
            raise BadRequest(
                f"{name_of(seen[identity])} and {name_of(path)} are one file, "
                "which would count twice"
            )
        seen[identity] = path
