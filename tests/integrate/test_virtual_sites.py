"""Virtual sites and rigid water, against OpenMM and against what must be conserved."""

import functools

import numpy as np
import openmm as mm
import pytest
from openmm import app
from support.references import REFERENCE, assert_agrees

import mdwidget as md
from mdwidget.compiler.step import compile_step
from mdwidget.core.landscape import read_stress
from mdwidget.integrate.moves import Acceleration, Drift, Forces
from mdwidget.integrate.operations import Operation
from mdwidget.integrate.variables import SIZE, VIRIAL

KINDS = {
    "two": lambda a, b, c: mm.TwoParticleAverageSite(a, b, 1.3, -0.3),
    "three": lambda a, b, c: mm.ThreeParticleAverageSite(a, b, c, 0.6, 0.1, 0.3),
    "out of plane": lambda a, b, c: mm.OutOfPlaneSite(a, b, c, -0.3, -0.2, 4.0),
    "frame": lambda a, b, c: mm.LocalCoordinatesSite(
        [a, b, c], [0.5, 0.3, 0.2], [-1, 0.5, 0.5], [0, -1, 1], mm.Vec3(0.02, -0.01, 0.04)
    ),
    "along a bond": lambda a, b, c: mm.LocalCoordinatesSite(
        [a, b], [1, 0], [1, -1], [0, 0], mm.Vec3(0.05, 0, 0)
    ),
}


@functools.cache
def floppy(kind):
    """27 bent molecules on springs, each with two sites of that kind, in a tilted box."""
    rng, system, box = np.random.default_rng(0), mm.System(), [(1.5, 0, 0), (0.2, 1.5, 0), (0.1, -0.2, 1.5)]
    system.setDefaultPeriodicBoxVectors(*box)
    springs, pairs = mm.HarmonicBondForce(), mm.NonbondedForce()
    pairs.setNonbondedMethod(pairs.CutoffPeriodic), pairs.setCutoffDistance(0.55)
    for first in range(0, 5 * 27, 5):
        for mass, charge in ((16, 0.1), (12, 0.2), (14, 0.1), (0, -0.25), (0, -0.15)):
            system.addParticle(mass), pairs.addParticle(charge, 0.25, 0.4)
        system.setVirtualSite(first + 3, KINDS[kind](first, first + 1, first + 2))
        system.setVirtualSite(first + 4, KINDS[kind](first + 2, first, first + 1))
        for i, j in zip(*np.triu_indices(5, 1), strict=True):
            pairs.addException(first + i, first + j, 0, 1, 0)
            if j < 3:
                springs.addBond(first + i, first + j, 0.11, 3e4)
    system.addForce(springs), system.addForce(pairs)
    shape = np.array([(0, 0, 0), (0.11, 0, 0), (0.05, 0.1, 0), (0, 0, 0), (0, 0, 0)])
    centres = np.indices((3, 3, 3)).reshape(3, -1).T / 3 @ box - 0.04
    return system, rng.normal(centres[:, None] + shape, 0.01).reshape(-1, 3)


def imported(kind, backend, **options):
    return md.from_openmm(*floppy(kind), backend=backend, **{"precision": "double", "seed": 1} | options)


@pytest.mark.parametrize("kind", KINDS)
def test_forces_and_trajectories_are_openmms(kind, backend):
    (system, positions), sim = floppy(kind), imported(kind, backend, integrator=md.VelocityVerlet(0.002))
    assert_agrees(sim, system, positions, 1e-8)
    context = mm.Context(system, leapfrog := mm.VerletIntegrator(0.002), REFERENCE)
    context.setPositions(np.array(sim.positions))
    context.setVelocities(-0.001 * sim.forces() * sim.system.inverse_mass[:, None])
    leapfrog.step(150), sim.run(150)
    np.testing.assert_allclose(
        sim.positions, context.getState(positions=True).getPositions(True)._value, atol=1e-6
    )


