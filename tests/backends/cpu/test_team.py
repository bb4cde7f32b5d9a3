"""Large systems, cut into slices that threads share out. Here slices are as small as they can be."""

import gc
import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends.cpu.rig import PRECISIONS, baoab, cell_with, soft_engine, verlet
from backends.cpu.test_lists import CASES, assert_right, imploding, scatter

import mdwidget as md
from mdwidget.backends.cpu import engine as cpu
from mdwidget.backends.cpu.state import TILE
from mdwidget.backends.cpu.threads import team
from mdwidget.backends.engine import Exploded

LANGEVIN = baoab(0.01, 0.95, 1.0)


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(team, "LEAST_PER_SLICE", TILE)
    monkeypatch.setenv("MDWIDGET_THREADS", "3")


def liquid():
    return soft_engine(scatter(1601, 7), (7, 7, 7), 1.0, "single", velocities=scatter(1601, 3, seed=1))


def ending(steps=60):
    engine = liquid()
    heat = engine.advance(steps, LANGEVIN, 0).heat
    assert engine._state.n_slices == 24 and engine._state.sorts > 3
    return (
        engine.positions().tobytes(),
        engine.velocities().tobytes(),
        heat,
        engine.measure().virial.tobytes(),
    )


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "mdwidget-cpu"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "case, precision",
    [*zip((name for name, case in CASES.items() if case[0] > 100), itertools.cycle(PRECISIONS))],
)
def test_no_pair_is_missed_or_counted_twice(case, precision):
    n, region, lengths, cutoff = CASES[case]
    n = max(n, 513)
    velocities = scatter(n, 4 * np.sign(region), seed=1)
    engine = soft_engine(scatter(n, region), lengths, cutoff, precision, velocities=velocities)
    assert engine._state.n_slices == 8
    for _ in range(2):
        assert_right(engine, lengths, cutoff)
        engine.advance(15, verlet(0.004), 0)


@pytest.mark.slow
@pytest.mark.parametrize("reach", [1.2, np.inf], ids=["cutoff", "all-pairs"])
def test_exclusions_and_columns_across_slices(reach):
    rng = np.random.default_rng(0)
    options = {
        "columns": rng.random((603, 5)),
        "exclusions": [(i, j) for i, j in rng.integers(603, size=(20_000, 2)) if i != j],
    }
    engine = soft_engine(scatter(603, 5), (0, 0, 0), 1.2, reach=reach, **options)
    engine.advance(40, verlet(0.01), 0)
    assert_right(engine, (0, 0, 0), 1.2, **options)


@pytest.mark.slow
def test_the_bits_do_not_depend_on_the_size_of_the_team(monkeypatch):
    expected = ending()
    for threads in ("2", "7", "100"):
        monkeypatch.setenv("MDWIDGET_THREADS", threads)
        assert ending() == expected


@pytest.mark.slow
def test_nor_on_how_steps_are_divided_or_what_is_read():
    once, watched = liquid(), liquid()
    once.advance(30, LANGEVIN, 0)
    for step in range(30):
        watched.advance(1, LANGEVIN, step)
        watched.measure(), watched.forces(), watched.checkpoint()
        if step % 7 == 0:
            watched.advance(9, LANGEVIN, 0)
            watched.restore()
    assert np.array_equal(once.velocities(), watched.velocities())


@pytest.mark.slow
def test_lists_that_grow_or_are_made_in_pieces(monkeypatch):
    whole = imploding()
    monkeypatch.setattr(cpu, "MOST_GROUPS", 0)
    monkeypatch.setattr(cpu, "MOST_GROUPS_PER_ATOM", 9)
    pieces = imploding()
    for engine in (whole, pieces):
        engine.advance(95, verlet(0.01), 0)
    assert all(part.state.list_is_whole for part in whole._slices)
    assert not all(part.state.list_is_whole for part in pieces._slices)
    assert np.array_equal(whole.velocities(), pieces.velocities())
    assert_right(whole, (0, 0, 0), 1.0)


def dumbbells(kind, **options):
    centres = np.indices((7, 7, 7)).reshape(3, -1).T * 0.45
    positions = (centres[:, None] + [[0, 0, 0], [0.1, 0, 0]]).reshape(-1, 3)
    pairs = np.arange(len(positions)).reshape(-1, 2)
    box = np.eye(3) * 3.15 + np.tril(np.ones((3, 3)), -1) * 0.45 * (kind == "tilted")
    rigid = {"constraints": [(i, j, 0.1) for i, j in pairs]} if kind in ("rigid", "all") else {}
    system = md.System(positions, box, charge=np.tile([0.2, -0.2], 343), exclusions=pairs, **rigid)
    terms = [md.LennardJones(cutoff=0.9), md.HarmonicBond(pairs, r0=0.1, k=1e4)]
    terms += [md.Ewald(cutoff=0.9)] * (kind in ("mesh", "all"))
    return md.Simulation(system, terms, md.Langevin(0.004, 300.0, 5.0), "cpu", "double", **options)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bonded", "rigid", "tilted", "mesh"])
