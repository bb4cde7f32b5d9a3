"""Which files a point reads and writes, from Python's audit events (PEP 578).

Compiled code and other processes raise no such events. So the files that the point names are also compared
before and after it runs.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import itertools
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from .modules import is_installed_file, is_users_own
from .provenance import PATTERN, Files, could_be_path, digests

_LISTINGS = "os.listdir", "os.scandir", "glob.glob/2", "pathlib.Path.glob", "pathlib.Path.rglob"
_EVENTS = frozenset(
    {"open", "os.rename", "os.link", "os.remove", "subprocess.Popen", "sqlite3.connect", *_LISTINGS}
)
# What these open is no input of a point: modules, source lines, compiled kernels, fonts and Dask's own files.
_INFRASTRUCTURE = (
    *("importlib._bootstrap", "importlib._bootstrap_external", "importlib.metadata", "linecache"),
    *("mdwidget.compiler", "mdwidget.backends", "numba", "numba_cuda", "cuda", "cupy"),
    *("matplotlib.font_manager", "distributed", "tornado"),
)
_PREFIXES = tuple(f"{name}." for name in _INFRASTRUCTURE)
_SYSTEM_FOLDERS = Path("/proc"), Path("/sys"), Path(__file__).resolve().parents[1]  # and mdwidget's own
_MOST_JOINED = 10_000  # each costs a call to the file system for every point
_OVERWRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

_traces: dict[int, Trace] = {}  # by thread
_in_hook = threading.local()


class Trace:
    """The files that one point uses. `names` are all the strings that may name one."""

    def __init__(self, names: list[str]) -> None:
        self._folder = os.getcwd()
        self._at_start = digests([*names, *filter(os.path.isfile, _joined(names))], self._folder)
        self._read: dict[str, tuple[str, str | None]] = {}  # by real path: the path as given, and its digest
        self._written: set[str] = set()

    def note_read(self, path: str) -> None:
        real = os.path.realpath(path)
        if real not in self._read and real not in self._written and not _is_system_file(Path(real)):
            given = self._from_start(path)
            self._read[real] = given, digests([given], self._folder)[given]

    def note_write(self, path: str) -> None:
        self._written.add(os.path.realpath(path))

    def note_name(self, path: str) -> None:
        """Note a file that another program, or SQLite, is about to open."""
        given = self._from_start(path)
        if could_be_path(path) and given not in self._at_start and not _is_system_file(Path(given)):
            self._at_start |= digests([given], self._folder)

    def note_listing(self, folder: str, pattern: str) -> None:
        key = PATTERN + os.path.join(glob.escape(self._from_start(folder)), pattern)
        if key not in self._read:
            self._read[key] = key, digests([key], self._folder)[key]

    def _from_start(self, path: str) -> str:
        """The path from the starting folder. It stays relative, so that a store can move with its folder."""
        return path if os.getcwd() == self._folder else os.path.abspath(path)

    def files(self) -> Files:
        files = Files({}, {}, {}, [])
        for real, (path, before) in self._read.items():
            if real in self._written and before is None:  # it looked for its own output
                continue
            files.read[path] = before
            if real in self._written or self._lists_an_output(path):
                files.changed.update(digests([path], self._folder))
        for name, after in digests(list(self._at_start), self._folder).items():
            if (before := self._at_start[name]) is after is None:
                continue
            real = os.path.realpath(os.path.join(self._folder, os.path.expanduser(name)))
            if real in self._read and (opened := self._read[real][0]) in files.read:
                files.read[name] = files.read[opened]
                if opened in files.changed:
                    files.changed[name] = after
            elif real in self._written or before is None:
                files.written.append(name)
            else:
                files.named[name] = before
                if after != before:
                    files.changed[name] = after
        return files

    def _lists_an_output(self, key: str) -> bool:
        if not key.startswith(PATTERN):
            return False
        names = glob.glob(key.removeprefix(PATTERN), root_dir=self._folder, recursive=True)
        return any(os.path.realpath(os.path.join(self._folder, name)) in self._written for name in names)


def _joined(names: list[str]) -> Iterator[str]:
    """The paths that two names make, as in `folder / "start.h5"` and `f"{name}.h5"`."""
    folders = [name for name in names if os.path.isdir(name)]
    endings = [name for name in names if name.startswith((".", "/"))]
    in_folders = (os.path.join(folder, name) for folder in folders for name in names)
    with_endings = (name + ending for ending in endings for name in names)
    return itertools.islice(itertools.chain(in_folders, with_endings), _MOST_JOINED)


@contextlib.contextmanager
def traced(trace: Trace) -> Iterator[None]:
    _add_hook()
    _traces[threading.get_ident()] = trace
    try:
        yield
    finally:
        del _traces[threading.get_ident()]


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hook)  # which cannot be removed


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _traces or getattr(_in_hook, "value", False):
        return
    _in_hook.value = True
    try:
        with contextlib.suppress(OSError, TypeError, ValueError):  # such as a descriptor in place of a path
            for trace in _traces_concerned(event, sys._getframe(1)):
                _note(trace, event, arguments)
    finally:
        _in_hook.value = False


def _traces_concerned(event: str, frame: FrameType | None) -> list[Trace]:
    callers = []
    while frame and frame.f_globals.get("__name__") != f"{__package__}.task":
        callers.append((str(frame.f_globals.get("__name__")), frame.f_code.co_name))
        frame = frame.f_back
    if any(f"{module}.".startswith(_PREFIXES) for module, _ in callers):
        return []
    if event in _LISTINGS and not _is_users_listing(event, callers):
        return []
    if trace := _traces.get(threading.get_ident()):
        return [trace]
    # A thread that some point has started, unless it is the main one or another point's.
    return [] if frame or threading.current_thread() is threading.main_thread() else list(_traces.values())


def _is_users_listing(event: str, callers: list[tuple[str, str]]) -> bool:
    """Whether the user's code lists the folder, not a library or a glob, whose matches count instead."""
    for module, function in callers:
        if module.partition(".")[0] not in sys.stdlib_module_names:
            return is_users_own(module)
        if event.startswith("os.") and ("glob" in module + function or function == "_select_from"):
            return False
    return False


