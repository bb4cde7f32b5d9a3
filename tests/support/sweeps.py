"""What the tests of sweeps share."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from distributed import Client

import mdwidget as md

ROOT = Path(md.__file__).parents[1]
ENVIRONMENT = {"PYTHONPATH": str(ROOT)}


def argon(temperature, density=20.0, backend="cpu"):
    system = md.build.maxwell_boltzmann(md.build.lattice("fcc", 4, density=density), temperature)
    return md.Simulation(system, md.LennardJones(cutoff=0.9), md.Langevin(0.004, temperature, 1.0), backend)


def state(sim):
    sim.run(50)
    return {"pressure": sim.pressure(), "step": sim.step, "first": sim.positions[0]}


def point(**parameters):
    """Stands in for a simulation where only the sweep is under test."""
    return parameters


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def alive(processes):
    def lives(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if lives(process)]


@contextlib.contextmanager
def command_line_cluster(folder, *workers):
    """`dask scheduler`, and a `dask worker` with each list of options. They cannot import the tests."""
    file = folder / "scheduler.json"
    common = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *(["worker", "--local-directory", folder, *o] for o in workers)]
    with (folder / "log").open("w") as log:
        options = {"cwd": folder, "env": os.environ | ENVIRONMENT, "stdout": log, "stderr": log}
        processes = [
            subprocess.Popen([sys.executable, "-m", "dask", *c, *common], **options) for c in commands
        ]
    try:
        eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        with Client(json.loads(file.read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=90)
            yield client
    finally:
        for process in processes:
            if process.poll() is None:
                for member in (process, *psutil.Process(process.pid).children(recursive=True)):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()


@contextlib.contextmanager
def cluster_in_this_process(threads=3):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    with Client(
        processes=False, protocol="tcp", n_workers=1, threads_per_worker=threads, **options
    ) as client:
        yield client
