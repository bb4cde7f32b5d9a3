"""A trajectory file that is whole after every frame, and is open only while some are added."""

from __future__ import annotations

import contextlib
import errno
import io
import math
import mmap
import os
import shutil
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from ...base.atomic import replacing
from ...model.system import System
from . import topology
from .background import Background
from .backups import numbered
from .dcd import Dcd
from .format import Format, Frame, StoredFrame
from .xtc import Xtc
from .xyz import Xyz

FORMATS: dict[str, type[Format]] = {".dcd": Dcd, ".xtc": Xtc, ".xyz": Xyz}
_SAME_TIME = 3e-7  # as a share: files hold times in single precision

_writers: weakref.WeakValueDictionary[Path, TrajectoryFile] = weakref.WeakValueDictionary()
_opening = threading.RLock()


class TrajectoryFile:
    """The newest frames are under the name that was given. Earlier files move to numbered names."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        system: System,
        now: Frame,
        every: int,
        append: bool,
        has_topology: bool,
    ) -> None:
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
        self.paths, self.frames, self.closed, self.last_step = [str(target)], 0, False, now.step
        self._target, self._every = target, every
        self.topology: Path | None = None
        self._moved_topology: Path | None = None
        self._system = system if has_topology else None
        self._format = FORMATS[given.suffix.lower()](system, every)
        self._lock, self._background = threading.RLock(), Background()
        with _opening:
            if earlier := _writers.get(target):
                earlier.wait()
            with earlier._lock if earlier else contextlib.nullcontext():
                try:
                    moved = self._continue(now) if append and _has_content(target) else self._begin(now)
                    if not self.topology and self._system:
                        self.topology = topology.provide(target, self._system, now, is_new=False)
                except OSError as error:
                    reason = f"cannot record to {given}: {error.strerror}. Try another file"
                    raise OSError(error.errno, reason) from None
                except OverflowError as error:
                    raise ValueError(f"cannot record to {given}: {error}. Record to .xyz") from None
                if earlier:
                    earlier.closed = True
                    earlier.paths[-1] = str(moved or target)
                    earlier.topology = self._moved_topology if moved else earlier.topology
            _writers[target] = self

    def close(self) -> None:
        self.wait()
        with self._lock:
            self.closed = True

    def append(self, frames: Sequence[Frame], *, overlap: bool) -> None:
        """With `overlap` it returns before they are written. A failure closes it: see `take_failure`."""
        self._background.run(lambda: self._append(deque(frames)), overlap=overlap)

    def wait(self) -> None:
        """Until the frames that were appended are in the file."""
        self._background.wait()

    def take_failure(self) -> Exception | None:
        return self._background.take_failure()

    def _append(self, frames: deque[Frame]) -> None:
        with self._lock:
            step = frames[-1].step
            try:
                while frames and not self.closed:
                    if moved := self._add(frames):
                        self.paths.insert(-1, str(moved))
            except Exception as error:
                self.closed = True
                if not isinstance(error, OSError | OverflowError):
                    raise
                code, cause = (error.errno, error.strerror) if isinstance(error, OSError) else (None, error)
                raise OSError(
                    code or errno.EINVAL,
                    f"cannot add step {frames[0].step if frames else step} to {self._target}: {cause}. "
                    f"Its recording has stopped after frame {self.frames}. "
                    "The simulation can go on: record it to another file",
                ) from None

    # Each of the next three returns the numbered name that it has given to the file before, if any.

    def _begin(self, frame: Frame) -> Path | None:
        """Start a new file. If that fails, the old one is back under its name."""
        self._format.begin(frame)
        data, target, moved = self._format.header(1) + self._format.encode(frame), self._target, None
        if _has_content(target):
            with numbered(target) as moved:
                target.replace(moved)
        try:
            with open(target, "ab", buffering=0) as file:  # which never empties another process's file
                self._size, self._inode = 0, os.fstat(file.fileno()).st_ino
                self._check_unchanged(file)
                self._extend(file, data, b"")
        except BaseException:
            if not _has_content(target):
                with contextlib.suppress(OSError):
                    moved.replace(target) if moved else target.unlink()
            raise
        self.frames, self.last_step = 1, frame.step
        self._moved_topology = moved and topology.follow(target, moved)
        self.topology = topology.provide(target, self._system, frame, is_new=True) if self._system else None
        return moved

    def _add(self, frames: deque[Frame]) -> Path | None:
        """Take frames off the queue as they are written, up to the first that needs a new file."""
        with open(self._target, "r+b", buffering=0) as file:
            self._check_unchanged(file)
            while frames and self._format.admit(frames[0], self.frames):
                self._extend(file, self._format.encode(frames[0]), self._format.header(self.frames + 1))
                self.frames, self.last_step = self.frames + 1, frames.popleft().step
        if not frames:
            return None
        moved = self._begin(frames[0])
        frames.popleft()
        return moved

    def _continue(self, now: Frame) -> Path | None:
        """Take the file up at the simulation's step, and write that step only if a frame is due."""
        with open(self._target, "r+b", buffering=0) as file:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                try:
                    frames = self._format.scan(data, now)
                except ValueError as error:
                    raise ValueError(
                        f"cannot append to {self._target}: {error}. Record to another file, or leave out "
                        "append=True, and this one is kept under a numbered name"
                    ) from None
                kept = len(frames)
                while kept and _is_later(frames[kept - 1], now):
                    kept -= 1
                # A file that begins at this very step is of this run only if it begins with these atoms.
                if kept == 1 and frames[0].step == now.step:
                    kept = int(data[frames[0].start : frames[0].end] == self._format.encode(now))
                if 0 < kept < len(frames):
                    self._keep_abandoned(data, frames, kept)
            if kept:
                self._size, self._inode = frames[kept - 1].end, os.fstat(file.fileno()).st_ino
                _write_at(file, 0, self._format.header(kept))
                file.truncate(self._size)
            elif not frames:
                file.truncate(0)  # it was cut short in its first frame
        if not kept:
            return self._begin(now)
        self.frames, self.last_step = kept, frames[kept - 1].step
        return self._add(deque([now])) if now.step - self.last_step >= self._every else None

    def _keep_abandoned(self, data: mmap.mmap, frames: list[StoredFrame], first: int) -> None:
        """Frames past the checkpoint get a file of their own, since the run may now take another course."""
        with numbered(self._target, "abandoned") as name, replacing(name) as file:
            file.write(self._format.header(len(frames) - first, first))
            data.seek(frames[first].start)
            shutil.copyfileobj(data, file)
            file.truncate(file.tell() - (len(data) - frames[-1].end))

    def _check_unchanged(self, file: io.FileIO) -> None:
        found = os.fstat(file.fileno())
        if (found.st_size, found.st_ino) != (self._size, self._inode):
            raise OSError(errno.EBUSY, "Something else has changed the file")

    def _extend(self, file: io.FileIO, data: bytes | bytearray, header: bytes) -> None:
        """Add all of the data or none, and only then let the header count it."""
        try:
            _write_at(file, self._size, data)
            _write_at(file, 0, header)
        except BaseException:
            file.truncate(self._size)
            raise
        self._size += len(data)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _is_later(stored: StoredFrame, now: Frame) -> bool:
    same_time = math.isclose(stored.time, now.time, rel_tol=_SAME_TIME)
    return stored.step > now.step or (stored.time > now.time and not same_time)


def _write_at(file: io.FileIO, offset: int, data: bytes | bytearray) -> None:
    file.seek(offset)
    rest = memoryview(data)
    while rest:  # a disk that fills up takes a part, and refuses only the next write
        rest = rest[file.write(rest) :]
