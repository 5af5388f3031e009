"""A checked write, held on disk, so that it can be sent whole or counted again."""

import tempfile
from collections.abc import Iterator

from streamer.errors import Unavailable


class Spool:
    """Parts of a write, in whatever form its writer gave them."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._file = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115 (see `close`)

    @property
    def size(self) -> int:
        return sum(self._sizes)

    def append(self, part: bytes) -> None:
        try:
            self._sizes.append(self._file.write(part))
        except OSError as error:
            raise Unavailable(f"cannot write a temporary file: {error}") from error

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return map(self._file.read, self._sizes)

    def close(self) -> None:
        self._file.close()
