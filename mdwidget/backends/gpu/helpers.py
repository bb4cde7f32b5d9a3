"""Two processes that compile a tuple's kernels side by side.

Numba compiles one function at a time and holds the GIL, so in this process it would take twice as long, and
stall a playing widget. `multiprocessing` would run the user's script again in each new process.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from . import machine_code, toolchain

COUNT = 2
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_IDLE_SECONDS = 1800  # after which a helper gives its memory back


@functools.lru_cache(maxsize=1)
def _bound(*arguments: Any) -> ModuleType:
    return toolchain.bind(*arguments)


@dataclass(frozen=True)
class Fused:
    """Gives one of a tuple's kernels, in any process."""

    name: str
    arguments: tuple[Any, ...]  # of `toolchain.bind`

    def __call__(self) -> Any:
        return getattr(_bound(*self.arguments), self.name)


class Job(NamedTuple):
    source: Callable[[], Callable[..., None]]
    precision: str
    architecture: machine_code.Architecture
    tilted: bool

    def compile(self) -> bytes:
        return machine_code.build(self.source(), self.precision, self.architecture, self.tilted)


class Helpers:
    """A thread tends each process. Nothing waits for one that is still starting."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Job, queue.SimpleQueue[bytes | None]]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._alive = self.ready = 0

    def start(self, practice: list[Job]) -> None:
        """Numba's first compilation is its slowest, so each process begins with `practice`."""
        if os.environ.get("MDWIDGET_THREADS") == "1":  # as in a sweep, whose workers have a core each
            return
        with self._lock:
            for _ in range(COUNT - self._alive):
                threading.Thread(
                    target=self._tend, args=(practice,), name="gpu-compiler", daemon=True
                ).start()
            self._alive = COUNT

    def compile(self, job: Job) -> bytes:
        """What no helper compiles is compiled here, so that an error has its traceback."""
        answer: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        with self._lock:
            if self.ready and isinstance(job.source, Fused):
                self._jobs.put((job, answer))
            else:
                answer.put(None)
        return answer.get() or job.compile()

    def _tend(self, practice: list[Job]) -> None:
        command, pipe = [sys.executable, "-c", _SERVE, *sys.path], subprocess.PIPE
        # In a session of its own (on Windows, a group), it does not get the Ctrl-C that is meant for a run.
        options: dict[str, Any] = {"stderr": subprocess.DEVNULL, "start_new_session": True}
        options["creationflags"] = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        with (
            contextlib.suppress(OSError),
            subprocess.Popen(command, stdin=pipe, stdout=pipe, **options) as child,
        ):
            if all(_ask(child, job) for job in practice):
                self._hand_over(child)
        with self._lock:
            self._alive -= 1

    def _hand_over(self, child: subprocess.Popen[bytes]) -> None:
        with self._lock:
            self.ready += 1
        with contextlib.suppress(queue.Empty):
            while child.poll() is None:
                job, answer = self._jobs.get(timeout=_IDLE_SECONDS)
                answer.put(_ask(child, job))
        with self._lock:
            self.ready -= 1
            while not self.ready and not self._jobs.empty():
                self._jobs.get()[1].put(None)


def _ask(child: subprocess.Popen[bytes], job: Job) -> bytes | None:
    assert child.stdin and child.stdout
    try:
        child.stdin.write(pickle.dumps((toolchain.fingerprint(), job)))
        child.stdin.flush()
        code: bytes | None = pickle.load(child.stdout)
    except Exception:  # it has died, or the job is too deep to pickle
        return None
    return code


def _assume(capability: machine_code.Capability) -> None:
    """Or Numba-CUDA would open the GPU to ask, and take some hundred megabytes of it."""
    from numba.cuda import dispatcher

    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)


def serve() -> None:
    """A helper's life. It ends when the pipe closes, as it does however its parent ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the answers
    gc.disable()  # between jobs instead
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        fingerprint, job = pickle.load(sys.stdin.buffer)
        if not isinstance(job.architecture, str):
            _assume(job.architecture)
        code = None
        if fingerprint == toolchain.fingerprint():  # the package may have been upgraded meanwhile
            with contextlib.suppress(Exception):
                code = job.compile()
        answers.write(pickle.dumps(code))
        answers.flush()
        gc.collect()


HELPERS = Helpers()
