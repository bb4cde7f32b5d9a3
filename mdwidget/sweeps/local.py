"""A cluster on this machine, for the length of one sweep."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from distributed import Client
from loky import cpu_count  # heeds affinity and cgroup quotas

from ..backends.gpu.probe import visible_devices
from . import host
from .credentials import new_credentials

_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; from {host.__name__} import serve; serve(sys.argv[1])"
# The tracker frees the semaphores of killed workers, and would say so.
_QUIET = "-Wignore:resource_tracker"
_LIBRARIES = "MDWIDGET", "OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "VECLIB_MAXIMUM"
_ONE_THREAD = {f"{library}_THREADS": "1" for library in _LIBRARIES}
_SHUTDOWN_TIMEOUT = 10.0  # seconds for the cluster to end by itself


def environments(workers: int | None, points: int) -> list[dict[str, str]]:
    """The environment variables of each worker. If there are more workers than GPUs, they share them."""
    gpus = visible_devices()
    count = min(workers or len(gpus) or cpu_count(), points)
    return [gpus[index % len(gpus)] if gpus else {} for index in range(count)]


@contextlib.contextmanager
def local_cluster(workers: list[dict[str, str]]) -> Iterator[tuple[Any, Callable[[], bool]]]:
    """A client, and a function that tells whether the cluster still exists."""
    with tempfile.TemporaryDirectory(prefix="mdwidget-sweep-", ignore_cleanup_errors=True) as name:
        folder = Path(name)  # which only its owner can open
        security = new_credentials(folder)
        (folder / host.SETTINGS_FILE).write_text(json.dumps({"owner": os.getpid(), "environments": workers}))
        # In a session of its own (on Windows, a group), it does not get the Ctrl-C meant for the sweep.
        process = subprocess.Popen(
            [sys.executable, _QUIET, "-c", _SERVE, name, *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            with Client(_address(process, folder), security=security, set_as_default=False) as client:
                yield client, lambda: process.poll() is None
        finally:
            _stop(process, folder)


def _address(process: subprocess.Popen[bytes], folder: Path) -> str:
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            return (folder / host.ADDRESS_FILE).read_text()
        time.sleep(0.02)
    raise RuntimeError(
        "the local Dask cluster did not start, and has printed why on standard error: "
        "check your Dask configuration, or pass client="
    )


def _stop(process: subprocess.Popen[bytes], folder: Path) -> None:
    family: list[Any] = []
    with contextlib.suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    with contextlib.suppress(OSError):  # it has ended, and removed the folder
        (folder / host.STOP_FILE).touch()
    deadline = time.monotonic() + _SHUTDOWN_TIMEOUT
    try:
        while (process.poll() is None or any(map(host.is_alive, family))) and time.monotonic() < deadline:
            time.sleep(0.01)
    finally:
        for member in (process, *family):
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()
