"""The process that holds a local cluster: Dask's scheduler, and a nanny for each worker.

It is not the user's process, because there `multiprocessing` would run the script again in each worker, and
nannies would change the environment and log to the notebook. It ends when it is told to, or when the user's
process has ended. It polls for both: on Windows, a thread that waits on standard input keeps new Python
processes from starting (CPython issue 78961).
"""

import asyncio
import contextlib
import json
import logging
import multiprocessing
import os
import shutil
import traceback
from pathlib import Path
from typing import Any, NoReturn

import dask
import psutil
from distributed import Nanny, Security

from ..base.atomic import replacing
from .credentials import read_credentials
from .no_http import Scheduler, Worker

SETTINGS_FILE, ADDRESS_FILE, STOP_FILE = "settings.json", "address", "stop"
_POLL = 0.05  # seconds
_FAILED_STARTS = 3  # in a row, after which a worker is given up
_LOOPBACK = {"host": "127.0.0.1", "protocol": "tls", "dashboard": False}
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


def serve(folder_name: str) -> None:
    folder = Path(folder_name)
    settings = json.loads((folder / SETTINGS_FILE).read_text())
    logging.disable()
    dask.config.set({**_CONFIG, "temporary-directory": str(folder)})
    asyncio.run(_host(folder, settings["owner"], settings["environments"]))


def is_alive(process: Any) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


async def _host(folder: Path, owner_pid: int, environments: list[dict[str, str]]) -> None:
    try:
        owner = psutil.Process(owner_pid)
        cluster = asyncio.create_task(_cluster(folder, environments))
        while not cluster.done() and is_alive(owner) and not (folder / STOP_FILE).exists():
            await asyncio.sleep(_POLL)
    finally:
        _shut_down(folder)  # on the loop, so that no nanny restarts what is killed


async def _cluster(folder: Path, environments: list[dict[str, str]]) -> None:
    try:
        security = read_credentials(folder)
        scheduler = await Scheduler(port=0, security=security, **_LOOPBACK)
        with replacing(folder / ADDRESS_FILE) as file:
            file.write(scheduler.address.encode())
        await asyncio.gather(*(_supervise(scheduler.address, security, each) for each in environments))
    except Exception:
        traceback.print_exc()


async def _supervise(address: str, security: Security, environment: dict[str, str]) -> None:
    """Keep one worker running. A nanny restarts a worker that dies, unless it dies while starting."""
    failures = 0
    while failures < _FAILED_STARTS:
        failures += 1
        try:
            # A worker near a memory limit would pause for ever: it has no data that it could spill.
            nanny = await Nanny(
                address,
                security=security,
                worker_class=Worker,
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


def _shut_down(folder: Path) -> NoReturn:
    """Kill the workers and exit. Dask's own way to close would wait for the running points."""
    for worker in multiprocessing.active_children():
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(worker.pid).children(recursive=True):
                process.kill()
        worker.kill()
    for worker in multiprocessing.active_children():
        worker.join(5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
