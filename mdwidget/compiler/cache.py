"""The kernel cache: compiled code by the hash of everything it was made from, in memory and on disk."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")
_DIGEST_BYTES = 32


def cache_directory() -> Path:
    import platformdirs

    return Path(os.environ.get("MDWIDGET_CACHE") or platformdirs.user_cache_dir("mdwidget"))


def content_hash(*pieces: object) -> str:
    return hashlib.sha256(repr(pieces).encode()).hexdigest()[:32]


def source_hash(*folders: Path) -> str:
    """A hash that changes whenever any Python file in these folders does."""
    return content_hash([path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))])


def _read(path: Path) -> bytes | None:
    """An entry starts with its own checksum, so a damaged one is compiled again and never run."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _write(path: Path, code: bytes) -> None:
    partial = path.with_name(f"{path.name}.{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(code).digest() + code)
        partial.chmod(0o644)
        partial.replace(path)
    except OSError as error:
        warnings.warn(
            f"kernels cannot be saved in {path.parent} ({error.strerror}), so each new process compiles "
            "them again: set MDWIDGET_CACHE to a folder that you can write to",
            stacklevel=1,
        )
    finally:
        with contextlib.suppress(OSError):  # it is gone, or was never made
            partial.unlink()


class KernelCache(Generic[T]):
    """Holds what `load` makes of compiled bytes. Threads that want the same entry compile it once."""

    def __init__(self, folder: str, load: Callable[[bytes], T]) -> None:
        self._folder, self._load = folder, load
        self._loaded: dict[str, T] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get(self, key: str, build: Callable[[], bytes]) -> tuple[T, bool]:
        """The entry, and whether it was there already."""
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._loaded:
                return self._loaded[key], True
            path = cache_directory() / self._folder / key
            code = _read(path)
            cached = code is not None
            if code is None:
                code = build()
                _write(path, code)
            self._loaded[key] = self._load(code)
            return self._loaded[key], cached
