"""A seed that is left out follows from the state, so runs that start differently are independent."""

import dataclasses

import numpy as np
import pytest
from support.ensembles import series

import mdwidget as md

LANGEVIN = md.Langevin(0.005, 40.0, 5.0)


def crystal(start, backend="cpu", **options):
    system = md.build.maxwell_boltzmann(md.build.lattice("fcc", 3, constant=0.53), 40.0, seed=start)
    return md.Simulation(system, md.LennardJones(cutoff=0.75), LANGEVIN, backend, **options)


def correlation(*sims):
    return np.corrcoef([series(sim, sim.potential_energy, 300, 40)[50:] for sim in sims])[0, 1]


@pytest.mark.slow
def test_runs_that_start_differently_are_independent(backend):
    assert abs(correlation(crystal(1, backend), crystal(2, backend))) < 0.3
    assert correlation(crystal(1, backend, seed=5), crystal(2, backend, seed=5)) > 0.99


@pytest.mark.slow
def test_so_are_runs_that_are_given_their_start_afterwards():
    first, second = crystal(1), crystal(1)
    second.velocities = crystal(2).velocities
    assert abs(correlation(first, second)) < 0.3


@pytest.mark.slow
def test_so_are_replicas_with_fresh_velocities_and_runs_at_other_temperatures():
    sim = crystal(1)
    sim.run(100)
    forks = sim.fork(), sim.fork()
    for start, fork in enumerate(forks, 2):
        fork.velocities = crystal(start).velocities
    assert abs(correlation(*forks)) < 0.3
    first, second = crystal(1), crystal(1)
    second.integrator = dataclasses.replace(LANGEVIN, temperature=41.0)
    assert abs(correlation(first, second)) < 0.3


def test_the_same_calls_give_the_same_bits_with_no_seed(backend, tmp_path):
    first, second = crystal(1, backend), crystal(1, backend)
    second.set_temperature(10.0)
    second.run(7)
    second.integrator = LANGEVIN
    second.reset()
    second.save(tmp_path / "start.npz")
    sims = first, second, first.fork(), md.load(tmp_path / "start.npz", backend)
    for sim in sims:
        sim.run(50)
    assert all(np.array_equal(sim.positions, first.positions) for sim in sims)


@pytest.mark.slow
def test_forks_and_loads_with_a_seed_part_ways(tmp_path):
    sim = crystal(1)
    sim.run(100)
    sim.save(tmp_path / "state.npz")
    forked, loaded = sim.fork(seed=1), md.load(tmp_path / "state.npz", seed=1)
    assert np.array_equal(forked.positions, sim.positions) and forked.step == 100
    assert abs(correlation(sim, sim.fork(seed=2))) < 0.3
    assert correlation(forked, loaded) > 0.99
    with pytest.raises(TypeError, match="seed"):
        md.load(tmp_path / "state.npz", seed="a")