@pytest.mark.parametrize("kind", ["three", "frame"])
def test_the_pressure_and_the_hessian_are_the_energys_derivatives(kind, backend):
    sim, direction = imported(kind, backend), np.random.default_rng(0).normal(size=(135, 3))
    start, box, product = np.array(sim.positions), sim.box, sim.jvp(direction)
    for matrix in (sim.hessian(), sim.hessian(sparse=True)):
        np.testing.assert_allclose(
            -matrix @ direction.ravel(), product.ravel(), atol=1e-9 * np.abs(product).max()
        )
    forces, energies = [], []
    for step in (1e-8, -1e-8):
        sim.positions = start + step * direction
        forces.append(sim.forces())
    np.testing.assert_allclose(product, np.subtract(*forces) / 2e-8, atol=1e-5 * np.abs(product).max())
    sim.update("lennard_jones", tail=False)
    sim.positions = start
    virial = sim.virial()
    for step in (1e-8, -1e-8):
        sim.box = box * (1 + step)
        energies.append(sim.potential_energy())
    assert -virial == pytest.approx(np.subtract(*energies) / 2e-8, rel=1e-5)


@pytest.mark.parametrize("rigid", [False, True], ids=["floppy", "rigid"])
def test_a_barostat_reads_the_energys_slope_by_the_strain_that_it_makes(rigid, backend):
    """It moves a rigid molecule's centre. A spring holds some atoms and sites to fixed places."""
    system = md.build.water(64, model="opc").system if rigid else imported("frame", "cpu").system
    terms = [md.DampedCoulomb(cutoff=0.5), md.molecular.CustomExternal("90*(x^2+y*z)", range(20))]
    sim, variables = md.Simulation(system, terms, backend=backend, precision="double"), np.zeros(SIZE)
    sim.context.engine.advance(
        1,
        compile_step((Drift(1.0), Forces(), Acceleration()), (Operation(read_stress, 1),), "double"),
        0,
        variables,
    )
    x, mass = (
        system.positions.reshape(-1, 4 if rigid else 1, 3),
        system.mass.reshape(-1, 4 if rigid else 1, 1),
    )
    centres = (mass * x).sum(axis=1, keepdims=True) / mass.sum(axis=1, keepdims=True) if rigid else x

    def energy(strain):
        strained = system.replace(
            positions=(x + strain * centres).reshape(-1, 3), box=system.box * (1 + strain)
        )
        return md.Simulation(strained, terms, backend="cpu", precision="double").potential_energy()

    assert -variables[VIRIAL : VIRIAL + 9 : 4].sum() == pytest.approx(
        (energy(1e-7) - energy(-1e-7)) / 2e-7, rel=1e-5
    )


def wet(backend, n=64, model="tip4p/2005", **options):
    integrator = options.pop("integrator", md.Langevin(0.002, 298.0, 10.0))
    sim = md.Simulation(*md.build.water(n, model=model), integrator, backend, seed=1, **options)
    sim.minimize(2000.0)
    sim.set_temperature(298.0)
    return sim


FILES = {"tip3p": "tip3p.xml", "spc/e": "spce.xml", "opc": "opc.xml", "tip4p/2005": "charmm36/tip4p2005.xml"}


@pytest.mark.parametrize("model", FILES)
def test_each_model_is_that_of_openmms_file(model):
    system, terms = md.build.water(12, model=model.upper(), periodic=False)
    topology = app.Topology()
    chain, size = topology.addChain(), system.n_atoms // 12
    for _ in range(12):
        residue, elements = (
            topology.addResidue("HOH", chain),
            [app.element.oxygen, *[app.element.hydrogen] * 2, None],
        )
        atoms = [
            topology.addAtom(*each, residue) for each in zip(system.names[:size], elements, strict=False)
        ]
        topology.addBond(atoms[0], atoms[1]), topology.addBond(atoms[0], atoms[2])
    theirs = app.ForceField(*["charmm36.xml"] * ("charmm" in FILES[model]), FILES[model]).createSystem(
        topology
    )
    lengths = sorted({round(theirs.getConstraintParameters(k)[2]._value, 5) for k in range(36)})
    assert np.unique(system.constraints[:, 2]) == pytest.approx(lengths, abs=2e-5)
    sim = md.Simulation(system, terms, backend="cpu", precision="double")
    if "charmm" in FILES[model]:  # which rounds sigma, and keeps its site at a fixed distance
        assert sim.potential_energy() == pytest.approx(
            md.from_openmm(theirs, system.positions, backend="cpu").potential_energy(), abs=0.05
        )
    else:
        assert_agrees(sim, theirs, system.positions, 1e-6)


