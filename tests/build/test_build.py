"""md.build, against crystallography, brute force and OpenMM."""

import numpy as np
import openmm
import openmm.app
import pytest
from scipy import stats

import mdwidget as md
from mdwidget.base.constants import BOLTZMANN
from mdwidget.model.box import minimum_image


def distances(system):
    apart = minimum_image(system.positions[:, None] - system.positions, system.box)
    return np.linalg.norm(apart, axis=2) + np.diag(np.full(len(system), np.inf))


# Dimensions, then the distance and number of the neighbours in the first shells.
SHELLS = {
    "sc": (3, [(1, 6), (2**0.5, 12)]),
    "bcc": (3, [(0.75**0.5, 8), (1, 6)]),
    "fcc": (3, [(0.5**0.5, 12), (1, 6)]),
    "hcp": (3, [(1, 12), (2**0.5, 6), ((8 / 3) ** 0.5, 2)]),
    "rock-salt": (3, [(0.5, 6), (0.5**0.5, 12)]),
    "square": (2, [(1, 4), (2**0.5, 4)]),
    "hexagonal": (2, [(1, 6), (3**0.5, 6)]),
}


@pytest.mark.parametrize("kind", SHELLS)
def test_every_site_of_a_lattice_has_its_shells(kind):
    dimensions, shells = SHELLS[kind]
    system = md.build.lattice(kind, (4, 3, 3)[:dimensions], constant=0.5)
    assert system.dimensions == dimensions
    assert ((system.positions >= 0) & (system.positions < np.diag(system.box))).all()
    expected = [0.5 * distance for distance, count in shells for _ in range(count)]
    nearest = np.sort(distances(system))
    np.testing.assert_allclose(nearest[:, : len(expected)], [expected] * len(system))
    assert nearest[:, len(expected)].min() > 1.01 * expected[-1]
    dense = md.build.lattice(kind, 2, density=7.0, mass=3.0)
    assert len(dense) / np.linalg.det(dense.box) == pytest.approx(7.0)
    assert (dense.mass == 3).all()


@pytest.mark.slow
def test_rock_salt_has_the_madelung_energy():
    system = md.build.lattice("rock-salt", 3, constant=0.6, sigma=(0.25, 0.44))
    assert (system.elements[:2], system.sigma[-2:].tolist()) == (("Na", "Cl"), [0.25, 0.44])
    sim = md.Simulation(system, md.Ewald(cutoff=0.85, tolerance=1e-6), backend="cpu", precision="double")
    assert -2 * sim.potential_energy() / len(system) * 0.3 / 138.935458 == pytest.approx(1.747565, abs=2e-5)


@pytest.mark.parametrize("count, box", [(540, (3, 3, 3)), (195, (5, 6)), (1, (1, 1, 1)), (20, (9, 0.4, 0.5))])
def test_random_atoms_keep_their_distance(count, box):
    system = md.build.random(count, box, min_distance=0.3)
    assert (len(system), system.dimensions) == (count, len(box))
    assert distances(system).min() >= 0.3
    assert (system.positions == md.build.random(count, box, min_distance=0.3).positions).all()
    assert (system.positions != md.build.random(count, box, min_distance=0.3, seed=1).positions).any()


@pytest.mark.parametrize("box", [(3, 3, 3), (9, 9)])
def test_the_remedy_for_a_full_box_works(box):
    with pytest.raises(ValueError, match="too much to place") as error:
        md.build.random(2000, box, min_distance=0.3)
    fitting = float(str(error.value).split("min_distance=")[1].split()[0])
    assert len(md.build.random(2000, box, min_distance=fitting)) == 2000


