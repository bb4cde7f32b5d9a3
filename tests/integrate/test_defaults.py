"""What is left out is right: the seed, the time step, the masses, and the energy that a cutoff leaves."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import constants
from support.ensembles import REDUCED, series
from support.systems import KB, KE, argon, lattice

import mdwidget as md

BATH = md.Langevin(0.005, 40.0, 5.0)


def crystal(start, backend="cpu", **options):
    system = md.build.maxwell_boltzmann(md.build.lattice("fcc", 3, constant=0.53), 40.0, seed=start)
    return md.Simulation(system, md.LennardJones(cutoff=0.75), BATH, backend, **options)


def correlation(*sims):
    return np.corrcoef([series(sim, sim.potential_energy, 300, 40)[50:] for sim in sims])[0, 1]


def test_runs_that_start_differently_are_independent(backend):
    assert abs(correlation(crystal(1, backend), crystal(2, backend))) < 0.3
    assert correlation(crystal(1, backend, seed=5), crystal(2, backend, seed=5)) > 0.99


def test_so_are_runs_that_are_given_their_start_afterwards():
    first, second = crystal(1), crystal(1)
    second.velocities = crystal(2).velocities
    assert abs(correlation(first, second)) < 0.3


def test_so_are_replicas_with_fresh_velocities_and_runs_at_other_temperatures():
    sim = crystal(1)
    sim.run(100)
    forks = sim.fork(), sim.fork()
    for start, fork in enumerate(forks, 2):
        fork.velocities = crystal(start).velocities
    assert abs(correlation(*forks)) < 0.3
    first, second = crystal(1), crystal(1)
    second.integrator = dataclasses.replace(BATH, temperature=41.0)
    assert abs(correlation(first, second)) < 0.3


def test_the_same_calls_give_the_same_bits_with_no_seed(backend, tmp_path):
    first, second = crystal(1, backend), crystal(1, backend)
    second.set_temperature(10.0)
    second.run(7)
    second.integrator = BATH
    second.reset()
    second.save(tmp_path / "start.npz")
    sims = first, second, first.fork(), md.load(tmp_path / "start.npz", backend)
    for sim in sims:
        sim.run(50)
    assert all(np.array_equal(sim.positions, first.positions) for sim in sims)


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


def test_flexible_water_is_as_warm_as_asked_with_no_time_step(backend):
    sim = md.Simulation(*md.build.water(64), md.Langevin(friction=50.0), backend)
    assert sim.integrator.dt == 0.0005
    sim.run(1000)
    assert series(sim, sim.temperature, 300, 20).mean() == pytest.approx(300, abs=8)


def test_a_step_that_was_left_out_follows_the_terms_and_a_given_one_stays(tmp_path):
    system, terms = md.build.water(64)
    sim = md.Simulation(system, terms[2:], md.NoseHoover())
    assert sim.integrator.dt == md.NoseHoover().dt == 0.002
    sim.run(1)
    sim.set_temperature(10.0)
    sim.save(tmp_path / "state.npz")
    for each in (sim, sim.fork(), md.load(tmp_path / "state.npz")):
        each.add(terms[0])
        each.toggle("harmonic_bond", False)
        assert (each.integrator.dt, each.time) == (0.0005, 0.002)
    sim.integrator = pickle.loads(pickle.dumps(md.VelocityVerlet()))
    assert sim.integrator.dt == 0.0005
    sim.integrator = dataclasses.replace(sim.integrator, dt=0.002)
    assert sim.integrator.dt == 0.002
    bonds = [(*bond, 0.09572) for bond in system.bonds]
    assert md.Simulation(system.replace(constraints=bonds), terms).integrator.dt == 0.0005  # the angle
    rigid = system.replace(constraints=bonds + [(i + 1, i + 2, 0.15139) for i in range(0, 192, 3)])
    assert md.Simulation(rigid, terms).integrator.dt == 0.002
    assert md.Simulation(rigid, terms, md.Langevin(dt=each.integrator.dt)).integrator.dt == 0.0005


def test_a_stiff_tether_shortens_the_step_too():
    system = md.build.lattice("sc", 6, constant=0.5, elements="H")
    sim = md.Simulation(system, md.Tether(k=5e5), md.Langevin(friction=200.0))
    assert series(sim, sim.temperature, 100, 50)[5:].mean() == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("arguments", [(300, 1.0, 0.002), (300.0,), (94.4, 5), (1.0, 1.0, 0.005)], ids=str)
@pytest.mark.parametrize("kind", [md.Langevin, md.NoseHoover, md.VelocityRescaling])
def test_arguments_in_openmms_order_are_refused(kind, arguments):
    with pytest.raises(ValueError, match=f"time step.*temperature={arguments[0]:g}"):
        kind(*arguments)


def test_named_arguments_mean_what_they_say():
    assert md.Langevin(dt=300, temperature=1.0, friction=0.002).dt == 300
    assert md.Langevin(0.01, 300.0, 0.001).friction == 0.001


@pytest.mark.parametrize("cutoff", [2.5, 3.0, 4.0])
def test_a_tail_gives_nists_energy_at_any_cutoff(cutoff, backend):
    """NIST's Lennard-Jones reference: -5.512 per atom at density 0.776 and temperature 0.85."""
    box = (np.cbrt(500 / 0.776),) * 3
    system = md.System(lattice(500, box, 0.05), box, **REDUCED)
    sim = md.Simulation(
        system, md.LennardJones(cutoff=cutoff, tail=True), md.Langevin(0.004, 0.85 / KB, 2.0), backend
    )
    sim.run(3000)
    assert series(sim, sim.potential_energy, 300, 80).mean() / 500 == pytest.approx(-5.512, abs=0.015)


