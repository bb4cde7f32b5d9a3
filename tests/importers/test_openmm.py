"""Imported OpenMM Systems against OpenMM's Reference platform."""

import copy
import functools
import itertools
import pickle
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import openmm as mm
import pytest
from openmm import app, unit

import mdwidget as md

REFERENCE = mm.Platform.getPlatformByName("Reference")
BONDED = {
    "harmonic_bond": mm.HarmonicBondForce,
    "harmonic_angle": mm.HarmonicAngleForce,
    "periodic_torsion": (mm.PeriodicTorsionForce, mm.RBTorsionForce),
}
BOXES = {
    "tilted water": [(2.0, 0, 0), (0.4, 2.0, 0), (-0.3, 0.5, 2.0)],
    # In these two, OpenMM 8.6's Reference platform misses pairs at a cutoff of 0.75 nm.
    "steeply tilted water": [(2.2, 0, 0), (0.6, 2.1, 0), (-0.7, 0.8, 2.0)],
    "dodecahedron of water": [(2.4, 0, 0), (0, 2.4, 0), (1.2, 1.2, 1.2 * 2**0.5)],
}


@functools.cache
def amber():
    return app.ForceField("amber14-all.xml", "amber14/tip3p.xml")


@functools.cache
def model(kind):
    """Villin's last four residues, which carry a charge of +1, bare or in water; or water alone."""
    random.seed(0)
    if kind in BOXES:
        found = app.Modeller(app.Topology(), [])
        found.addSolvent(amber(), boxVectors=[mm.Vec3(*vector) for vector in BOXES[kind]])
    elif kind == "solvated":
        found = app.Modeller(model("bare").topology, model("bare").positions)
        found.addSolvent(amber(), boxSize=mm.Vec3(2.0, 2.1, 2.2), neutralize=False)
    else:
        pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
        found = app.Modeller(pdb.topology, pdb.positions)
        found.delete([residue for residue in found.topology.residues() if not 31 <= residue.index < 35])
        found.addHydrogens(platform=REFERENCE)
        found.topology.setUnitCellDimensions((3.0, 3.1, 3.2))
    return found


def build(kind, **options):
    positions = np.array(model(kind).positions.value_in_unit(unit.nanometer))
    return amber().createSystem(model(kind).topology, **options), positions


def nonbonded(system):
    return next(force for force in system.getForces() if isinstance(force, mm.NonbondedForce))


def keep_only(force, name):
    charged, sized = name == "electrostatics", name == "lennard_jones"
    for i in range(force.getNumParticles()):
        charge, sigma, epsilon = force.getParticleParameters(i)
        force.setParticleParameters(i, charge * charged, sigma, epsilon * sized)
    for k in range(force.getNumExceptions()):
        i, j, product, sigma, epsilon = force.getExceptionParameters(k)
        force.setExceptionParameters(k, i, j, product * charged, sigma, epsilon * sized)


def reference(system, positions, name=None):
    """The energy and forces of the whole System, or of the part that has this name here."""
    system = copy.deepcopy(system)
    for index in reversed(range(system.getNumForces() if name else 0)):
        force = system.getForce(index)
        if not isinstance(force, BONDED.get(name, mm.NonbondedForce)):
            system.removeForce(index)
        elif name not in BONDED:
            keep_only(force, name)
            if name == "lennard_jones" and force.getNonbondedMethod() in (force.Ewald, force.PME):
                force.setNonbondedMethod(force.CutoffPeriodic)  # an empty mesh is slow
    context = mm.Context(system, mm.VerletIntegrator(0.001), REFERENCE)
    context.setPositions(positions)
    state = context.getState(getEnergy=True, getForces=True)
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


def assert_agrees(sim, system, positions, tolerance, names=()):
    for name in (None, *names):
        if name:
            sim.select([name])
        energy, forces = reference(system, positions, name)
        assert sim.potential_energy() == pytest.approx(energy, rel=tolerance), name
        assert np.linalg.norm(sim.forces() - forces) <= tolerance * np.linalg.norm(forces), name
        assert np.abs(sim.forces() - forces).max() <= tolerance * np.abs(forces).max(), name


def convert(system, positions, **keywords):
    return md.from_openmm(system, positions, **{"backend": "cpu", "precision": "double"} | keywords)


