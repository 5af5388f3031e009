"""A release's folder of fixtures, and copies of its stores that a test may change."""

import json
import lzma
from contextlib import ExitStack, contextmanager
from pathlib import Path

import streamer
from scripts.servers import Redis

NAMESPACE = "frozen"
"""Of the Redis dump and the topics. The name of the mapped topic starts with it too."""
STORES = ("streamer.db", "dump.rdb", "export.jsonl")


class Frozen:
    def __init__(self, folder: Path):
        self.folder = folder

    @classmethod
    def all(cls):
        folders = (file.parent for file in Path(__file__).parent.glob("*/dump.rdb.xz"))
        return [cls(folder) for folder in sorted(folders)]

    def __str__(self):
        return self.folder.name

    def read(self, name):
        data = lzma.decompress((self.folder / f"{name}.xz").read_bytes())
        return json.loads(data) if name.endswith(".json") else data

    def write(self, name, data):
        data = json.dumps(data, indent=1).encode() if name.endswith(".json") else data
        (self.folder / f"{name}.xz").write_bytes(lzma.compress(data))

    def copy(self, name, directory):
        (directory / name).write_bytes(self.read(name))
        return directory / name

    @contextmanager
    def redis(self):
        """A server of its own, started from the dump."""
        server = Redis("--appendonly", "no")
        self.copy("dump.rdb", server.directory)
        with server:
            yield server

    @contextmanager
    def opened(self, fixture):
        """A client of one of `STORES`. Its files are in the current directory."""
        with ExitStack() as stack:
            if fixture == "dump.rdb":
                store = stack.enter_context(self.redis()).url
            else:
                store = self.copy(fixture, Path()) if fixture == "streamer.db" else "fed.db"
            beliefs = stack.enter_context(streamer.connect(store=store, namespace=NAMESPACE))
            if fixture == "export.jsonl":
                beliefs.feed(self.copy(fixture, Path()))
            yield beliefs
