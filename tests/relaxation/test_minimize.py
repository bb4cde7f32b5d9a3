"""Minima: published ones, from overlaps, and what is said when there is none to be had."""

import numpy as np
import pytest
from support.ensembles import REDUCED, water
from support.systems import KB, argon, argon_simulation, lattice, mixture, state, three_terms

import mdwidget as md
from mdwidget.base.progress import Progress


def cluster(count, backend, precision="single", **changes):
    system = md.System(lattice(count, (0.38 * np.cbrt(count),) * 3, 0.1), **changes)
    return md.Simulation(system, md.LennardJones(), backend=backend, precision=precision)


@pytest.mark.slow
def test_annealing_finds_the_icosahedron(backend):
    system = md.System(lattice(13, (3, 3, 3), 0.1) - 1.5, **REDUCED)
    terms = md.LennardJones(), md.SphericalContainer(radius=2.5, k=10.0)
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    for kT in np.linspace(0.35, 0.1, 26):
        sim.integrator = md.Langevin(0.01, kT / KB, 0.3)
        sim.run(4000)
    sim.toggle("spherical_container", False)
    assert sim.minimize(tolerance=1e-8) <= 1e-8
    assert sim.potential_energy() == pytest.approx(-44.326801, abs=1e-6)


@pytest.mark.parametrize("count", [2, 13, 38, 55])
def test_small_clusters_reach_the_default_tolerance(count, backend, precision):
    sim = cluster(count, backend, precision)
    sim.set_temperature(10.0)
    velocities, energy = np.array(sim.velocities), sim.potential_energy()
    assert sim.minimize() == np.abs(sim.forces()).max() <= 1e-3
    assert sim.potential_energy() < energy and sim.step == 0 and np.array_equal(sim.velocities, velocities)


def test_from_overlaps(backend):
    start = np.random.default_rng(0).uniform(0, 2.22, (216, 3))
    start[7] = start[3]
    sim = argon_simulation(backend, system=argon(positions=start), precision="double")
    assert sim.minimize() <= 1e-3
    assert sim.potential_energy() < -5.5 * 216


def test_fixed_atoms_stay(backend):
    sim = cluster(13, backend, fixed=[0, 1, 2])
    assert sim.minimize() <= 1e-3
    assert np.array_equal(sim.positions[:3], sim.system.positions[:3])
    assert np.abs(sim.forces()[3:]).max() <= 1e-3 < np.abs(sim.forces()[:3]).max()


def test_single_precision_says_when_it_can_do_no_better(backend):
    sim = cluster(13, backend)
    with pytest.warns(RuntimeWarning, match="single precision.*precision='double'"):
        left = sim.minimize(tolerance=1e-9)
    assert left == np.abs(sim.forces()).max() < 1e-3


def test_a_force_that_jumps_at_its_cutoff_is_not_blamed_on_the_precision(backend):
    sim = md.Simulation(mixture(), three_terms(), backend=backend)
    with pytest.warns(RuntimeWarning, match="force-shifted"):
        sim.minimize()


@pytest.mark.slow
def test_water(backend):
    sim = water(backend, precision="double")
    with pytest.warns(RuntimeWarning, match="still falling"):
        sim.minimize(max_evaluations=30)
    assert sim.minimize(tolerance=1.0) <= 1.0
    assert sim.potential_energy() < -45 * 125


def test_bare_charges_have_no_minimum_and_stay_where_they_were(backend, precision):
    system = md.System(lattice(8, (1, 1, 1), 0.1), charge=[1, -1] * 4)
    sim = md.Simulation(system, md.Coulomb(), backend=backend, precision=precision)
    before = state(sim)
    with pytest.raises(ValueError, match="no minimum"):
        sim.minimize()
    assert state(sim) == before


def test_a_straight_angle_that_wants_to_bend_does():
    system = md.System([[0, 0, 0], [0.15, 0, 0], [0.3, 0, 0]])
    terms = (
        md.HarmonicBond([(0, 1), (1, 2)], r0=0.15, k=2e5),
        md.HarmonicAngle([(0, 1, 2)], theta0=1.95, k=500.0),
    )
    sim = md.Simulation(system, terms, backend="cpu", precision="double")
    sim.minimize()
    assert sim.potential_energy() < 1e-6


def test_it_keeps_its_atoms_in_the_engine_and_reports_its_progress(backend, monkeypatch):
    shown, sim = [], argon_simulation(backend)
    monkeypatch.setattr(Progress, "show", lambda _, done, note: shown.append((done, note)))
    loads = sim.context.loads
    with pytest.warns(RuntimeWarning, match="still falling"):
        sim.minimize(max_evaluations=60)
    assert sim.context.loads - loads <= 2
    assert [done for done, _ in shown] == [*range(1, 61)] and shown[-1][1].startswith("force ")