def test_slices_follow_the_path_of_the_whole(kind, monkeypatch):
    sliced = dumbbells(kind)
    monkeypatch.setattr(team, "SLICE_COUNTS", ())
    whole = dumbbells(kind)
    assert sliced.context.engine._team and not whole.context.engine._team
    for sim in (sliced, whole):
        sim.run(100)
        sim.toggle("lennard_jones", False)
        sim.run(10)
        sim.toggle("lennard_jones", True)
        sim.run(10)
    np.testing.assert_allclose(sliced.positions, whole.positions, atol=1e-8, rtol=0)
    assert sliced.energies() == pytest.approx(whole.energies())
    assert sliced.ledger() == pytest.approx(whole.ledger(), abs=1e-5)


@pytest.mark.slow
def test_rows_constraints_and_a_mesh_under_a_barostat_give_any_team_the_same_bits(monkeypatch):
    def ending(threads):
        monkeypatch.setenv("MDWIDGET_THREADS", threads)
        sim = dumbbells("all", seed=1, barostat=md.Barostat(pressure=1.0))
        sim.run(60)
        assert sim.box[0, 0] != 3.15
        return sim.positions.tolist(), sim.energies(), sim.ledger()

    two, whole = ending("2"), ending("1")
    assert ending("5") == two
    np.testing.assert_allclose(two[0], whole[0], atol=1e-8, rtol=0)
    assert two[2] == pytest.approx(whole[2], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("speed", [1e30, np.inf, np.nan])
def test_a_runaway_raises_and_restore_recovers(speed):
    positions, velocities = scatter(600, 6), scatter(600, 1)
    engine = soft_engine(positions, (6, 6, 6), 1.0)
    engine.checkpoint()
    velocities[337, 1] = speed
    engine.load(positions, velocities, cell_with((6, 6, 6)))
    with pytest.raises(Exploded):
        engine.advance(10**9, verlet(0.01), 0)
    engine.restore()
    assert_right(engine, (6, 6, 6), 1.0)


@pytest.mark.slow
def test_teams_in_several_threads():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ending, [60] * 3)) == [ending()] * 3


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_goes_on_without_the_old_workers():
    engine, context = liquid(), multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    engine.advance(10, LANGEVIN, 0)
    child = context.Process(target=lambda: sender.send(engine.advance(30, LANGEVIN, 10)), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert receiver.recv() == engine.advance(30, LANGEVIN, 10)
    child.join()


@pytest.mark.slow
def test_workers_leave_after_a_dropped_simulation():
    ending()
    gc.collect()
    for thread in workers():
        thread.join(60)
    assert not workers()


@pytest.mark.slow
def test_it_runs_where_no_thread_can_start(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    expected = ending()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert ending() == expected


@pytest.mark.parametrize(("n", "threads"), [(500, "8"), (2000, "1")], ids=["small-system", "one-thread"])
def test_no_team_is_compiled_where_none_would_help(n, threads, monkeypatch):
    monkeypatch.setenv("MDWIDGET_THREADS", threads)
    engine = soft_engine(scatter(n, 5), (5, 5, 5), 1.0)
    assert engine._team is None and "share" not in engine._code.named


@pytest.mark.parametrize("value", ["0", "-2", "many", "1.5"])
def test_a_bad_number_of_threads_is_named(value, monkeypatch):
    monkeypatch.setenv("MDWIDGET_THREADS", value)
    with pytest.raises(ValueError, match="MDWIDGET_THREADS"):
        liquid()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_the_default_heeds_affinity(monkeypatch):
    monkeypatch.delenv("MDWIDGET_THREADS")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert team.thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.slow
def test_python_exits_while_a_team_is_running():
    script = (
        "import threading, time; from backends.cpu.test_team import *; team.LEAST_PER_SLICE = TILE;"
        "engine = liquid(); engine.advance(50, LANGEVIN, 0);"
        "threading.Thread(target=engine.advance, args=(10**9, LANGEVIN, 0), daemon=True).start();"
        "time.sleep(0.2)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], env=environment, timeout=120).returncode == 0