PME = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.85, "constraints": app.HBonds}
PAIRS = ("lennard_jones", "electrostatics")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "names"), [("solvated", (*BONDED, *PAIRS)), ("tilted water", PAIRS)])
def test_each_term_and_the_total_agree_in_single_precision(kind, names, backend):
    system, positions = build(kind, **PME, ewaldErrorTolerance=2e-6)
    sim = md.from_openmm(system, positions, backend=backend)
    assert sim.enabled == names
    assert len(sim.system.constraints) == system.getNumConstraints()
    assert_agrees(sim, system, positions, 1e-4, names)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["steeply tilted water", "dodecahedron of water"])
def test_steep_boxes_agree_with_a_sum_over_images(kind, backend):
    system, positions = build(kind, nonbondedMethod=app.CutoffPeriodic, nonbondedCutoff=0.75)
    nonbonded(system).setUseDispersionCorrection(False)
    _, sigma, epsilon = (value._value for value in nonbonded(system).getParticleParameters(0))
    oxygens, expected = positions[::3], 0.0
    for shift in list(itertools.product(range(-2, 3), repeat=3)) @ np.array(BOXES[kind]):
        r = np.linalg.norm(oxygens[:, None] - oxygens + shift, axis=2)
        x = (sigma / r[(r > 0) & (r < 0.75)]) ** 6
        expected += 2 * epsilon * np.sum(x**2 - x)
    energies = convert(system, positions, backend=backend).energies()
    assert energies["lennard_jones"] == pytest.approx(expected, rel=1e-10)


@pytest.mark.slow
def test_the_default_sum_is_as_accurate_as_the_system_asks():
    system, positions = build("solvated", **PME)
    sim, asked = convert(system, positions), nonbonded(system).getEwaldErrorTolerance()
    nonbonded(system).setEwaldErrorTolerance(1e-5)
    assert_agrees(sim, system, positions, asked)


@pytest.mark.slow
def test_a_mesh_set_by_hand_tightens_the_sum():
    system, positions = build("bare", nonbondedMethod=app.PME)
    nonbonded(system).setPMEParameters(3.5, 80, 80, 80)
    assert_agrees(convert(system, positions), system, positions, 1e-4, ["electrostatics"])


def with_odd_exceptions(system, positions):
    """Each has its own numbers; some have only a charge or only a size, and some are beyond any cutoff."""
    force, rng = nonbonded(system), np.random.default_rng(1)
    for k in range(force.getNumExceptions()):
        i, j, _, _, epsilon = force.getExceptionParameters(k)
        if epsilon._value:
            charged, sized = k % 3 != 0, k % 5 != 0
            own = charged * rng.normal(0, 0.1), rng.uniform(0.1, 0.25), sized * rng.random()
            force.setExceptionParameters(k, j, i, *own)
    far = np.linalg.norm(positions - positions[0], axis=1)
    for j in np.flatnonzero((far > 0.6) & (far < 1.2)):
        force.addException(0, int(j), 0.05, 0.6, 2.0)
    force.setParticleParameters(0, 0.0, 0.3, 0.0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "ending"),
    [
        ("NoCutoff", "switched"),
        ("CutoffNonPeriodic", "switched"),
        ("CutoffPeriodic", "plain"),
        ("CutoffPeriodic", "switched"),
        ("Ewald", "plain"),
    ],
)
def test_each_method_with_odd_exceptions(method, ending, backend):
    system, positions = build("bare", nonbondedMethod=getattr(app, method), ewaldErrorTolerance=1e-6)
    force = nonbonded(system)
    force.setCutoffDistance(1.1 if method == "Ewald" else 0.8)
    force.setReactionFieldDielectric(20.0)
    force.setUseSwitchingFunction(ending == "switched")
    force.setSwitchingDistance(0.55)
    with_odd_exceptions(system, positions)
    sim = convert(system, positions, backend=backend)
    assert (sim.box is None) == (method in ("NoCutoff", "CutoffNonPeriodic"))
    assert_agrees(sim, system, positions, 1e-4 if method == "Ewald" else 1e-8, PAIRS)


@pytest.mark.slow
@pytest.mark.parametrize("switch", [None, 0.7])
def test_the_dispersion_correction_is_openmms(switch):
    energies = []
    for corrected in (False, True):
        system, positions = build("bare", nonbondedMethod=app.CutoffPeriodic, switchDistance=switch)
        nonbonded(system).setUseDispersionCorrection(corrected)
        energies.append([convert(system, positions).potential_energy(), reference(system, positions)[0]])
    ours, theirs = np.diff(energies, axis=0)[0]
    assert theirs < -0.1
    assert ours == pytest.approx(theirs, rel=1e-7)


