"""The process that holds a local cluster: Dask's scheduler, and a nanny for each worker.

It is not the user's process, because there `multiprocessing` would run the script again in each worker, and
nannies would change the environment and log to the notebook. It ends when its standard input has anything to
read or closes, as that does however the user's process ends.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import multiprocessing
import os
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

import dask
import psutil
from distributed import Nanny, Scheduler

ADDRESS_FILE = "address"
_FAILED_STARTS = 3  # in a row, after which a worker is given up
_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_CONFIG: dict[str, object] = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.worker-ttl": None,  # a point may hold the GIL for as long as it likes
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.http.routes": [],
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,  # which slows NumPy severalfold
    "distributed.worker.http.routes": [],
    "distributed.worker.daemon": False,  # so that a point may start processes
    "distributed.worker.lifetime.duration": None,
    "distributed.worker.profile.enabled": False,
    "distributed.diagnostics.nvml": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


def serve() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    folder = Path(order["folder"])
    logging.disable()
    dask.config.set({**_CONFIG, "temporary-directory": str(folder)})
    asyncio.run(_cluster(folder, order["environments"]))


async def _cluster(folder: Path, environments: list[dict[str, str]]) -> None:
    loop = asyncio.get_running_loop()

    def watch() -> None:
        os.read(0, 1)
        loop.call_soon_threadsafe(_end, folder)  # there, so that no nanny restarts what is killed

    threading.Thread(target=watch, daemon=True).start()
    try:
        scheduler = await Scheduler(port=0, **_LOOPBACK)
        (folder / "partial").write_text(scheduler.address)
        (folder / "partial").replace(folder / ADDRESS_FILE)
        await asyncio.gather(*(_tend(scheduler.address, environment) for environment in environments))
    except Exception:
        traceback.print_exc()
    _end(folder)


async def _tend(address: str, environment: dict[str, str]) -> None:
    """A nanny restarts a worker that dies, but closes if it dies while starting."""
    failures = 0
    while failures < _FAILED_STARTS:
        failures += 1
        try:
            # A worker near a memory limit would pause for ever: it has no data that it could spill.
            nanny = await Nanny(
                address,
                nthreads=1,
                memory_limit=0,
                env=environment,
                silence_logs=logging.CRITICAL,
                **_LOOPBACK,
            )
        except Exception:
            if failures == _FAILED_STARTS:
                traceback.print_exc()
            continue
        if nanny.worker_address:
            failures = 0
        await nanny.finished()


def _end(folder: Path) -> NoReturn:
    """Dask's own way to close waits for the running points."""
    for worker in multiprocessing.active_children():
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(worker.pid).children(recursive=True):
                process.kill()
        worker.kill()
    for worker in multiprocessing.active_children():
        worker.join(5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
