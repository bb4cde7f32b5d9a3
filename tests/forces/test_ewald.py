"""Particle-mesh Ewald against the Madelung constant and OpenMM's plain Ewald sum."""

import functools

import numpy as np
import openmm
import pytest
from support.molecules import helices
from support.systems import KE, mixture

import mdwidget as md

SYSTEMS = {
    "charged_chains_outside_the_box": lambda: helices(positions=np.add(helices().positions, (3, -7, 0))),
    "chains_cut_by_the_faces": lambda: helices(positions=helices().positions % (1.9, 2.0, 2.3)),
    "fluid": lambda: mixture(200, (2.0, 2.4, 3.1)),
}


@functools.cache
def converged(name):
    system, other, force = SYSTEMS[name](), openmm.System(), openmm.NonbondedForce()
    other.setDefaultPeriodicBoxVectors(*system.box)
    for charge in system.charge:
        other.addParticle(1.0)
        force.addParticle(charge, 1.0, 0.0)
    for pairs, scale in ((system.exclusions, 0.0), (system.special, 0.8)):
        for i, j in pairs.tolist():
            force.addException(i, j, scale * system.charge[i] * system.charge[j], 1.0, 0.0)
    force.setNonbondedMethod(force.Ewald)
    force.setCutoffDistance(0.9)
    force.setEwaldErrorTolerance(1e-10)
    force.setExceptionsUsePeriodicBoundaryConditions(True)
    other.addForce(force)
    context = openmm.Context(
        other, openmm.VerletIntegrator(1.0), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(system.positions)
    state = context.getState(energy=True, forces=True)
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


@pytest.mark.slow
@pytest.mark.parametrize("cutoff", [0.6, 0.9])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-4, 1e-6])
@pytest.mark.parametrize("name", SYSTEMS)
def test_forces_meet_the_tolerance(name, tolerance, cutoff, backend):
    term = md.Ewald(cutoff=cutoff, tolerance=tolerance, special_scale=0.8)
    sim = md.Simulation(SYSTEMS[name](), term, backend=backend, precision="double")
    energy, forces = converged(name)
    assert np.linalg.norm(sim.forces() - forces) < tolerance * np.linalg.norm(forces)
    assert abs(sim.potential_energy() - energy) < tolerance * KE * np.sum(sim.system.charge**2) / cutoff


@pytest.mark.slow
@pytest.mark.parametrize("cells", [4, 18], ids=["64_ions", "5832_ions"])
def test_madelung_constant_of_rock_salt(cells, backend, precision):
    sites, spacing = np.indices((cells,) * 3).reshape(3, -1).T, 0.282
    system = md.System(sites * spacing, (cells * spacing,) * 3, charge=1 - 2 * (sites.sum(axis=1) % 2))
    term = md.Ewald(cutoff=min(1.2, 0.49 * cells * spacing), tolerance=1e-6)
    sim = md.Simulation(system, term, backend=backend, precision=precision)
    assert -sim.potential_energy() * spacing / (KE * len(sites) / 2) == pytest.approx(1.747565, abs=1e-5)
    assert sim.virial() == pytest.approx(sim.potential_energy(), rel=1e-4)  # as for any 1/r energy


def test_one_charge_in_its_neutralising_background(backend):
    system = md.System([[0.3, 0.1, 0.7]], (2.0,) * 3, charge=1.0)
    sim = md.Simulation(system, md.Ewald(cutoff=0.9, tolerance=1e-6), backend=backend, precision="double")
    assert sim.potential_energy() == pytest.approx(-2.837297 * KE / (2 * 2.0), rel=1e-5)  # commonly quoted


def test_excluded_charges_may_coincide(backend, precision):
    system = md.System([[1.0, 1.0, 1.0]] * 2, (2.0,) * 3, charge=[1.0, -1.0], exclusions=[(0, 1)])
    sim = md.Simulation(system, md.Ewald(cutoff=0.9), backend=backend, precision=precision)
    assert abs(sim.potential_energy()) < 1e-3
    assert np.abs(sim.forces()).max() < 1e-3


def test_toggling_mid_run_keeps_the_forces_right(backend):
    terms = md.LennardJones(cutoff=0.9), md.Ewald(cutoff=0.8)
    sim = md.Simulation(SYSTEMS["fluid"](), terms, md.Langevin(0.004, 200.0), backend, "double")
    for on in (False, True, False, True):
        sim.run(70)
        sim.toggle("ewald", on)
        now = sim.system.replace(positions=sim.positions)
        fresh = md.Simulation(now, terms[: 1 + on], backend="cpu", precision="double")
        np.testing.assert_allclose(sim.forces(), fresh.forces(), atol=1e-7)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: md.Ewald(), "needs a cutoff"),
        (lambda: md.Ewald(cutoff=0.9, tolerance=0.5), "tolerance"),
        (lambda: md.Ewald(cutoff=0.9, truncation="shifted"), "not truncated"),
        (lambda: md.Simulation(helices(box=None), md.Ewald(cutoff=0.9)), "periodic box"),
        (lambda: md.Simulation(helices(box=(500.0,) * 3), md.Ewald(cutoff=0.9)), "longer cutoff"),
    ],
    ids=["no_cutoff", "tolerance", "truncation", "open_space", "huge_mesh"],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.slow
def test_steps_with_a_mesh_repeat_however_they_are_divided(backend):
    water = md.build.water(216)
    whole, pieces, on_cpu = (
        md.Simulation(water.system, water.interactions, md.Langevin(0.0005, 300.0, 20.0), where, seed=2)
        for where in (backend, backend, "cpu")
    )
    whole.run(20)
    on_cpu.run(20)
    np.testing.assert_allclose(whole.positions, on_cpu.positions, rtol=0, atol=2e-5)
    whole.run(180)
    for steps in (1, 2, 37, 101, 59):
        pieces.run(steps)
        pieces.forces()
    np.testing.assert_array_equal(whole.positions, pieces.positions)
    np.testing.assert_array_equal(whole.velocities, pieces.velocities)