@pytest.mark.slow
def test_a_molecule_cut_by_the_box_needs_periodic_forces():
    system, positions = build("bare", nonbondedMethod=app.CutoffPeriodic)
    positions[::2, 0] += 3.0
    with pytest.raises(ValueError, match=r"HarmonicBondForce joins atoms.*setUsesPeriodicBoundaryConditions"):
        convert(system, positions)
    for force in system.getForces():
        if isinstance(force, tuple(BONDED.values())):
            force.setUsesPeriodicBoundaryConditions(True)
    with pytest.raises(ValueError, match="setExceptionsUsePeriodicBoundaryConditions"):
        convert(system, positions)
    nonbonded(system).setExceptionsUsePeriodicBoundaryConditions(True)
    assert_agrees(convert(system, positions), system, positions, 1e-8)


@pytest.mark.slow
def test_several_forces_of_a_class_and_ryckaert_bellemans_torsions():
    system, positions = build("bare")
    springs, polynomials, charges = mm.HarmonicBondForce(), mm.RBTorsionForce(), copy.copy(nonbonded(system))
    springs.addBond(0, 30, 0.5, 1000.0)
    for first, coefficients in enumerate(np.random.default_rng(2).normal(0, 50, (5, 6))):
        polynomials.addTorsion(*range(first, first + 4), *coefficients)
    keep_only(charges, "electrostatics")
    keep_only(nonbonded(system), "lennard_jones")
    for force in (springs, polynomials, charges):
        system.addForce(force)
    sim = convert(system, positions)
    assert [term.label for term in sim.interactions] == [
        *("Bonds", "Angles", "Torsions", "Lennard-Jones", "Electrostatics")
    ]
    assert_agrees(sim, system, positions, 1e-8, ["periodic_torsion"])


@pytest.mark.slow
def test_rigid_water_and_a_peptide_conserve_energy_at_two_femtoseconds(backend):
    system, positions = build("solvated", **PME)
    sim = md.from_openmm(system, positions, backend=backend, integrator=md.Langevin(0.001, 300.0, 100.0))
    sim.run(200)
    sim.integrator = md.VelocityVerlet(0.002)
    totals = []
    for _ in range(10):
        sim.run(20)
        totals.append(sim.potential_energy() + sim.kinetic_energy())
    assert 250 < sim.temperature() < 450
    assert np.ptp(totals) < 0.005 * sim.kinetic_energy()
    i, j = sim.system.constraints[:, :2].T.astype(int)
    x = np.asarray(sim.positions)
    assert np.linalg.norm(x[i] - x[j], axis=1) == pytest.approx(sim.system.constraints[:, 2], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"constraints": app.HAngles}, {"hydrogenMass": 1.5}, {"hydrogenMass": 4.0, "rigidWater": False}],
    ids=str,
)
def test_elements_and_bonds_need_no_topology(options):
    topology = model("solvated").topology
    system = amber().createSystem(topology, **options)
    for given in (None, topology):
        ours = convert(system, model("solvated").positions, topology=given).system
        assert ours.elements == tuple(atom.element.symbol for atom in topology.atoms())
        assert ours.bonds.tolist() == sorted(sorted([a.index, b.index]) for a, b in topology.bonds())
    assert 0.1 < ours.sigma.min() < ours.sigma.max() < 0.4


def particles(*masses):
    system = mm.System()
    for mass in masses:
        system.addParticle(mass)
    return system, np.arange(3.0 * len(masses)).reshape(-1, 3) / 20


def test_heavy_water_helium_beads_and_fixed_atoms():
    system, positions = particles(15.999, 2.014, 2.014, 4.003, 72.0, 0.0, 0.0)
    springs = mm.HarmonicBondForce()
    for pair in ((0, 1), (0, 2), (4, 5)):
        springs.addBond(*pair, 0.2, 100.0)
    system.addForce(springs)
    system.addConstraint(5, 6, 1.0)  # OpenMM ignores it
    sim = convert(system, positions)
    assert sim.system.elements == ("O", "H", "H", "He", "X", "X", "X")
    sim.run(10)
    assert (np.asarray(sim.positions) == positions).all(axis=1).tolist() == [0, 0, 0, 1, 0, 1, 1]


