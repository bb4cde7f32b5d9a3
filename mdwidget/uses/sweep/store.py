"""The file of finished points: an SQLite database, in which each point is one transaction."""

from __future__ import annotations

import os
import sqlite3
import zlib
from pathlib import Path
from typing import Any

from .keys import Key
from .report import warn
from .values import from_json

VERSION = 1
_IN_A_FOLDER = "sweep.sqlite"
_APPLICATION = b"mdsw"  # SQLite's application_id, at byte 68 of the file
_CREATE = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {int.from_bytes(_APPLICATION)};
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS points (
    point TEXT NOT NULL, repeat INTEGER NOT NULL, functions TEXT NOT NULL, results TEXT NOT NULL,
    checksum INTEGER NOT NULL, PRIMARY KEY (point, repeat)
);
COMMIT;
"""


def store_path(store: Any) -> Path:
    """Reads the header itself, since SQLite may write to a database just by opening it."""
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


def _checksum(key: Key, functions: str, results: str) -> int:
    """SQLite has none, and would hand over a damaged digit or another point's row."""
    return zlib.crc32(f"{key[0]}\n{key[1]}\n{functions}\n{results}".encode())


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise _unopened(path, error) from None

    def close(self) -> None:
        self._database.close()

    def read(self, keys: list[Key]) -> dict[int, tuple[str, dict[str, Any]]]:
        """By place in `keys`: the fingerprint of the functions, and the results."""
        try:
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._database.executescript(_CREATE)
            if version <= VERSION:
                return self._sound_rows(keys)
        except (sqlite3.Error, ValueError, EOFError) as error:
            raise ValueError(
                f"the store {self.path} cannot be used ({error}): restore it, or give another path"
            ) from None
        raise ValueError(
            f"the store {self.path} has format {version}, and this mdwidget reads up to {VERSION}: upgrade it"
        )

    def _sound_rows(self, keys: list[Key]) -> dict[int, tuple[str, dict[str, Any]]]:
        query = "SELECT functions, results, checksum FROM points WHERE point = ? AND repeat = ?"
        rows, damaged = {}, 0
        for index, key in enumerate(keys):
            for functions, results, checksum in self._database.execute(query, key).fetchall():
                if checksum == _checksum(key, functions, results):
                    rows[index] = functions, from_json(results)
                else:
                    damaged += 1
        if damaged:
            warn(f"{damaged:,} of these {len(keys):,} points are damaged in {self.path}, and will run again")
        return rows

    def write(self, key: Key, functions: str, results: str) -> None:
        row = *key, functions, results, _checksum(key, functions, results)
        self._database.execute("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?)", row)
