"""Neighbour lists miss no pair, however the atoms crowd together or fly apart."""

import numpy as np
import pytest
from support.oracle import assert_matches, pair_sum
from support.systems import THREE, lattice, mixture, now, three_terms

import mdwidget as md


def assert_no_pair_is_missed(sim):
    """A plain Coulomb cutoff makes even the farthest pair count."""
    assert_matches(sim, {term.name: pair_sum(now(sim), term.name, term.cutoff) for term in sim.interactions})


@pytest.mark.slow
def test_a_gas_that_implodes_within_one_run(backend):
    """From no neighbours at all to every atom being everyone's, and out again."""
    positions = lattice(1000, (10, 10, 10), 0.1)
    charge = np.random.default_rng(0).uniform(-1e-4, 1e-4, 1000)
    inward = (5.0 - positions) * 0.96 / 0.4
    system = md.System(positions, (10, 10, 10), charge=charge, velocities=inward)
    term = md.Coulomb(cutoff=0.7, truncation="plain")
    sim, stepwise = (md.Simulation(system, term, md.VelocityVerlet(0.002), backend, "double") for _ in "ab")
    assert not sim.forces().any()
    sim.run(200)
    assert np.ptp(sim.positions, axis=0).max() < 0.4
    assert_no_pair_is_missed(sim)
    for _ in range(200):
        stepwise.run(1)
    assert np.array_equal(stepwise.velocities, sim.velocities)
    sim.run(60)
    assert_no_pair_is_missed(sim)


def test_a_gas_that_is_packed_by_assignment(backend):
    gas = mixture(729, (12, 12, 12))
    sim = md.Simulation(gas, three_terms(1.3), backend=backend, precision="double")
    sim.run(5)
    sim.positions = lattice(729, (3, 3, 3), 0.05) - 1.0
    assert_no_pair_is_missed(sim)
    sim.run(30)
    assert_no_pair_is_missed(sim)


@pytest.mark.slow
def test_a_cutoff_that_grows_to_half_the_box(backend):
    sim = md.Simulation(mixture(1000), three_terms(0.35), backend=backend, precision="double")
    sim.run(20)
    for name in THREE:
        sim.update(name, cutoff=2.0)
    sim.run(20)
    assert_no_pair_is_missed(sim)


@pytest.mark.slow
@pytest.mark.parametrize("box", ["periodic", "open"])
def test_every_step_of_a_hot_fluid(box, backend):
    system = mixture(216, temperature=3000.0, exclusions=[(k, k + 1) for k in range(215)])
    system = system if box == "periodic" else system.replace(box=None)
    sim = md.Simulation(system, three_terms(0.6), backend=backend, precision="double")
    for _ in range(30):
        sim.run(1)
        assert_no_pair_is_missed(sim)


def test_a_cluster_from_which_atoms_escape_to_a_great_distance(backend):
    velocities = np.array(mixture().velocities)
    positions = np.array(mixture().positions)
    positions[:3] = [[5, 0, 0], [0, -5, 0], [5, 5, 5]]
    velocities[:3] = 100 * positions[:3]
    system = mixture(positions=positions, velocities=velocities).replace(box=None)
    sim = md.Simulation(system, three_terms(), backend=backend, precision="double")
    sim.run(500)
    assert sim.positions[2] == pytest.approx([505, 505, 505])
    assert_no_pair_is_missed(sim)


@pytest.mark.slow
def test_sorting_in_the_middle_of_a_run_changes_no_bit(backend):
    """On a GPU the host sorts a system of this size at step 256."""
    whole, parts = (md.Simulation(mixture(1331), three_terms(0.6), backend=backend) for _ in "ab")
    whole.run(300)
    for steps in (255, 1, 1, 43):
        parts.run(steps)
        parts.forces()
    assert np.array_equal(whole.positions, parts.positions)
    assert np.array_equal(whole.velocities, parts.velocities)
    np.testing.assert_allclose(
        whole.forces(),
        md.Simulation(now(whole), three_terms(0.6), backend="cpu", precision="double").forces(),
        atol=1e-3 * np.abs(whole.forces()).max(),
    )
