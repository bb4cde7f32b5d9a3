"""Brownian dynamics against the exact results for free and for tethered atoms."""

import numpy as np
import pytest
from support.straining import rigid_waters
from support.systems import KB

import mdwidget as md

T, FRICTION, COUNT = 300.0, 50.0, 4001


def atoms(backend, terms, integrator, precision="single", count=COUNT, **changes):
    """With no pair term they are so many independent samples."""
    system = md.System(np.zeros((count, 3)), mass=np.resize([10.0, 40.0], count), **changes)
    return md.Simulation(system, terms, integrator, backend, precision, seed=1)


def test_free_atoms_diffuse_by_einsteins_law(backend, precision):
    sim = atoms(backend, (), md.Brownian(0.01, T, FRICTION), precision)
    sim.run(400)
    scaled = np.array(sim.positions) / np.sqrt(2 * KB * T / (sim.system.mass * FRICTION) * sim.time)[:, None]
    assert np.mean(scaled**2) == pytest.approx(1, abs=5 * np.sqrt(2 / scaled.size))
    assert np.mean(scaled**4) == pytest.approx(3, abs=5 * np.sqrt(96 / scaled.size))
    assert sim.temperature() == pytest.approx(T, rel=5 * np.sqrt(2 / scaled.size))


def test_a_spring_has_the_exact_variance_even_with_a_long_step(backend):
    """Euler's method would give twice as much for the light atoms."""
    k = 1000.0
    sim = atoms(backend, md.Tether(k=k), md.Brownian(10 * FRICTION / k, T, FRICTION))
    sim.run(50)
    for same_mass in (sim.positions[::2], sim.positions[1::2]):
        assert k * np.var(same_mass) == pytest.approx(KB * T, rel=5 * np.sqrt(2 / same_mass.size))


def test_at_zero_temperature_a_spring_relaxes_without_swinging(backend):
    sim = atoms(backend, md.Tether(k=1000.0), md.Brownian(0.01, 0.0, FRICTION), "double", 3, fixed=[2])
    sim.positions = np.ones((3, 3))
    sim.run(50)
    left = (1 - 0.01 * 1000.0 / (sim.system.mass * FRICTION)) ** 50
    np.testing.assert_allclose(np.array(sim.positions).T, [[*left[:2], 1]] * 3, rtol=1e-10)


def test_nothing_leaves_a_plane(backend):
    sim = atoms(backend, (), md.Brownian(0.01, T, FRICTION), dimensions=2)
    sim.run(20)
    assert not np.any(sim.positions[:, 2])
    assert sim.temperature() == pytest.approx(T, rel=5 / np.sqrt(COUNT))


@pytest.mark.slow
def test_a_rigid_molecule_diffuses_as_its_whole_mass_and_turns(backend):
    system = rigid_waters(10).replace(box=None)
    sim = md.Simulation(system, (), md.Brownian(0.001, T, FRICTION), backend, seed=1)
    sim.run(500)
    mass, (start, now) = system.mass[:3], np.reshape([system.positions, sim.positions], (2, -1, 3, 3))
    moved = np.average(now - start, axis=1, weights=mass)
    expected = 2 * KB * T / (mass.sum() * FRICTION) * sim.time
    assert np.mean(moved**2) == pytest.approx(expected, rel=5 * np.sqrt(2 / moved.size))
    before, after = start[:, 1] - start[:, 2], now[:, 1] - now[:, 2]
    np.testing.assert_allclose(np.linalg.norm(after, axis=1), 0.15139, rtol=1e-4)
    assert abs(np.mean(np.sum(before * after, axis=1))) < 0.1 * 0.15139**2


def test_a_step_that_is_left_out_suits_the_stiffest_spring():
    sim = atoms("cpu", md.Tether(k=1e7), md.Brownian(temperature=T), count=2)
    assert sim.integrator.dt * 1e7 / (10.0 * sim.integrator.friction) < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0.01, T, 0.0), "friction.*above 0"),
        ((0.01, -1.0), "at least 0"),
        ((T, 50, 0.01), "name the arguments"),
    ],
)
def test_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        md.Brownian(*arguments)


def test_a_long_step_with_a_high_friction_is_not_taken_for_a_temperature():
    assert md.Brownian(5.0, 300.0, 1e5) == md.Brownian(dt=5.0, temperature=300.0, friction=1e5)
    with pytest.raises(ValueError, match=r"md.Brownian\(dt=5, temperature=300\)"):
        md.Brownian(300.0, 1e5, 5.0)
