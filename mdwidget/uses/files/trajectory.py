"""A trajectory file that is whole after every frame, and is open only while one is added."""

from __future__ import annotations

import errno
import os
import threading
import uuid
import weakref
from pathlib import Path

from ...physics.system import System
from ...simulation.recording import Frame
from .trajectory_formats import FORMATS

_writers: weakref.WeakValueDictionary[str, TrajectoryFile] = weakref.WeakValueDictionary()


class TrajectoryFile:
    def __init__(self, path: str | os.PathLike[str], system: System, first: Frame, every: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path is a {type(path).__name__}: give a file name such as 'run.dcd'")
        given = Path(path).expanduser()
        if given.suffix.lower() not in FORMATS:
            raise ValueError(f"cannot record to {str(path)!r}: end its name in one of {', '.join(FORMATS)}")
        target = given.resolve()  # so that it stays put if the working directory changes
        if not target.parent.is_dir():
            raise FileNotFoundError(f"cannot record to {given}: make the folder {target.parent} first")
        if target.exists() and not target.is_file():
            raise ValueError(f"cannot record to {given}, which is not a plain file: choose another name")
        self.path, self.frames, self.closed = str(target), 1, False
        self._format = FORMATS[given.suffix.lower()](system, first, every)
        self._lock = threading.RLock()
        try:
            self._begin(target, self._format.encode(first, 0))
        except OSError as error:
            raise OSError(
                error.errno, f"cannot record to {given}: {error.strerror}. Try another file"
            ) from None
        _writers[self.path] = self

    def _begin(self, target: Path, data: bytes) -> None:
        """What is there already stays untouched until the first frame is on the disk."""
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            draft.write_bytes(data)
            if earlier := _writers.get(self.path):
                earlier.close()
            if target.exists() and target.stat().st_size:
                target.replace(f"{target}.bak")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        self._size, self._inode = len(data), target.stat().st_ino

    def close(self) -> None:
        with self._lock:
            self.closed = True

    def append(self, frame: Frame) -> None:
        with self._lock:
            if self.closed:
                return
            try:
                self._add(self._format.encode(frame, self.frames))
            except OSError as error:
                self.closed = True
                raise OSError(
                    error.errno,
                    f"cannot add step {frame.step} to {self.path}: {error.strerror}. Its recording has "
                    f"stopped after frame {self.frames}. The simulation can go on: record it to another file",
                ) from None
            self._format.check(frame, self.frames - 1, self.path)

    def _add(self, data: bytes) -> None:
        with open(self.path, "r+b", buffering=0) as file:
            found = os.fstat(file.fileno())
            if (found.st_size, found.st_ino) != (self._size, self._inode):
                raise OSError(errno.EBUSY, "Something else has changed the file")
            try:
                file.seek(self._size)
                rest = memoryview(data)
                while rest:  # a disk that fills up takes a part, and refuses only the next write
                    rest = rest[file.write(rest) :]
                self._format.count(file, self.frames + 1)
            except BaseException:
                file.truncate(self._size)
                raise
        self._size, self.frames = self._size + len(data), self.frames + 1
