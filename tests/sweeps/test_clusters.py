"""Sweeps on real processes, some of which are killed."""

import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Security, get_client
from support.sweeps import (
    ENVIRONMENT,
    alive,
    argon,
    cluster_in_this_process,
    command_line_cluster,
    eventually,
    point,
    state,
)

import mdwidget as md
from mdwidget.backends.gpu.probe import probe
from mdwidget.sweeps.local import local_cluster

pytestmark = pytest.mark.slow
GRID = {"temperature": [70, 100, 130], "density": [18.0, 21.0]}


@pytest.fixture(scope="module")
def expected():
    """From one worker, in this process."""
    with cluster_in_this_process(1) as client:
        table = md.sweep(argon, GRID, state, client)
    assert table.error.isna().all() and table.pressure[0] == state(argon(70, 18.0))["pressure"]
    return table


def killed_once(marker):
    def measure(sim):
        if sim.integrator.temperature == 100 and sim.box[0, 0] > 2.4 and not marker.exists():
            marker.touch()
            psutil.Process().kill()
        return state(sim)

    return measure


def test_two_workers_one_of_them_killed_give_the_same_table_and_leave_nothing(expected, tmp_path, capfd):
    environment, children = dict(os.environ), set(psutil.Process().children(recursive=True))
    table = md.sweep(argon, GRID, killed_once(tmp_path / "killed"), workers=2, progress=False)
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert os.environ == environment and set(psutil.Process().children(recursive=True)) <= children
    assert capfd.readouterr() == ("", "")


def test_dasks_command_line_with_no_nanny_and_a_killed_worker_gives_the_same_table(expected, tmp_path):
    with command_line_cluster(tmp_path, *[["--no-nanny", "--nthreads", "2"]] * 2) as client:
        table = md.sweep(argon, GRID, killed_once(tmp_path / "killed"), client)
        assert len(client.nthreads()) == 1
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


def test_a_crash_is_not_blamed_on_its_neighbours(tmp_path, monkeypatch):
    def crash(point):
        time.sleep(0.1 if point["x"] == 1 else 0.3)
        return os._exit(1) if point["x"] == 1 else {"y": point["x"]}

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with command_line_cluster(tmp_path, ["--nthreads", "2"]) as client:
        table = md.sweep(point, {"x": range(4)}, crash, client)
    assert list(table.y.dropna()) == [0, 2, 3]
    assert table.error[1].startswith("KilledWorker") and table.error.count() == 1


def test_a_local_cluster_keeps_to_loopback_and_one_thread_and_loses_no_row_when_cut_off_or_killed(tmp_path):
    def hang_up(dask_scheduler):
        for name, stream in dask_scheduler.client_comms.items():
            if "worker" not in name:
                stream.comm.abort()

    def measure(point):
        host = psutil.Process().parent()
        if point["x"] == 1 and not (tmp_path / "dropped").exists():
            (tmp_path / "dropped").touch()
            get_client().run_on_scheduler(hang_up)
        if point["x"] == 3:
            host.kill()
            time.sleep(60)
        sockets = [each for process in (host, *host.children()) for each in process.net_connections()]
        threads = {os.environ[f"{name}_THREADS"] for name in ("MDWIDGET", "OMP_NUM", "OPENBLAS_NUM")}
        assert os.environ.get("MALLOC_TRIM_THRESHOLD_") != "65536"  # Dask's default
        return {"y": point["x"], "addresses": {each.laddr.ip for each in sockets}, "threads": threads}

    with pytest.warns(UserWarning, match="2 of 5 points did not finish"):
        table = md.sweep(point, {"x": range(5)}, measure, workers=1)
    assert (table.addresses[0], table.threads[0]) == ({"127.0.0.1"}, {"1"})
    assert (tmp_path / "dropped").exists() and list(table.y[:3]) == [0, 1, 2]
    assert [error[:12] for error in table.error[3:]] == ["Not finished"] * 2


def is_greeted(address, context):
    """Dask speaks first on a connection that it accepts."""
    with socket.create_connection(address, timeout=60) as plain:
        try:
            if context is None:
                plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                return plain.recv(1) not in (b"", b"\x15")  # which starts a TLS alert
            with context.wrap_socket(plain) as encrypted:
                return bool(encrypted.recv(1))
        except (ssl.SSLError, ConnectionError):
            return False


def test_every_port_of_a_local_cluster_needs_its_owners_key(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "False")
    no_key = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    other_key = Security.temporary().get_connection_args("client")["ssl_context"]
    for context in (no_key, other_key):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with local_cluster([{}]) as (client, _):
        host = psutil.Process(client.submit(os.getppid).result())
        family = [host, *host.children(recursive=True)]
        ports = [c.laddr for each in family for c in each.net_connections() if c.status == psutil.CONN_LISTEN]
        assert [port.ip for port in ports] == ["127.0.0.1"] * 3  # the scheduler, a nanny and a worker
        own_key = client.security.get_connection_args("client")["ssl_context"]
        for port in ports:
            greeted = [is_greeted(port, context) for context in (None, no_key, other_key, own_key)]
            assert greeted == [False, False, False, True]
        key = Path(client.security.tls_client_key)
        assert os.name == "nt" or not (key.stat().st_mode | key.parent.stat().st_mode) & 0o077
        assert client.run_on_scheduler(lambda: os.read(0, 1)) == b""  # nothing can wait on standard input
    assert not key.parent.exists() and not alive(family)


