"""A checked write, held on disk, so that it can be sent whole or counted again."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import msgspec

from streamer.core.observations import Observation, decode_trusted
from streamer.counting.tally import Tally
from streamer.errors import BadObservation, Unavailable

OnBad: TypeAlias = Callable[[int, BadObservation], None]


class Spool:
    """The chunks of observations that a tally accepted."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.observations = 0
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115 (see `close`)

    def fill(self, chunks: Iterable[Sequence[Observation]], on_bad: OnBad | None) -> None:
        seen = 0
        for chunk in chunks:
            refused = dict(self.tally.add(chunk))
            for index, error in refused.items():
                if on_bad is None:
                    raise error.at(f"item {seen + index + 1}")
                on_bad(index, error)
            seen += len(chunk)
            self._append([o for i, o in enumerate(chunk) if i not in refused] if refused else chunk)

    def __iter__(self) -> Iterator[Sequence[Observation]]:
        self._file.seek(0)
        return map(decode_trusted, self._file)

    def refill(self, tally: Tally) -> None:
        """Add everything to another tally, all of it or none."""
        for chunk in self:
            for _, error in tally.add(chunk):
                raise error

    def close(self) -> None:
        self._file.close()

    def _append(self, chunk: Sequence[Observation]) -> None:
        if chunk:
            try:
                self.size += self._file.write(msgspec.json.encode(list(chunk)) + b"\n")
            except OSError as error:
                raise Unavailable(f"cannot write a temporary file: {error}") from error
            self.observations += len(chunk)
