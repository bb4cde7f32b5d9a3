"""The file of finished points: an SQLite database, in which each point is one transaction."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path
from typing import Any

from .keys import Key
from .values import from_json

VERSION = 1
_APPLICATION = b"mdsw"  # SQLite's application_id, at byte 68 of the file
_CREATE = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {int.from_bytes(_APPLICATION)};
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS points (
    point TEXT NOT NULL, repeat INTEGER NOT NULL, functions TEXT NOT NULL, results TEXT NOT NULL,
    PRIMARY KEY (point, repeat)
);
COMMIT;
"""


def store_path(store: Any) -> Path:
    """Reads the header itself, since SQLite may write to a database just by opening it."""
    if not isinstance(store, str | os.PathLike):
        raise TypeError(f"store must be the path of a file, such as 'runs.sqlite', but got {store!r}")
    path = Path(store).expanduser().absolute()
    if path.is_file():
        with path.open("rb") as file:
            header = file.read(72)
        if not header or (header.startswith(b"SQLite format 3\0") and header[68:] == _APPLICATION):
            return path
    elif not path.exists():
        return path
    what = "a folder" if path.is_dir() else "not the store of a sweep"
    raise ValueError(f"{path} is {what}, and was left as it is: give store= the path of a new file")


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise ValueError(f"the store {path} cannot be opened ({error}): give another path") from None

    def close(self) -> None:
        self._database.close()

    def read(self, keys: list[Key]) -> dict[int, tuple[str, dict[str, Any]]]:
        """By place in `keys`: the fingerprint of the functions, and the results."""
        query = "SELECT functions, results FROM points WHERE point = ? AND repeat = ?"
        try:
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._database.executescript(_CREATE)
            if version <= VERSION:
                rows = (
                    (index, self._database.execute(query, key).fetchone()) for index, key in enumerate(keys)
                )
                return {index: (row[0], from_json(row[1])) for index, row in rows if row}
        except (sqlite3.Error, ValueError, EOFError) as error:
            raise ValueError(
                f"the store {self.path} cannot be used ({error}): restore it, or give another path"
            ) from None
        raise ValueError(
            f"the store {self.path} has format {version}, and this mdwidget reads up to {VERSION}: upgrade it"
        )

    def write(self, key: Key, functions: str, results: str) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?)", (*key, functions, results)
        )
