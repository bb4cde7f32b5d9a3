"""The progress bar, and runs that are interrupted or killed."""

import io
import signal
import subprocess
import sys
import threading

import MDAnalysis
import numpy as np
import pytest

import mdwidget as md
from mdwidget.base import progress

pytestmark = pytest.mark.filterwarnings("ignore:Reader has no dt", "ignore:DCDReader currently")

CHILD = """
import signal, numpy as np, mdwidget as md
signal.signal(signal.SIGINT, signal.default_int_handler)
system = md.System(np.indices((4, 4, 4)).reshape(3, -1).T * 0.39, box=(1.6, 1.6, 1.6))
sim = md.Simulation(system, md.LennardJones(cutoff=0.7), md.Langevin(dt=0.004, temperature=120.0), "cpu")
twin = sim.fork()
for kind in ("dcd", "xtc", "xyz"):
    sim.record("run." + kind, every=20)
try:
    sim.run(100)
    print(flush=True)
    sim.run(10**9)
except KeyboardInterrupt:
    twin.run(sim.step)
    assert np.array_equal(sim.positions, twin.positions)
    print(sim.step, flush=True)
    signal.raise_signal(signal.SIGTERM)  # nothing gets to close a file
"""


def gas(n=2, backend="cpu"):
    system = md.System(np.indices((n, n, n)).reshape(3, -1).T * 0.5, box=[0.5 * n + 1] * 3)
    return md.Simulation(system, md.LennardJones(cutoff=0.7), md.Langevin(), backend)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, action, delay=0.0, stream=Terminal):
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setattr(sys, "stderr", stream())
    action()
    return sys.stderr.getvalue()


def test_a_long_run_shows_a_bar_and_erases_it(monkeypatch):
    text = shown(monkeypatch, lambda: gas().run(500))
    assert "/500" in text
    assert "\n" not in text
    assert text.split("\r")[-2].isspace()


def test_no_bar_where_none_is_wanted(monkeypatch):
    sim = gas()
    thread = threading.Thread(target=sim.run, args=(500,))
    assert not shown(monkeypatch, lambda: sim.run(500), delay=1e6)
    assert not shown(monkeypatch, lambda: sim.run(500), stream=io.StringIO)
    assert not shown(monkeypatch, lambda: sim.run(500, progress=False))
    assert not shown(monkeypatch, lambda: (thread.start(), thread.join()))
    assert not shown(monkeypatch, lambda: md.analysis.collect(sim, steps=500, every=300))
    assert not shown(monkeypatch, lambda: sim.replay(500, every=300))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one child")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_process_leaves_its_frames(how, tmp_path):
    with subprocess.Popen([sys.executable, "-c", CHILD], cwd=tmp_path, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            child.send_signal(getattr(signal, how))
            said = child.communicate(timeout=120)[0]
        finally:
            child.kill()
    for kind in ("dcd", "xtc", "xyz"):
        trajectory = MDAnalysis.Universe(tmp_path / "run.xyz", tmp_path / f"run.{kind}").trajectory
        frames = sum(1 for _ in trajectory)
        assert frames == int(said) // 20 + 1 if how == "SIGINT" else frames >= 6


@pytest.mark.slow
def test_a_large_system_stops_within_a_chunk_and_goes_on_the_same(monkeypatch):
    sim, twin, asked = gas(40), gas(40), []
    advance = sim.context.engine.advance

    def interrupted(steps, *rest):
        asked.append(steps)
        signal.raise_signal(signal.SIGINT)
        return advance(steps, *rest)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(sim.context.engine, "advance", interrupted)
            sim.run(1000)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert 0 < sum(asked) < 10
    sim.run(12 - sim.step)
    twin.run(12)
    assert np.array_equal(sim.positions, twin.positions)
