"""An SQLite file that several threads and processes share."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from streamer.errors import Conflict, Unavailable, printable
from streamer.store.formats import check_format

_APPLICATION_ID = int.from_bytes(b"strm")
_PATIENCE = 60.0
_OLDEST = (3, 24)
"""The first SQLite with ON CONFLICT DO UPDATE."""


class SqliteFile:
    """Transactions on a pool of connections, so that a long write holds up no reader."""

    def __init__(self, path: str) -> None:
        self.address = printable(path)
        self._path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (that may raise)
        self._idle: list[sqlite3.Connection] = []
        self._writing = threading.Lock()  # SQLite's own wait for a lock is a sleep and a retry
        _files[id(self)] = self

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    def close(self) -> None:
        with suppress(IndexError):  # another thread may take the last one
            while True:
                self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                with db:
                    db.execute(begin)
                    yield db
            finally:
                self._idle.append(db)
        except sqlite3.Error as error:
            raise Unavailable(f"cannot use the store {self.address}", error) from error

    def _connect(self) -> sqlite3.Connection:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise Conflict(
                f"this Python has SQLite {sqlite3.sqlite_version}, and the store {self.address} "
                f"needs {_OLDEST[0]}.{_OLDEST[1]} or later; use a Python with a newer SQLite, "
                "or set STREAMER_STORE to a Redis"
            )
        db = sqlite3.connect(
            self._path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
        )
        try:
            if self._is_empty(db):
                self._create(db)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise Conflict(f"{self.address} is another program's database, not a store")
            check_format(db.execute("PRAGMA user_version").fetchone()[0], self.address)
        except BaseException:
            db.close()
            raise
        return db

    def _create(self, db: sqlite3.Connection) -> None:
        """Lay out a new file, unless another process gets there first."""
        schema = files(__package__).joinpath("schema.sql").read_text()
        deadline = time.monotonic() + _PATIENCE
        while self._is_empty(db):
            try:
                db.execute("PRAGMA journal_mode = WAL")  # does not wait for a lock as others do
                db.executescript(
                    f"BEGIN IMMEDIATE; {schema}; PRAGMA application_id = {_APPLICATION_ID};"
                    "PRAGMA user_version = 1; COMMIT"
                )
            except sqlite3.OperationalError as error:
                db.rollback()
                busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if self._is_empty(db) and not (busy and time.monotonic() < deadline):
                    raise
                time.sleep(0.01)

    @staticmethod
    def _is_empty(db: sqlite3.Connection) -> bool:
        return db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchone() is None


_files: weakref.WeakValueDictionary[int, SqliteFile] = weakref.WeakValueDictionary()


def _before_fork() -> None:
    """A child that inherits a connection believes that it has the file's locks, and takes none.

    Then the parent's last close deletes the log that the child's own connections write to.
    """
    for reference in _files.valuerefs():
        if file := reference():
            file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
