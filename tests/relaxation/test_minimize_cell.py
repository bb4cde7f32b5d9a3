"""`minimize(cell=...)`: a strained crystal finds its cell again."""

import numpy as np
import pytest
from scipy.optimize import brentq
from support.ensembles import BAR, REDUCED
from support.systems import argon, argon_simulation, state

import mdwidget as md

CELLS, CUTOFF = 4, 2.5
STRAIN = np.array([[1.04, 0, 0], [0.03, 0.98, 0], [-0.02, 0.01, 1.01]])


def lattice_constant(pressure):
    """Where the lattice sum of the shifted force balances the pressure."""
    sites = np.indices((11, 11, 11)).reshape(3, -1).T - 5
    shells = np.linalg.norm(sites[(sites.sum(axis=1) % 2 == 0) & sites.any(axis=1)], axis=1) / 2

    def force(r):
        return 48 / r**13 - 24 / r**7

    def excess(a):
        r = a * shells[a * shells < CUTOFF]
        return 4 / a**3 * np.sum(r * (force(r) - force(CUTOFF))) / 6 - pressure

    return brentq(excess, 1.4, 1.65, xtol=1e-12)


def strained_crystal(backend, precision, strain=STRAIN, **options):
    crystal = md.build.lattice("fcc", CELLS, constant=1.56)
    positions = np.random.default_rng(0).normal(crystal.positions @ strain, 0.02)
    system = md.System(positions, crystal.box @ strain, **REDUCED)
    term = md.LennardJones(cutoff=CUTOFF, truncation="force-shifted")
    return md.Simulation(system, term, backend=backend, precision=precision, **options)


def test_it_finds_the_cube_of_the_lattice_sum(backend, precision):
    sim = strained_crystal(backend, precision)
    before = sim.potential_energy()
    assert sim.minimize(cell=True) <= 1e-3
    assert sim.box == pytest.approx(CELLS * lattice_constant(0) * np.eye(3), abs=3e-4)
    assert np.abs(sim.pressure_tensor()).max() < 2e-3
    assert sim.ledger()["edits"] == pytest.approx(sim.potential_energy() - before)
    sim.run(20)
    assert sim.kinetic_energy() < 1e-5


def test_it_takes_the_barostats_pressure_and_holds_what_that_holds(backend):
    sim = strained_crystal(backend, "double", np.eye(3), barostat=md.Barostat(5.0))
    sim.minimize(1e-7, cell=True)
    assert sim.box == pytest.approx(CELLS * lattice_constant(5.0) * np.eye(3), abs=1e-7)
    side = sim.box[0, 0]
    sim.minimize(1e-7, cell=md.Barostat((None, 1.0, 2.0), coupling="anisotropic"))
    assert sim.box[0, 0] == side and np.diag(sim.pressure_tensor())[1:] == pytest.approx([1, 2], abs=1e-6)


def test_a_box_that_needs_no_tilt_gets_none():
    sim = strained_crystal("cpu", "double", np.diag([1.03, 1.0, 0.98]))
    sim.minimize(cell=True, tolerance=1e-3)
    assert np.array_equal(sim.box, np.diag(np.diag(sim.box)))


def test_a_plane_becomes_a_triangular_lattice(backend):
    sites = np.indices((6, 6)).reshape(2, -1).T @ (basis := np.array([[1.15, 0], [0.5, 1.0]]))
    system = md.System(sites, 6 * basis, dimensions=2, **REDUCED)
    sim = md.Simulation(system, md.LennardJones(cutoff=1.6, truncation="force-shifted"), backend=backend)
    sim.minimize(cell=True)
    a, b = sim.box[:2]
    assert [np.linalg.norm(b), np.linalg.norm(b - a)] == pytest.approx([np.linalg.norm(a)] * 2, rel=1e-4)


@pytest.mark.slow
def test_rigid_molecules_and_a_mesh_follow_the_cell(backend):
    crystal = md.build.lattice("rock-salt", 3, constant=0.62)
    first, second = (np.flatnonzero(crystal.charge * sign > 0)[:8] for sign in (1, -1))
    lengths = np.linalg.norm(crystal.positions[first] - crystal.positions[second], axis=1)
    system = crystal.replace(constraints=np.column_stack([first, second, lengths]), sigma=0.3, epsilon=1.0)
    terms = md.SoftSphere(cutoff=0.75, truncation="force-shifted"), md.Ewald(cutoff=0.75, tolerance=1e-6)
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    sim.minimize(0.1, cell=True)
    assert abs(np.linalg.det(sim.box) / np.linalg.det(system.box) - 1) > 0.05
    assert np.abs(sim.pressure_tensor()).max() < 30 * BAR
    assert np.linalg.norm(sim.positions[first] - sim.positions[second], axis=1) == pytest.approx(lengths)


@pytest.mark.parametrize(
    "changes, cell, error, words",
    [
        ({"box": None}, True, ValueError, "open space"),
        ({"fixed": [0]}, True, ValueError, "fixed"),
        ({}, "yes", TypeError, "cell"),
        ({}, md.Barostat(1e6), ValueError, "twice the cutoff"),
    ],
)
def test_refused_and_nothing_changes(changes, cell, error, words):
    sim = argon_simulation("cpu", system=argon().replace(**changes))
    before, box = state(sim), sim.box
    with pytest.raises(error, match=words):
        sim.minimize(cell=cell)
    assert state(sim) == before and sim.box is box


def test_a_box_that_nothing_holds_open_is_no_minimum():
    sim = md.Simulation(md.build.lattice("fcc", 2, constant=0.53), backend="cpu", precision="double")
    with pytest.raises(ValueError, match=r"crushed the box.*repulsive term"):
        sim.minimize(cell=md.Barostat(BAR))
    assert np.array_equal(sim.box, sim.system.box)