SCRIPT = """
import os, time
import mdwidget as md

def measure(point):
    with open("ran", "a") as log:
        log.write(str(point["x"]))
    while point["x"] == 2 and not os.path.exists("go"):
        time.sleep(0.05)
    return {"y": 2 * point["x"]}

print(md.sweep(dict, {"x": range(4)}, measure, store="store", workers=1, progress=False).y.tolist())
"""


def test_a_script_with_no_main_guard_is_interrupted_then_killed_and_goes_on(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (ran := tmp_path / "ran").touch()
    (scratch := tmp_path / "scratch").mkdir()
    options = {"cwd": tmp_path, "env": os.environ | ENVIRONMENT | {"TMPDIR": str(scratch)}, "text": True}
    if os.name == "nt":  # which cannot send SIGINT to one child, and where SIGTERM kills
        stops = signal.SIGTERM, signal.SIGTERM
    else:
        stops = signal.SIGINT, signal.SIGKILL
        # A background job ignores SIGINT.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    for stop, so_far in zip(stops, ("012", "0122"), strict=True):
        with subprocess.Popen([sys.executable, "script.py"], stderr=subprocess.PIPE, **options) as script:
            try:
                eventually(lambda so_far=so_far: ran.read_text() == so_far)
                family = psutil.Process(script.pid).children(recursive=True)
            finally:
                script.send_signal(stop)
            said = script.communicate(timeout=60)[1]
        assert said.endswith("KeyboardInterrupt\n") if stop == signal.SIGINT else said == ""
        eventually(lambda family=family: not alive(family))
        assert list(scratch.iterdir()) == []
    (tmp_path / "go").touch()
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, **options)
    assert (done.stdout, done.stderr, ran.read_text()) == ("[0, 2, 4, 6]\n", "", "012223")


CELL = """
import os, time, numpy as np, distributed, mdwidget as md

WIDTH = 0.5

@md.pair
def well(r, depth=1.0):
    return -depth * md.math.exp(-((r / WIDTH) ** 2))

@md.stencil
def slope(u, i):
    return u[i + 1] - u[i]

spring = md.Formula("k*r^2", name="spring", cutoff=1.0, truncation="plain", k=3.0)

def make(depth):
    open(str(depth), "w").close()
    while not (os.path.exists("1") and os.path.exists("2")):  # so that both compile at once
        time.sleep(0.01)
    system = md.System([[0, 0, 0], [0.5, 0, 0]], box=(3, 3, 3), charge=[1, -1])
    terms = well(depth=depth, cutoff=1.0, truncation="plain"), spring, md.Ewald(cutoff=1.0)
    return md.Simulation(system, terms, backend="cpu")

mine = distributed.Client(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
measure = lambda sim: sim.energies() | {"slope": slope(np.array([0.0, 2.0]))[0]}
table = md.sweep(make, {"depth": [1, 2]}, measure, workers=2)
assert table.error.isna().all(), list(table.error)
assert np.allclose(table[["well", "spring", "slope"]], [[-1 / np.e, 0.75, 2], [-2 / np.e, 0.75, 2]])
assert table.ewald[0] == table.ewald[1] == make(1).energies()["ewald"] and make(1).compilation.cached
assert distributed.default_client() is mine
mine.close()
"""


def test_a_notebooks_own_terms_compile_side_by_side_into_empty_caches(tmp_path, monkeypatch):
    import nbformat  # here, so that the GPU's test needs neither
    from nbclient import NotebookClient

    monkeypatch.setenv("MDWIDGET_CACHE", str(tmp_path / "cache"))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    outputs = NotebookClient(notebook, timeout=300).execute(cwd=tmp_path).cells[0].outputs
    assert {output.name for output in outputs} == {"stdout"}, outputs
    lines = "".join(output.text for output in outputs).strip().splitlines()
    assert all("/2 points" in line for line in lines) and "2/2 points" in lines[-1]
    assert list((tmp_path / "cache" / "cpu").iterdir()) and not list(tmp_path.rglob("*.partial"))


@pytest.mark.gpu
def test_a_sweep_on_the_gpu(tmp_path, monkeypatch):
    def measure(sim):
        import cupy

        results = state(sim) | {"ran_on": sim.backend, "gpus": cupy.cuda.runtime.getDeviceCount()}
        sim.add(md.Formula("k*exp(-r)", cutoff=0.9, k=1.0))  # a new tuple, which elsewhere starts compilers
        time.sleep(0.5)
        children = [child.cmdline() for child in alive(psutil.Process().children())]
        return results | {"array": cupy.arange(3), "children": children}

    grid = {"temperature": [70, 100, 130], "backend": "auto"}
    plain = [state(argon(temperature, backend="cuda"))["pressure"] for temperature in grid["temperature"]]
    monkeypatch.setenv("MDWIDGET_CACHE", str(tmp_path / "cache"))
    table = md.sweep(argon, grid, measure, store=tmp_path / "store")
    assert table.error.isna().all(), list(table.error)
    print(table.to_string(), plain)
    assert set(table.ran_on) == {probe().backend} and set(table.gpus) == {1}
    assert type(table["array"][0]) is np.ndarray and list(table["array"][0]) == [0, 1, 2]
    assert list(table.pressure) == plain
    assert list(table.children) == [[]] * 3