def test_positions_and_velocities_in_every_form():
    system, positions = particles(10.0, 30.0)
    vectors = [mm.Vec3(*row) for row in positions]
    in_units = 10 * positions * unit.angstrom, vectors * unit.nanometer, [v * unit.nanometer for v in vectors]
    for given in (vectors, *in_units):
        assert convert(system, given).system.positions == pytest.approx(positions)
    moving = np.array([[4000.0, 0, 0], [0, 0, 0]]) * (unit.meter / unit.second)
    assert convert(system, positions, velocities=moving).system.velocities[:, 0] == pytest.approx([4, 0])
    system.addForce(mm.CMMotionRemover())
    assert convert(system, positions, velocities=moving).system.velocities[:, 0] == pytest.approx([3, -1])


@pytest.mark.slow
def test_the_default_step_suits_the_bonds():
    assert convert(*build("bare")).integrator == md.VelocityVerlet(0.0005)
    assert convert(*build("bare", constraints=app.HBonds)).integrator == md.VelocityVerlet(0.002)


def test_the_barostat_and_the_thermostat_are_carried_over():
    system, positions = build("bare", nonbondedMethod=app.CutoffPeriodic)
    system.addForce(mm.MonteCarloBarostat(2 * unit.atmosphere, 310.0))
    sim = convert(system, positions)
    assert sim.barostat.pressure * 16.6054 == pytest.approx(2.0265, rel=1e-5)
    assert sim.integrator.temperature == 310.0
    assert convert(system, positions, barostat=None).barostat is None
    system.addForce(mm.AndersenThermostat(310.0, 5.0))
    verlet, bussi = md.VelocityVerlet(0.001), md.VelocityRescaling(0.002)
    assert convert(system, positions, integrator=verlet).integrator == md.Langevin(0.001, 310.0, 5.0)
    assert convert(system, positions, integrator=bussi).integrator == bussi


@pytest.mark.slow
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "PME"])
def test_the_terms_survive_a_script_a_file_a_pickle_and_an_update(method, tmp_path):
    sim = convert(*build("bare", nonbondedMethod=getattr(app, method)))
    energies, scope = sim.energies(), {}
    exec(sim.to_python(), scope)
    sim.save(tmp_path / "state.npz")
    pickled = md.Simulation(*pickle.loads(pickle.dumps((sim.system, sim.interactions))), precision="double")
    for other in (scope["sim"], md.load(tmp_path / "state.npz"), pickled):
        assert other.energies() == pytest.approx(energies)
        assert other.interactions[-1].label == "Electrostatics"
    rows, x = sim.interactions[-1].exceptions, sim.system.positions
    r = np.linalg.norm(x[rows[:, 0].astype(int)] - x[rows[:, 1].astype(int)], axis=1)
    sim.update("electrostatics", special_scale=0)
    lost = energies["electrostatics"] - sim.energies()["electrostatics"]
    assert lost == pytest.approx(138.935458 * np.sum(rows[:, 2] / r))
    with pytest.raises(ValueError, match="one row for each"):
        sim.update("electrostatics", exceptions=rows[1:])
    with pytest.raises(ValueError, match="rows of i, j, sigma, epsilon"):
        sim.update("lennard_jones", exceptions=rows)


@pytest.mark.slow
def test_the_gradient_by_epsilon_includes_the_dispersion_correction():
    sim = convert(*build("bare", nonbondedMethod=app.CutoffPeriodic))
    sim.update("lennard_jones", epsilon=0.5)
    slope, before = sim.parameter_gradient("lennard_jones")["epsilon"], sim.potential_energy()
    sim.update("lennard_jones", epsilon=1.5)
    assert sim.potential_energy() - before == pytest.approx(slope)


def test_every_unknown_force_is_named_in_one_message():
    system, positions = particles(1.0, 1.0, 0.0)
    forces = [
        *(kind("0") for kind in (mm.CustomHbondForce, mm.CustomCVForce)),
        mm.CustomCentroidBondForce(2, "0"),
        *(kind() for kind in (mm.DrudeForce, mm.AmoebaMultipoleForce, mm.GayBerneForce)),
    ]
    forces[2].setName("restraint")
    for force in forces:
        system.addForce(force)
    system.setVirtualSite(2, mm.TwoParticleAverageSite(0, 1, 0.5, 0.2))
    with pytest.raises(ValueError, match="cannot represent") as refusal:
        convert(system, positions)
    lines = str(refusal.value).splitlines()[1:]
    assert [line.split()[1] for line in lines] == [
        *(type(force).__name__ for force in forces),
        "TwoParticleAverageSite",
    ]
    assert "'restraint'" in lines[2]