def _note(trace: Trace, event: str, arguments: tuple[Any, ...]) -> None:
    match event, arguments:
        case "open", (path, _, flags):
            if not flags & _OVERWRITING:
                trace.note_read(os.fsdecode(path))
            if flags & (os.O_WRONLY | os.O_RDWR):
                trace.note_write(os.fsdecode(path))
        case "os.rename", (source, target, *_):
            trace.note_write(os.fsdecode(source))
            trace.note_write(os.fsdecode(target))
        case ("os.link", (_, path, *_)) | ("os.remove", (path, *_)):
            trace.note_write(os.fsdecode(path))
        case "sqlite3.connect", (path,):
            trace.note_name(os.fsdecode(path))
        case "subprocess.Popen", (_, command, folder, _):
            words = command.split() if isinstance(command, str) else command  # which is one line on Windows
            for word in words:
                trace.note_name(os.path.join(os.fsdecode(folder or ""), os.fsdecode(word).strip('"')))
        case (("os.listdir" | "os.scandir"), (folder,)):
            trace.note_listing(os.fsdecode(folder or ""), "*")
        case "glob.glob/2", (pattern, _, folder, _):
            trace.note_listing(os.fsdecode(folder or ""), os.fsdecode(pattern))
        case _, (folder, pattern):
            trace.note_listing(os.fsdecode(folder), "**/" * event.endswith("rglob") + os.fsdecode(pattern))


def _is_system_file(path: Path) -> bool:
    return is_installed_file(path) or any(map(path.is_relative_to, _SYSTEM_FOLDERS))