@pytest.mark.parametrize("box", [None, (3.0, 2.0, 1.6)])
def test_chains_start_at_rest_in_their_own_terms(box):
    system, bonds, angles, torsions = md.build.chains(7, 6, box=box, spacing=0.45)
    assert [len(rows) for rows in (bonds, angles, torsions)] == [35, 28, 21]
    assert (len(system.exclusions), len(system.special)) == (63, 21)
    assert all((np.ptp(rows // 6, axis=1) == 0).all() for rows in (bonds, angles, torsions))
    terms = (
        md.HarmonicBond(bonds, r0=0.153, k=1e5),
        md.HarmonicAngle(angles, theta0=1.95, k=500),
        md.PeriodicTorsion(torsions, periodicity=1, k=5),
    )
    assert md.Simulation(system, terms, backend="cpu", precision="double").potential_energy() < 1e-9
    chain = np.arange(42) // 6
    assert distances(system)[chain[:, None] != chain].min() >= 0.45 - 1e-9


def test_short_chains_have_empty_rows():
    system, bonds, angles, torsions = md.build.chains(2, 2, exclude=0)
    assert (bonds.shape, angles.shape, torsions.shape, len(system.exclusions)) == ((2, 2), (0, 3), (0, 4), 0)


@pytest.mark.slow
@pytest.mark.parametrize("periodic", [False, True], ids=["droplet", "box"])
def test_water_is_openmms_flexible_tip3p(periodic):
    system, terms = md.build.water(100, periodic=periodic)
    system = system.replace(positions=system.positions + np.random.default_rng(0).normal(0, 0.003, (300, 3)))
    topology = openmm.app.Topology()
    chain = topology.addChain()
    for _ in range(100):
        residue = topology.addResidue("HOH", chain)
        oxygen = topology.addAtom("O", openmm.app.element.oxygen, residue)
        for name in ("H1", "H2"):
            topology.addBond(oxygen, topology.addAtom(name, openmm.app.element.hydrogen, residue))
    options = {}
    if periodic:
        topology.setPeriodicBoxVectors(system.box)
        cutoff = terms[-1].cutoff
        options = {"nonbondedMethod": openmm.app.PME, "nonbondedCutoff": cutoff, "ewaldErrorTolerance": 1e-6}
        assert system.mass.sum() / np.linalg.det(system.box) / 602.214 == pytest.approx(0.997)
    theirs = openmm.app.ForceField("tip3p.xml").createSystem(topology, rigidWater=False, **options)
    context = openmm.Context(
        theirs, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(system.positions)
    forces = context.getState(forces=True).getForces(asNumpy=True)._value
    ours = md.Simulation(system, terms, backend="cpu", precision="double").forces()
    assert np.linalg.norm(ours - forces) < (2e-4 if periodic else 1e-8) * np.linalg.norm(forces)
    assert system.mass.tolist() == [theirs.getParticleMass(i)._value for i in range(300)]


@pytest.mark.slow
@pytest.mark.parametrize("count, periodic", [(1, False), (33, False), (33, True), (130, True)])
def test_water_runs_as_built(count, periodic):
    sim = md.Simulation(
        *md.build.water(count, periodic=periodic), md.Langevin(0.0005, 300, 20), backend="cpu"
    )
    sim.run(600)
    assert sim.temperature() < 900
    assert count == 1 or sim.potential_energy() / count < -15


def test_velocities_are_normal_for_each_mass_and_have_the_exact_temperature():
    system = md.build.maxwell_boltzmann(md.build.lattice("rock-salt", 8, constant=0.6, mass=(1, 100)), 250)
    assert md.Simulation(system, backend="cpu", precision="double").temperature() == pytest.approx(250)
    np.testing.assert_allclose(system.mass @ system.velocities, 0, atol=1e-9)
    for ion, mass in enumerate((1, 100)):
        reduced = system.velocities[ion::2].ravel() * np.sqrt(mass / (BOLTZMANN * 250))
        assert stats.kstest(reduced, "norm").pvalue > 0.01


@pytest.mark.parametrize("fixed", [(), (0, 3)])
def test_velocities_respect_the_plane_and_fixed_atoms(fixed):
    system = md.build.maxwell_boltzmann(md.build.lattice("square", 3, constant=0.4, fixed=fixed), 80)
    assert not system.velocities[:, 2].any() and not system.velocities[list(fixed)].any()
    assert md.Simulation(system, backend="cpu", precision="double").temperature() == pytest.approx(80)


@pytest.mark.parametrize(
    "call, message",
    [
        ("lattice('FCC', 3, constant=1)", "did you mean 'fcc'"),
        ("lattice('fcc', 3)", "constant=.*density="),
        ("lattice('fcc', 3, constant=1, density=1)", "once"),
        ("lattice('fcc', 2.5, constant=1)", "whole number"),
        ("lattice('square', (2, 2, 2), constant=1)", "give one, or 2"),
        ("random(10, 3.0)", "positive lengths"),
        ("random(10, (3, 3, 3), dimensions=2)", "has 3 dimensions"),
        ("chains(1, 5, angle=109.5)", "radians"),
        ("chains(1, 50, box=(3, 3, 3))", "larger box"),
        ("water(0)", "at least 1"),
        ("maxwell_boltzmann([1, 2], 300)", "give a System"),
    ],
)
def test_bad_input_names_its_remedy(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        eval(f"md.build.{call}")
