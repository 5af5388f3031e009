"""The Prometheus and the Alertmanager on PATH. JSON is YAML, so their settings are dicts."""

import json
from collections.abc import Mapping

from scripts.programs import find
from scripts.servers.server import Server


class _Configured(Server):
    program: str
    flags: tuple[str, ...]

    def __init__(self, configuration: Mapping[str, object], port: int | None = None) -> None:
        self._program = find(self.program)
        super().__init__(None, port)
        self._configuration = configuration

    def _prepare(self) -> list[str]:
        file = self.directory / "configuration.yml"
        file.write_text(json.dumps(self._configuration))
        listen = f"--web.listen-address={self.address}"
        return [self._program, f"--config.file={file}", listen, *self.flags]


class Prometheus(_Configured):
    program = "prometheus"
    flags = ("--storage.tsdb.path=data",)
    ready_line = "Server is ready to receive web requests"


class Alertmanager(_Configured):
    program = "prometheus-alertmanager"
    flags = ("--storage.path=data", "--cluster.listen-address=")  # or it listens on 0.0.0.0:9094
    ready_line = "Listening on"
