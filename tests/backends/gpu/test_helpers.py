"""The processes that compile a GPU's kernels. They need no GPU."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from support.kernels import program

from mdwidget.backends.gpu import helpers

SCRIPT = """
import functools, os, sys, time
from mdwidget.backends.gpu import helpers

with open(sys.argv[1], "a") as runs:
    runs.write("ran ")
helpers.COUNT = 1
if sys.argv[2] == "exits":
    helpers.HELPERS.start([functools.partial(time.sleep, 600)])
    print(*helpers.HELPERS._executor._processes)
else:
    helpers.HELPERS.start([])
    while not helpers.HELPERS.ready:
        time.sleep(0.02)
    print(helpers.HELPERS.run(os.getpid), flush=True)
    os._exit(0)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(helpers, "COUNT", 1)
    monkeypatch.delenv("MDWIDGET_THREADS", raising=False)
    yield (pool := helpers.Helpers())
    pool.stop()


def started(pool):
    """The helper's process id."""
    pool.start([])
    wait_until(lambda: pool.ready)
    return pool.run(os.getpid)


def test_nothing_waits_for_a_helper_that_is_starting(pool):
    assert pool.run(os.getpid) is None
    pool.start([partial(time.sleep, 600)])
    assert pool.run(os.getpid) is None and not pool.ready


def test_one_thread_means_no_helper(pool, monkeypatch):
    monkeypatch.setenv("MDWIDGET_THREADS", "1")
    pool.start([])
    assert pool._executor is None


@pytest.mark.slow
def test_a_helper_outlasts_errors_and_ctrl_c_and_is_replaced_after_dying_or_idling(pool, monkeypatch):
    first = started(pool)
    assert first != os.getpid() and started(pool) == first
    assert pool.run(partial(int, "an error")) is None
    assert pool.run(partial(print, sys._getframe())) is None  # it cannot be pickled
    pool.run(partial(signal.raise_signal, signal.SIGINT))
    assert pool.run(partial(signal.getsignal, signal.SIGINT)) == signal.SIG_IGN
    assert pool.run(os.getpid) == first

    assert pool.run(partial(os._exit, 1)) is None and not pool.ready
    second = started(pool)
    monkeypatch.setattr(helpers, "IDLE_SECONDS", 0.05)
    pool.run(os.getpid)
    wait_until(lambda: has_ended(second))
    assert second != first and pool.run(os.getpid) is None


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["exits", "dies"])
def test_a_helper_ends_with_its_parent_and_does_not_run_its_script(ending, tmp_path):
    """If "exits" times out, `threading._register_atexit` has moved, or no longer runs before loky's hook."""
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "runs", ending]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MDWIDGET_THREADS": ""}
    done = subprocess.run(command, env=environment, capture_output=True, timeout=120, check=True)
    wait_until(lambda: has_ended(int(done.stdout)))
    assert (tmp_path / "runs").read_text() == "ran "
    assert ending == "dies" or done.stderr == b""


@pytest.mark.slow
def test_a_helper_compiles_with_no_gpu_unless_the_package_has_changed(pool, monkeypatch):
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    from mdwidget.backends.gpu import toolchain
    from mdwidget.backends.gpu.kernels import measuring

    job = toolchain.Job(
        partial(toolchain.link_program, measuring.measure, program(), toolchain.StepFacts(), "single"),
        "single",
        (7, 5),
        False,
    )
    started(pool)
    assert pool.run(job.for_helper()).startswith(b"mdwidget_measuring_measure\0\x7fELF")
    monkeypatch.setattr(toolchain, "fingerprint", lambda: ("another release",))
    assert pool.run(job.for_helper()) is None
