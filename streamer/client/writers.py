"""What the two ways of writing, through Kafka and straight to a store, have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import sleep
from typing import TYPE_CHECKING, Protocol, TypeAlias

from streamer.client.spool import Spool
from streamer.core.observations import Observation
from streamer.counting.deleting import Selection
from streamer.counting.forgetting import Forget, Forgotten

if TYPE_CHECKING:
    from streamer.counting.admission import Admission
    from streamer.counting.tally import Tally
    from streamer.kafka.cluster import Cluster
    from streamer.mapping.chunks import Chunk

Wait: TypeAlias = Iterator[float]
"""Ends once a write is counted. Each step looks, and gives the seconds to pause before the next.

So the caller chooses whether to wait and how, and no thread or lock need be held meanwhile.
"""


def sit_out(wait: Wait) -> None:
    for pause in wait:
        sleep(pause)


class Writer(Protocol):
    @property
    def cluster(self) -> "Cluster | None": ...

    @property
    def admission(self) -> "Admission | None":
        """None if the workers decide what is let in."""

    def send(self, observations: Sequence[Observation]) -> None:
        """Start writing these, each for itself. A failure goes to the writer's `FailedWrites`."""

    def flush(self) -> Wait:
        """Finish what `send` started. The wait, for all writes so far, fails when workers stall."""

    def held(self, chunk: "Chunk") -> bytes:
        """A chunk as it is to wait in a spool."""

    def write(self, tally: "Tally", spool: Spool, committing: Callable[[], object]) -> Wait:
        """Write all or nothing. `committing` is called at the last moment for giving up.

        If that returns a Receipt, it is filled in.
        """

    def define(self, definitions: Mapping[str, Mapping[str, object]]) -> None: ...

    def delete(self, selection: Selection) -> list[str]: ...

    def forget(self, name: str, asked: Forget) -> Forgotten: ...

    def recount(self, name: str, accept_loss: bool) -> Wait:
        """Empty a model, so that workers count its topic again."""

    def caught_up(self, name: str) -> Wait:
        """Until all that Kafka now has for a model is counted."""

    def close(self) -> None: ...
