"""Atoms that no force moves."""

import numpy as np
import pytest
from support.ensembles import series
from support.systems import KB, argon, argon_simulation, total_energy

import mdwidget as md

MASK = np.arange(216) % 3 == 0


@pytest.mark.parametrize("kind", [md.Langevin, md.VelocityRescaling, md.NoseHoover])
def test_they_stay_while_the_others_take_the_temperature(kind, backend):
    sim = argon_simulation(backend, kind(0.005, 200.0), argon(fixed=MASK))
    sim.velocities += 0.1
    assert not sim.velocities[MASK].any()
    sim.set_temperature(200.0)
    sim.run(1000)
    assert series(sim, sim.kinetic_energy, 100, 40).mean() == pytest.approx(1.5 * 144 * KB * 200, rel=0.04)
    assert sim.temperature() == pytest.approx(sim.kinetic_energy() / (1.5 * 144 * KB))
    assert np.array_equal(sim.positions[MASK], sim.system.positions[MASK]) and not sim.velocities[MASK].any()
    fresh = argon_simulation(backend, system=argon(positions=np.array(sim.positions)))
    assert sim.potential_energy() == pytest.approx(fresh.potential_energy(), rel=1e-4)


def test_an_atom_bound_to_a_fixed_one_swings_with_its_own_mass(backend):
    system = md.System([[0, 0, 0], [0.35, 0, 0]], mass=4.0, fixed=[0])
    sim = md.Simulation(system, md.HarmonicBond([(0, 1)], r0=0.3, k=100.0), md.VelocityVerlet(0.001), backend)
    start = total_energy(sim)
    sim.run(1000)
    assert sim.positions[1, 0] == pytest.approx(0.3 + 0.05 * np.cos(5.0), abs=1e-5)
    assert total_energy(sim) == pytest.approx(start, rel=1e-3)


def test_indices_and_a_mask_say_the_same_and_an_edit_moves_them(backend):
    assert np.array_equal(argon(fixed=MASK).fixed, argon(fixed=range(213, -1, -3)).fixed)
    sim = argon_simulation(backend, system=argon(fixed=[0]))
    sim.positions[0] += 0.01
    sim.run(20)
    assert np.array_equal(sim.positions[0], sim.system.positions[0] + 0.01)


@pytest.mark.parametrize("kind", [md.VelocityVerlet, md.Langevin, md.VelocityRescaling, md.NoseHoover])
def test_all_of_them_may_be_fixed(kind, backend):
    sim = argon_simulation(backend, kind(), argon(fixed=range(216)))
    sim.set_temperature(100.0)
    sim.run(30)
    assert sim.temperature() == sim.minimize() == 0
