"""The file of finished points: an SQLite database, in which each point is one transaction.

A point has a row for each version of the functions and files with which it has run. A row of format 1 does
not say which files it read, so its `files` is empty.
"""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .keys import Key
from .provenance import Files
from .values import from_json

VERSION = 2
_IN_A_FOLDER = "sweep.sqlite"
_APPLICATION = b"mdsw"  # SQLite's application_id, at byte 68 of the file
_CREATE = """CREATE TABLE main.points (
    point TEXT NOT NULL, repeat INTEGER NOT NULL, functions TEXT NOT NULL, files TEXT NOT NULL,
    results TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (point, repeat, functions, files)
)"""
_MIGRATIONS = {  # from each format to the present one
    0: [f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}", _CREATE],
    1: [
        "CREATE TEMP TABLE old AS SELECT * FROM points ORDER BY rowid",
        "DROP TABLE points",
        _CREATE,
        "INSERT INTO points SELECT point, repeat, functions, '', results, checksum FROM old",
        "DROP TABLE old",
    ],
    VERSION: [],
}


class _NewerFormatError(ValueError):
    pass


class Row(NamedTuple):
    functions: str  # their fingerprint
    files: Files | None  # None if unknown
    results: str  # JSON


def store_path(store: Any) -> Path:
    """The store's file. Its header is checked here, since SQLite may write to a file by opening it."""
    if not isinstance(store, str | os.PathLike) or store == "":
        raise TypeError(f"store must be the path of a file, such as 'runs.sqlite', but got {store!r}")
    path = Path(store).expanduser().absolute()
    try:
        if path.is_dir() or os.fspath(store).endswith(("/", os.sep)):
            path /= _IN_A_FOLDER
        if path.is_file():
            with path.open("rb") as file:
                header = file.read(72)
            if not header or (header.startswith(b"SQLite format 3\0") and header[68:] == _APPLICATION):
                return path
        elif not path.exists():
            return path
    except OSError as error:
        raise _unopened(path, error) from None
    raise ValueError(
        f"{path} is not the store of a sweep, and was left as it is: give store= the path of a new file"
    )


def _unopened(path: Path, error: Exception) -> ValueError:
    return ValueError(f"the store {path} cannot be opened ({error}): give another path")


def _checksum(key: Key, functions: str, files: str, results: str) -> int:
    """A row's CRC-32. SQLite has none, and would return a damaged digit or another point's row."""
    return zlib.crc32(f"{key[0]}\n{key[1]}\n{functions}\n{files}{results}".encode())


def _authorize(action: int, first: Any, second: Any, database: Any, trigger_or_view: str | None) -> int:
    """Refuse triggers and views: a file from someone else may hold SQL of its own."""
    return sqlite3.SQLITE_DENY if trigger_or_view else sqlite3.SQLITE_OK


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise _unopened(path, error) from None
        self._database.set_authorizer(_authorize)

    def close(self) -> None:
        self._database.close()

    def read(self, keys: list[Key]) -> tuple[dict[int, list[Row]], set[int]]:
        """By place in `keys`: each point's intact rows, oldest first, and the points with a damaged one."""
        rows: dict[int, list[Row]] = {}
        damaged = set()
        with self._errors_explained():
            if (version := self._version()) == 0:
                return rows, set()
            query = (
                f"SELECT functions, {'files' if version > 1 else repr('')}, results, checksum FROM points "
                "WHERE point = ? AND repeat = ? ORDER BY rowid"
            )
            for index, key in enumerate(keys):
                for functions, files, results, checksum in self._database.execute(query, key).fetchall():
                    if checksum == _checksum(key, functions, files, results):
                        row = Row(functions, Files.from_json(files) if files else None, results)
                        rows.setdefault(index, []).append(row)
                    else:
                        damaged.add(index)
        return rows, damaged

    def results(self, row: Row) -> dict[str, Any]:
        with self._errors_explained():
            return from_json(row.results)

    def prepare_to_write(self) -> None:
        """Bring the file to the present format, in one transaction. One that is only read stays as it is."""
        with self._errors_explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            for statement in (*_MIGRATIONS[self._version()], f"PRAGMA user_version = {VERSION}"):
                self._database.execute(statement)

    def write(self, key: Key, functions: str, files: str, results: str) -> None:
        row = *key, functions, files, results, _checksum(key, functions, files, results)
        self._database.execute("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)", row)

    def _version(self) -> int:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise _NewerFormatError(
                f"the store {self.path} has format {version}, and this mdwidget reads up to {VERSION}: "
                "upgrade it"
            )
        return int(version)

    @contextlib.contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except _NewerFormatError:
            raise
        except (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, EOFError) as error:
            raise ValueError(
                f"the store {self.path} cannot be used ({error}): restore it, or give another path"
            ) from None
