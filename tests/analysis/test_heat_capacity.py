"""Heat capacities of ideal gases, harmonic crystals and the Lennard-Jones fluid, in each ensemble."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis

KB = md.units.kB


def gas(dimensions=3, atoms=30, **options):
    positions = np.random.default_rng(0).uniform(0, 3, (atoms, dimensions))
    system = md.System(positions, (3.0,) * dimensions, mass=40.0, dimensions=dimensions, **options)
    return md.build.maxwell_boltzmann(system, 300)


def per_atom(sim, samples, every):
    capacity = analysis.HeatCapacity(sim)
    analysis.collect(sim, capacity, steps=samples * every, every=every)
    assert not capacity.problem
    return capacity.kind, capacity.heat_capacity.value / KB, capacity.heat_capacity.error / KB


@pytest.mark.parametrize(
    ("integrator", "freedom"),
    [(md.Langevin(), 90), (md.VelocityVerlet(), 87)],
    ids=["thermostat", "isolated"],
)
def test_an_ideal_gas_has_half_a_kb_for_each_degree_of_freedom(integrator, freedom):
    kind, found, _ = per_atom(md.Simulation(gas(), (), integrator, "cpu"), 40, 1)
    assert kind == "Cv" and found == pytest.approx(freedom / 2 / 30)


def test_rigid_diatomics_have_five_halves():
    centres = gas().positions
    constraints = [(i, i + 30, 0.1) for i in range(30)]
    system = md.System(
        np.vstack([centres, centres + np.array([0.1, 0, 0])]), (3, 3, 3), constraints=constraints
    )
    assert 2 * per_atom(md.Simulation(system, (), md.Langevin(), "cpu"), 40, 1)[1] == pytest.approx(2.5)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_an_ideal_gas_at_constant_pressure_has_one_kb_more(dimensions):
    bath = md.Langevin(0.02, 300.0, 5.0)
    barostat = md.Barostat(30 * bath.kT / 3**dimensions, tau=0.4)
    sim = md.Simulation(gas(dimensions), (), bath, "cpu", seed=1, barostat=barostat)
    kind, found, error = per_atom(sim, 1500, 30)
    assert kind == "Cp" and abs(found - dimensions / 2 - 31 / 30) < 3 * error < 0.2


@pytest.mark.parametrize("isolated", [False, True], ids=["thermostat", "isolated"])
def test_a_harmonic_crystal_follows_dulong_and_petit(backend, isolated):
    """Its springs differ, so that isolated atoms do not swing in step. Fixed atoms do not count."""
    springs = md.Tether(k=np.linspace(2000, 8000, 600))
    sim = md.Simulation(
        gas(atoms=600, fixed=range(50)), springs, md.Langevin(0.01, 300.0, 10.0), backend, seed=1
    )
    sim.run(500)
    if isolated:
        sim.integrator = md.VelocityVerlet(0.01)
    _, found, error = per_atom(sim, 4000, 13)
    assert abs(found - 3) < 3 * error < (0.6 if isolated else 0.2)


@pytest.mark.slow
@pytest.mark.parametrize(("ensemble", "published"), [("NVE", 1.901), ("NVT", 1.901), ("NPT", 4.143)])
def test_the_lennard_jones_fluid_has_that_of_its_equation_of_state(ensemble, published):
    """Of Thol et al. (doi 10.1063/1.4945000) at T = 2 and a density of 0.6, as teqp 0.23.2 evaluates it."""
    system = md.build.lattice("fcc", 4, density=0.6, mass=1.0, sigma=1.0, epsilon=1.0)
    bath = md.Langevin(0.005, 2 / KB, 5.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=2.5, tail=True), bath, "cpu", seed=1)
    sim.barostat = md.Barostat(1.762, tau=0.2) if ensemble == "NPT" else None
    sim.run(2000)
    if ensemble == "NVE":
        sim.set_temperature(2 / KB)
        sim.integrator = md.VelocityVerlet(0.004)
    _, found, error = per_atom(sim, 1000, 30 if ensemble == "NPT" else 10)
    assert abs(found - published) < 3 * error < (0.25 if ensemble == "NPT" else 0.07) * published


def test_it_says_when_the_energy_drifts():
    sim = md.Simulation(gas(atoms=300), md.Tether(k=2000.0), md.Langevin(0.01, 600.0, 0.05), "cpu", seed=1)
    capacity = analysis.HeatCapacity(sim)
    analysis.collect(sim, capacity, steps=3000, every=30)
    assert "equilibrate first" in capacity.problem


@pytest.mark.parametrize(
    ("integrator", "pressure", "cause"),
    [(md.VelocityVerlet(), 1.0, "no thermostat"), (md.Langevin(), (1, 1, 2), "differ")],
)
def test_a_barostat_with_no_enthalpy_is_refused(integrator, pressure, cause):
    sim = md.Simulation(gas(), (), integrator, "cpu", barostat=md.Barostat(pressure, coupling="anisotropic"))
    with pytest.raises(ValueError, match=cause):
        analysis.HeatCapacity(sim)