@pytest.mark.slow
def test_rigid_water_has_its_temperature_and_conserves_energy(backend):
    sim = wet(backend)
    assert sim.context.degrees_of_freedom == 6 * 64 and sim.integrator.dt == 0.002
    sim.run(500)
    masses = sim.system.mass.reshape(-1, 4, 1)

    def of_centres(sim):
        momenta = (masses * np.reshape(sim.velocities, (-1, 4, 3))).sum(axis=1)
        return (momenta**2).mean() / masses[0].sum() / md.units.kB

    kelvin, of_translation = sim.observe("T", md.Simulation.temperature, 20), sim.observe("t", of_centres, 20)
    sim.run(5000)
    assert kelvin.values.mean() == pytest.approx(
        298, abs=6
    ) and of_translation.values.mean() == pytest.approx(298, abs=9)
    sim.integrator, before = md.VelocityVerlet(0.002), sim.ledger()["error"]
    sim.run(1000)
    assert abs(sim.ledger()["error"] - before) < 0.005 * sim.kinetic_energy()


def test_runs_can_be_divided_saved_scripted_and_replicated(backend, tmp_path):
    once = wet(backend, barostat=md.Barostat(1 * md.units.bar))
    divided = once.fork()
    once.run(130), divided.run(47), divided.forces()
    divided.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", backend)
    loaded.run(83)
    assert np.array_equal(once.positions, loaded.positions) and not np.any(once.velocities[3::4])
    exec(once.to_python(), names := {})
    assert np.array_equal(names["sim"].system.virtual_sites, once.system.virtual_sites)
    assert once.replicate(1, 2, 1).potential_energy() == pytest.approx(2 * once.potential_energy(), rel=1e-3)


def test_sites_follow_edits_and_have_no_motion_of_their_own():
    sim = wet("cpu")
    before = np.array(sim.positions)
    sim.positions[3], sim.velocities[3] = (9, 9, 9), (1, 1, 1)
    np.testing.assert_allclose(sim.positions, before, atol=1e-6)
    sim.positions[:3] += 0.01
    np.testing.assert_allclose(sim.positions[3], before[3] + 0.01, atol=1e-6)
    warm = md.build.maxwell_boltzmann(sim.system, 300.0)
    assert (
        not sim.velocities[3].any()
        and not warm.velocities[3::4].any()
        and np.allclose(warm.mass @ warm.velocities, 0)
    )


def test_threads_give_the_trajectory_of_one(monkeypatch):
    system, terms = md.build.water(1250, model="opc")
    for constraints in (system.constraints, ()):
        found = []
        for threads in ("1", "2"):
            monkeypatch.setenv("MDWIDGET_THREADS", threads)
            sim = md.Simulation(
                system.replace(constraints=constraints), terms, md.VelocityVerlet(0.0002), "cpu", "double"
            )
            sim.run(4)
            found.append(np.array(sim.positions))
        assert sim.context.engine._team
        np.testing.assert_allclose(*found, atol=1e-10)


ROW = 3, 0, 1, 2, 0.1, 0.1
BAD = {
    "2, 3 or 10 weights": {"virtual_sites": [ROW[:5]]},
    "twice": {"virtual_sites": [ROW, ROW]},
    "is a parent": {"virtual_sites": [ROW, (0, 1, 2, 2, 0.1, 0)]},
    "index 7": {"virtual_sites": [(7, *ROW[1:])]},
    "has none, so give 0": {"virtual_sites": [ROW], "mass": [1, 1, 1, 1]},
    "has a constraint": {"virtual_sites": [ROW], "constraints": [(0, 3, 0.1)]},
}


@pytest.mark.parametrize("words", BAD)
def test_bad_input_is_named(words):
    with pytest.raises(ValueError, match=words):
        md.System(np.eye(4, 3), **BAD[words])


def test_an_unknown_model_is_named():
    with pytest.raises(ValueError, match="tip4p/2005"):
        md.build.water(64, model="tip4p")


def test_ase_gets_the_atoms_with_their_sites_charges():
    sim = wet("cpu", 27, "opc")
    atoms = md.to_ase(sim)
    assert atoms.get_chemical_formula() == "H54O27" and atoms.get_initial_charges().sum() == pytest.approx(0)
    assert atoms.get_kinetic_energy() * md.units.eV == pytest.approx(sim.kinetic_energy(), rel=1e-5)
    assert np.allclose(md.from_ase(atoms).velocities, np.delete(sim.velocities, sim.system.sites, axis=0))
