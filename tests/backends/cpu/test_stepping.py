"""Noise, repeatability, precision over long flights, threads and the cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from backends.cpu.rig import (
    PRECISIONS,
    baoab,
    brute_force,
    free_engine,
    scale,
    soft_engine,
    soft_program,
    verlet,
)

LANGEVIN = baoab(0.01, 0.97, 1.5)


def philox(counter, key):
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = high1 ^ b ^ k0, low1, high0 ^ d ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return a, b, c, d


def liquid(precision="single", seed=0):
    rng = np.random.default_rng(0)
    return soft_engine(
        rng.random((250, 3)) * 4, (4, 4, 4), 1.0, precision, velocities=rng.normal(size=(250, 3)), seed=seed
    )


def test_the_reference_generator_gives_the_commonly_quoted_answer():
    assert philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("seed", "draw"), [(0, 0), (2**64 - 12345, 2**40 + 7)], ids=["small", "large"])
def test_noise_is_as_specified(seed, draw, precision):
    rng = np.random.default_rng(0)
    mass = rng.uniform(1, 9, 101)
    engine = soft_engine(rng.random((101, 3)), (1, 1, 1), 1e-3, precision, seed=seed, mass=mass)
    heat = engine.advance(1, baoab(1e-9, 0.0, 2.0), draw).heat
    words = [philox((atom, draw % 2**32, draw >> 32, 0), (seed % 2**32, seed >> 32)) for atom in range(101)]
    u = ((np.array(words).T >> 9) + 0.5) / 2**23
    radius, angle = np.sqrt(-2 * np.log(u)), 2 * np.pi * (u - 0.5)
    normal = [radius[0] * np.cos(angle[1]), radius[0] * np.sin(angle[1]), radius[2] * np.cos(angle[3])]
    tolerance = 2e-6 if precision == "single" else 1e-14
    np.testing.assert_allclose(engine.velocities(), (normal * np.sqrt(2 / mass)).T, atol=tolerance, rtol=0)
    assert heat == pytest.approx(engine.kinetic_energy(), rel=tolerance)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("motion", [verlet(0.01), LANGEVIN], ids=["verlet", "langevin"])
def test_dividing_and_watching_a_run_changes_no_bit(motion, precision):
    once, watched = liquid(precision), liquid(precision)
    once.advance(60, motion, 0)
    for step in range(60):
        watched.advance(1, motion, step)
        watched.measure(), watched.forces(), watched.checkpoint()
    assert once._state.sorts > 5
    assert np.array_equal(once.positions(), watched.positions())
    assert np.array_equal(once.velocities(), watched.velocities())


def test_a_run_repeats_exactly_after_restore():
    engine = liquid()
    engine.advance(13, LANGEVIN, 0)
    scale(engine, 1.002)
    engine.checkpoint()
    ends = []
    for _ in range(2):
        engine.advance(40, LANGEVIN, 13)
        scale(engine, 0.99)
        ends.append(engine.positions())
        engine.restore()
    assert np.array_equal(*ends)


def test_single_precision_keeps_its_digits_far_from_the_start():
    engine = free_engine([[1e5, 0, 0]], "single", velocities=np.array([[1.0, 0, 0]]))
    engine.advance(20_000, verlet(2**-10), 0)
    assert engine.positions()[0, 0] == 1e5 + 20_000 * 2**-10


def test_a_drifting_cluster_keeps_its_digits():
    positions = np.random.default_rng(0).random((40, 3)) * 2
    velocities = np.tile([100.0, -50, 0], (40, 1))
    velocities[:5] *= -1
    engine = soft_engine(positions, (0, 0, 0), 1.0, "single", velocities=velocities, mass=1e9)
    engine.advance(5000, verlet(0.001), 0)
    np.testing.assert_allclose(
        engine.forces()[5:], brute_force(engine.positions(), (0, 0, 0), 1.0)[0][5:], atol=1e-5
    )


def test_nothing_moves_along_z_in_two_dimensions():
    positions = np.random.default_rng(0).random((90, 3)) * (6, 6, 0)
    engine = soft_engine(positions, (6, 6, 0), 1.0, dimensions=2)
    engine.advance(50, LANGEVIN, 0)
    assert engine.velocities()[:, :2].all()
    assert not engine.velocities()[:, 2].any() and not engine.positions()[:, 2].any()


def test_threads_simulate_and_compile_at_once(tmp_path, monkeypatch):
    def run(seed):
        engine = liquid(seed=seed)
        engine.advance(1500, LANGEVIN, 0)
        return engine.positions()

    alone = [run(1), run(2)]
    monkeypatch.setenv("MDWIDGET_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(run, [1, 2])
        kernels = pool.map(liquid().compile, [soft_program([f"thread{k}"]) for k in range(6)])
        assert np.array_equal(list(together), alone)
        assert not any(compiled.cached for compiled in kernels)


@pytest.mark.slow
def test_a_generic_processor_agrees_and_a_second_process_compiles_nothing(tmp_path):
    script = (
        "import sys; from backends.cpu.test_stepping import *; "
        "engine = liquid(); engine.advance(20, LANGEVIN, 0);"
        "print(engine.kinetic_energy(), 'mdwidget.backends.cpu.loops' in sys.modules,"
        "'numba' in sys.modules)"
    )
    tests = Path(__file__).parents[2]
    paths = os.pathsep.join(map(str, [tests, tests.parent]))
    environment = os.environ | {
        "MDWIDGET_CACHE": str(tmp_path),
        "NUMBA_CPU_NAME": "generic",
        "PYTHONPATH": paths,
    }
    cold, warm = (
        subprocess.check_output([sys.executable, "-c", script], env=environment).split() for _ in "12"
    )
    engine = liquid()
    engine.advance(20, LANGEVIN, 0)
    assert float(cold[0]) == float(warm[0]) == pytest.approx(engine.kinetic_energy(), rel=1e-5)
    assert (cold[1:], warm[1:]) == ([b"True", b"False"], [b"False", b"False"])
