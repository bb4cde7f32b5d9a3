"""The box changes, by the barostat or by assignment."""

import numpy as np
import pytest
from support.ensembles import BAR, block_average, nist_liquid, nist_point, series, water
from support.systems import KB, argon, argon_simulation, now, state

import mdwidget as md


def volume(sim):
    return np.linalg.det(sim.box)


@pytest.mark.slow
def test_nist_density(backend):
    point, sim = nist_point(0.86), nist_liquid(0.776, backend)
    sim.integrator = md.VelocityRescaling(0.004, point["temperature"] / KB, tau=0.4)
    sim.barostat = md.Barostat(point["pressure"])
    sim.run(8000)
    mean, error = block_average(series(sim, lambda: 500 / volume(sim), 400, 400))
    slope = (nist_point(0.9)["pressure"] - nist_point(0.82)["pressure"]) / 0.08
    assert abs(mean - 0.86) < 3.5 * np.hypot(error, point["pressure_error"] / slope) < 0.005


@pytest.mark.slow
def test_the_volume_of_an_ideal_gas_has_its_exact_mean_and_variance():
    """On the CPU and in a plane alone: this tests the equation for ln V, with a new box at every step."""
    system = md.System(np.zeros((20, 2)), (3, 3), dimensions=2)
    barostat = md.Barostat(KB * 300, tau=0.2)
    sim = md.Simulation(system, (), md.Langevin(0.01, 300.0, 20.0), "cpu", barostat=barostat)
    sim.run(500)
    volumes = series(sim, lambda: volume(sim), 3000, 15)
    assert volumes.mean() == pytest.approx(21, rel=0.035)
    assert volumes.var() == pytest.approx(21, rel=0.2)


@pytest.mark.slow
def test_flexible_water_stays_a_liquid_at_one_bar(backend):
    sim = water(backend)
    sim.run(1000)
    sim.box = sim.box * 1.04
    sim.barostat = md.Barostat(BAR)
    sim.run(20000)
    # The density's means over 2 ps scatter by 0.025, and over 10 ps by 0.02.
    density, temperature = series(sim, lambda: (125 / 33.4 / volume(sim), sim.temperature()), 300, 200).mean(
        0
    )
    assert 0.94 < density < 1.04 and temperature == pytest.approx(300, rel=0.03)


@pytest.mark.slow
def test_the_mesh_follows_the_barostat(backend):
    sim = water(backend, md.Ewald, precision="double")
    sim.barostat = md.Barostat(-2e4 * BAR, tau=0.01)
    sim.run(500)
    assert sim.box[0, 0] > 1.2 * sim.system.box[0, 0]
    fresh = md.Simulation(
        now(sim).replace(box=sim.box), sim.interactions, backend=backend, precision="double"
    )
    assert np.abs(sim.forces() - fresh.forces()).max() < 0.05


def test_without_a_thermostat_it_still_finds_the_pressure(backend):
    sim = argon_simulation(backend, barostat=md.Barostat(60.0), seed=0)
    sim.run(4000)
    assert series(sim, sim.pressure, 100, 40).mean() == pytest.approx(60, rel=0.1)


def test_a_box_that_would_be_too_small_stops_the_run_in_a_stable_state(backend):
    sim = argon_simulation(backend, md.Langevin(0.005, 120.0), barostat=md.Barostat(300.0))
    sim.add(md.SoftSphere(cutoff=1.08))
    sim.toggle("soft_sphere", False)
    with pytest.raises(md.UnstableError, match=r"twice the cutoff of soft_sphere \(1.08 nm\)"):
        sim.run(5000)
    assert 2.16 <= sim.box[0, 0] < 2.18
    fresh = argon_simulation(backend, system=now(sim).replace(box=sim.box))
    assert sim.pressure() == pytest.approx(fresh.pressure(), rel=1e-3)
    sim.update("soft_sphere", cutoff=0.85)
    sim.run(500)
    assert sim.box[0, 0] < 2.16


def test_a_gas_under_no_pressure_is_stopped(backend):
    sim = md.Simulation(argon(8), (), md.Langevin(), backend, barostat=md.Barostat(0.0, tau=0.04))
    with pytest.raises(md.UnstableError, match="higher pressure"):
        sim.run(5000)


def test_an_assigned_box_is_as_good_as_a_new_simulation(backend):
    sim = water(backend, md.Ewald, precision="double")
    sim.run(5)
    before, stretch = now(sim), np.array([1.3, 1.0, 0.95])
    sim.box = np.diag(sim.box) * stretch
    assert np.allclose(sim.positions, before.positions * stretch, rtol=1e-14)
    assert np.array_equal(sim.velocities, before.velocities)
    fresh = md.Simulation(
        now(sim).replace(box=sim.box), sim.interactions, backend=backend, precision="double"
    )
    assert sim.energies() == pytest.approx(fresh.energies(), rel=1e-10)
    assert sim.pressure() == pytest.approx(fresh.pressure(), rel=1e-10)
    sim.reset()
    assert np.array_equal(sim.box, sim.system.box)
    assert sim.energies() == pytest.approx(water(backend, md.Ewald, precision="double").energies(), rel=1e-10)


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("sim.box = (1.6, 3, 3)", ValueError, "half the shortest"),
        ("sim.box = None", ValueError, "open space"),
        ("sim.box = (3, 3)", ValueError, "three lengths"),
        ("sim.barostat = 1.0", TypeError, "no barostat"),
        ("sim.pressure = 1.0", AttributeError, "barostat"),
        ("md.Simulation(sim.system.replace(box=None), barostat=md.Barostat(1))", ValueError, "open space"),
        ("md.Simulation(sim.system.replace(fixed=[0]), barostat=md.Barostat(1))", ValueError, "fixed"),
    ],
)
def test_refused_and_nothing_changes(statement, error, message, backend):
    sim = argon_simulation(backend)
    sim.toggle("lennard_jones", False)
    before = state(sim)
    with pytest.raises(error, match=message):
        exec(statement)
    assert state(sim) == before and np.array_equal(sim.box, sim.system.box)
