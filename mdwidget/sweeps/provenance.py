"""The files on which a stored result depends, and whether they still hold what they held."""

from __future__ import annotations

import functools
import glob
import hashlib
import json
import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

Digests = dict[str, str | None]  # by path. None stands for no file.
PATTERN = "\0"  # starts a pattern such as "*.pdb" in place of a path: its content is the names that match
_LONGEST_PATH = 4096
_SETTLED = 3.0  # seconds, after which any further change to a file shows in its times


class Files(NamedTuple):
    """What one point did with files. Its JSON is a stored format."""

    read: Digests  # as they were when first opened
    named: Digests  # never seen to be opened, but compiled code or another process may have: at the start
    changed: Digests  # those of `read` and `named` that the point changed: at its end
    written: list[str]  # named, and only written

    def to_json(self) -> str:
        return json.dumps(self._asdict(), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Files:
        entries = json.loads(text)
        read, named, changed = (dict(entries[key]) for key in ("read", "named", "changed"))
        return cls(read, named, changed, list(entries["written"]))

    def expected(self, paths: Iterable[str], outputs: Collection[str]) -> Digests:
        """The hashes that the point found. Any other of the `paths` that it names was no file then."""
        named = dict.fromkeys(paths) | self.named
        return {path: digest for path, digest in named.items() if path not in outputs} | self.read


def could_be_path(text: str) -> bool:
    return 0 < len(text) < _LONGEST_PATH and "\0" not in text and "\n" not in text


def looks_like_path(text: str) -> bool:
    """Whether it is more than a bare word, such as a column's name, which a file may share by chance."""
    return could_be_path(text) and any(mark in text for mark in "./\\")


def digests(paths: Iterable[str], folder: str = "") -> Digests:
    """The hash of each file's content. Relative paths start from `folder`."""
    return {path: _digest(path, folder) for path in paths}


def _digest(path: str, folder: str) -> str | None:
    try:
        if path.startswith(PATTERN):
            names = glob.glob(path.removeprefix(PATTERN), root_dir=folder or None, recursive=True)
            return hashlib.sha256(ascii(sorted(names)).encode()).hexdigest()
        path = os.path.join(folder, os.path.expanduser(path))
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would empty it
            return None
        # On Windows, ctime is the time of creation, and nothing tells of a change that keeps mtime.
        if os.name == "nt" or time.time() - status.st_ctime < _SETTLED:
            return _content_digest.__wrapped__(path)
        return _content_digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=4096)
def _content_digest(path: str, *status: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_unchanged(
    files: Files,
    expected: Digests,
    now: Digests,
    left_by: Mapping[tuple[str, str | None], set[int]],
    index: int,
) -> bool:
    """Whether the files are as point `index` found them or, if it updates them, as the sweep left them."""

    def is_left_by_sweep(path: str) -> bool:
        others = left_by.get((path, now[path]), ())
        return now[path] == files.changed[path] or any(other != index for other in others)

    return all(
        now[path] == digest or (path in files.changed and is_left_by_sweep(path))
        for path, digest in expected.items()
    )
