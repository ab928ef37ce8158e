"""The SQLite file in which `serve --state-dir` keeps the tables' items and the queues' messages.

Tables and queues go by their logical ids, since the emulator makes up new names at every start.

It has a rollback journal and no write-ahead log. SQLite silently drops the end of a damaged log, whereas
this way all that was acknowledged is in the one file that `check` reads.
"""

import json
import shutil
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

#: The format that this release writes, which is also the newest that it can read.
FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"Bell")
#: A write waits this long for a backup that is reading the file.
_BUSY_SECONDS = 60
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    resource TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    UNIQUE (kind, resource, key)
);
"""

Kind = Literal["item", "message"]


class Entry(NamedTuple):
    """An item of a table, or a message on a queue."""

    kind: Kind
    #: The logical id of the table or queue.
    resource: str
    key: str
    #: In a write, None deletes the entry.
    value: dict[str, Any] | None


class Damaged(Exception):
    """The file is not a whole store of Bellpull's. The message says what is wrong with it."""


class Newer(Exception):
    """A later release wrote the file. The message is its format."""


class StateFile:
    """An open store, which threads may share."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS, check_same_thread=False
        )
        self._connection.execute("PRAGMA synchronous = EXTRA")
        self._lock = threading.Lock()

    def entries(self, kind: Kind, resource: str | None = None) -> Iterator[Entry]:
        """Yields the entries, or those of one table or queue, in the order of their last writes."""
        query = (
            "SELECT resource, key, value FROM entries"
            " WHERE kind = ? AND resource = coalesce(?, resource) ORDER BY position"
        )
        for found_resource, key, value in self._connection.execute(query, (kind, resource)):
            yield Entry(kind, found_resource, key, json.loads(value))

    def write(self, entries: Iterable[Entry]) -> None:
        """Returns once all the entries are on the disk. If it raises `sqlite3.Error`, none of them is."""
        with self._lock, self._connection as transaction:
            for kind, resource, key, value in entries:
                if value is None:
                    statement = "DELETE FROM entries WHERE kind = ? AND resource = ? AND key = ?"
                    transaction.execute(statement, (kind, resource, key))
                else:
                    row = (kind, resource, key, json.dumps(value, separators=(",", ":")))
                    transaction.execute(
                        "REPLACE INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", (*row, _checksum(row))
                    )

    def close(self) -> None:
        self._connection.close()


def journal_of(path: Path) -> Path:
    """Returns the file in which a write that was cut off has left what undoes it."""
    return path.with_name(f"{path.name}-journal")


def create(path: Path) -> None:
    """Creates an empty store. It gets its name only once it is whole, so an empty file is always damage."""
    draft = path.with_name(f"{path.name}.new")
    for left_over in (draft, journal_of(draft)):
        left_over.unlink(missing_ok=True)
    draft.touch(mode=0o600)  # SQLite gives the journal the same mode.
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_SCHEMA)
    draft.replace(path)


def check(path: Path) -> None:
    """Raises `Damaged` or `Newer`. It reads a copy, since SQLite changes a file that has a journal."""
    if not path.is_file():
        raise Damaged("the file is missing")
    with tempfile.TemporaryDirectory(prefix="bellpull-") as folder:
        for part in filter(Path.exists, (path, journal_of(path))):
            shutil.copyfile(part, Path(folder, part.name))
        try:
            with closing(sqlite3.connect(Path(folder, path.name))) as connection:
                _check_format(connection)
                _check_entries(connection)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            # SQLite quotes text that it cannot decode, which may be anything.
            raise Damaged(str(error).partition(" with text ")[0]) from None


def _check_format(connection: sqlite3.Connection) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if application != _APPLICATION_ID or version < 1:
        raise Damaged("it is empty, or another program's")
    if version > FORMAT:
        raise Newer(version)


def _check_entries(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise Damaged(verdict.splitlines()[-1])
    # SQLite checks its own structure, but would not notice changed bytes within a value.
    query = "SELECT position, checksum, kind, resource, key, value FROM entries"
    for position, checksum, *row in connection.execute(query):
        if checksum != _checksum(row):
            raise Damaged(f"entry {position} does not match its checksum")


def _checksum(row: Iterable[object]) -> int:
    return zlib.crc32("\n".join(map(str, row)).encode())
