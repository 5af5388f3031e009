"""The `redis-server` on PATH."""

from pathlib import Path

from scripts.programs import find
from scripts.servers.server import HOST, Server


class Redis(Server):
    """Redis with an append-only file and no eviction.

    `arguments` come last on its command line, so they win: `Redis("--maxmemory", "2mb")`.
    They may be changed between starts.
    """

    ready_line = "Ready to accept connections"

    def __init__(
        self, *arguments: str, directory: Path | None = None, port: int | None = None
    ) -> None:
        self._program = find("redis-server")
        super().__init__(directory, port)
        self.arguments = list(arguments)

    @property
    def url(self) -> str:
        return f"redis://{self.address}/0"

    def _prepare(self) -> list[str]:
        return [
            self._program,
            *("--bind", HOST, "--port", str(self.port), "--dir", str(self.directory)),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"),
            *self.arguments,
        ]