def periodic_springs():
    force = mm.HarmonicBondForce()
    force.setUsesPeriodicBoundaryConditions(True)
    return force


def sizes_apart(system, force):
    other = copy.copy(force)
    keep_only(force, "electrostatics")
    keep_only(other, "lennard_jones")
    other.addException(0, 1, 0, 1, 0)
    system.addForce(other)


REFUSALS = {
    "LJPME": lambda system, force: force.setNonbondedMethod(force.LJPME),
    "parameter offsets": lambda system, force: force.addParticleParameterOffset(
        force.getGlobalParameterName(force.addGlobalParameter("x", 1)), 0, 1, 0, 0
    ),
    "direct space": lambda system, force: force.setIncludeDirectSpace(False),
    "3 particles, not 2": lambda system, force: force.addParticle(0, 1, 0),
    "more than one NonbondedForce with charges": lambda system, force: system.addForce(copy.copy(force)),
    "different pairs": sizes_apart,
    "open space beside a periodic": lambda system, force: system.addForce(periodic_springs()),
    "more than one barostat": lambda system, force: [
        system.addForce(kind(1, 300)) for kind in (mm.MonteCarloBarostat, mm.MonteCarloFlexibleBarostat)
    ],
    "more than one AndersenThermostat": lambda system, force: [
        system.addForce(mm.AndersenThermostat(kelvin, 1)) for kelvin in (300, 310)
    ],
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals(words):
    (system, positions), force = particles(1.0, 1.0), mm.NonbondedForce()
    for charge in (1, -1):
        force.addParticle(charge, 0.3, 1.0)
    system.addForce(force)
    REFUSALS[words](system, force)
    with pytest.raises(ValueError, match=words):
        convert(system, positions)


def test_bad_input(monkeypatch):
    system, positions = particles(1.0, 1.0)
    with pytest.raises(TypeError, match=r"give an openmm\.System"):
        convert(amber(), positions)
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        convert(system, positions[:1])
    with pytest.raises(TypeError, match="positions are in picosecond"):
        convert(system, positions * unit.picosecond)
    with pytest.raises(ValueError, match="topology has 0 atoms"):
        convert(system, positions, topology=app.Topology())
    with pytest.raises(TypeError, match=r"give an openmm\.app\.Topology"):
        convert(system, positions, topology="protein.pdb")
    monkeypatch.setitem(sys.modules, "openmm", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[openmm\]"'):
        convert(system, positions)


@pytest.mark.slow
@pytest.mark.parametrize("removes", [True, False])
def test_a_molecule_stays_where_its_centre_of_mass_is_held(removes, backend):
    system, positions = build("bare", constraints=app.HBonds, removeCMMotion=removes)
    sim = md.from_openmm(system, positions, integrator=md.Langevin(0.002, 300.0, 0.2), backend=backend)
    start, twin, distances = np.average(positions, axis=0, weights=sim.system.mass), sim.fork(), []
    for _ in range(40):
        sim.run(333)
        distances.append(np.linalg.norm(np.average(sim.positions, axis=0, weights=sim.system.mass) - start))
    assert (max(distances) < 0.1) == removes
    twin.run(sim.step)
    assert np.array_equal(twin.positions, sim.positions)


@pytest.mark.slow
def test_fresh_velocities_do_not_carry_a_held_molecule_off():
    sim = convert(*build("bare", constraints=app.HBonds))
    sim.velocities += 0.1
    sim.run(100)
    assert np.average(sim.velocities, axis=0, weights=sim.system.mass) == pytest.approx(0, abs=1e-9)


def test_the_topology_names_the_atoms():
    system = convert(*build("bare"), topology=model("bare").topology).system
    atoms = list(model("bare").topology.atoms())
    assert system.names == tuple(atom.name for atom in atoms)
    assert system.residue_names == tuple(atom.residue.name for atom in atoms)
    assert system.residue_ids.tolist() == [int(atom.residue.id) for atom in atoms]


@pytest.mark.slow
def test_minimize_is_content_with_its_own_defaults(backend):
    sim = md.from_openmm(*build("bare"), backend=backend)
    with warnings.catch_warnings(action="error"):
        assert sim.minimize() < 0.1