@pytest.mark.parametrize("truncation", ["shifted", "force-shifted", "switched"])
def test_a_tail_gives_back_what_any_truncation_takes(truncation):
    sim = md.Simulation(
        argon(512, 0.362),
        md.LennardJones(cutoff=1.02, tail=True, truncation="plain"),
        md.Langevin(0.005, 100.0),
    )
    sim.run(2000)
    energy, pressure = sim.potential_energy(), sim.pressure()
    sim.update("lennard_jones", truncation=truncation)
    assert sim.potential_energy() == pytest.approx(energy, rel=1e-6 if truncation == "shifted" else 4e-3)
    assert sim.pressure() == pytest.approx(pressure, abs=5 * md.units.bar)


def test_damped_coulomb_is_near_ewald_in_water(backend):
    sim = md.Simulation(*md.build.water(216), md.Langevin(friction=20.0), backend)
    sim.run(600)
    ewald = sim.energies()["ewald"]
    sim.add(md.DampedCoulomb(cutoff=0.9))
    assert sim.energies()["damped_coulomb"] / 216 == pytest.approx(ewald / 216, abs=1.0)


@pytest.mark.parametrize("r", [0.0, 0.1, 0.5, 1.3])
def test_an_exclusion_takes_out_coulombs_law(r):
    def energy(distance, **pairs):
        system = md.System([(0, 0, 0), (distance, 0, 0)], charge=[1, -1], **pairs)
        return md.Simulation(
            system, md.DampedCoulomb(cutoff=1.0, special_scale=0.5), precision="double"
        ).potential_energy()

    excluded = energy(r, exclusions=[(0, 1)])
    if r:
        assert excluded == pytest.approx(energy(r) + KE / r)
        assert energy(r, special=[(0, 1)]) == pytest.approx(energy(r) + KE / r / 2)
    else:
        assert excluded == pytest.approx(0, abs=1e-9)


def test_masses_follow_the_elements():
    assert md.build.lattice("fcc", 1, constant=0.36, elements="Cu").mass == pytest.approx(63.546, abs=0.01)
    water = md.System(np.eye(3), elements=["O", "H", "H"])
    assert water.mass == pytest.approx([15.999, 1.008, 1.008], abs=0.001)
    assert water.replace(elements="Ne").mass == pytest.approx(20.18, abs=0.01)
    assert water.replace(mass=2.0).replace(elements="Ne").mass == pytest.approx(2.0)
    salt = md.build.lattice("rock-salt", 1, constant=0.42, elements=["Mg", "O"] * 4)
    assert sorted(set(salt.mass.round(1))) == [16.0, 24.3]
    assert md.System(np.eye(3), elements=["A", "B", "C"]).mass == pytest.approx(39.95)
    with pytest.raises(ValueError, match="'HW1' is no element's symbol"):
        md.System(np.eye(3), elements=["O", "HW1", "HW2"])


def test_no_element_gets_argons_well():
    def depth(element, **own):
        system = md.System([(0, 0, 0), (0.4, 0, 0)], elements=element)
        return -md.Simulation(system, md.LennardJones(**own)).potential_energy()

    assert depth("Ne") < 0.3 < 0.9 < depth("Ar")
    with pytest.raises(ValueError, match="epsilon for Cu"):
        depth("Cu")
    assert depth("Cu", sigma=0.4 / 2 ** (1 / 6), epsilon=40.0) == pytest.approx(40.0)


def test_units():
    per_mole = constants.N_A / 1000
    assert md.units.bar == pytest.approx(constants.bar * 1e-27 * per_mole, rel=1e-12)
    assert (md.units.atm, md.units.GPa) == pytest.approx(
        np.array([constants.atm, 1e9]) / constants.bar * md.units.bar
    )
    assert (md.units.eV, md.units.kB) == pytest.approx(
        (constants.eV * per_mole, constants.k * per_mole), rel=1e-12
    )
    assert (md.units.angstrom, md.units.fs, md.units.kcal_per_mol) == (0.1, 0.001, constants.calorie)
    assert "16.605 bar" in repr(md.Barostat(1.0))
