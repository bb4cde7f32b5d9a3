"""Bonded and external terms against OpenMM and by hand, also where their geometry is singular."""

import numpy as np
import openmm
import pytest
from support.molecules import helices, rows

import mdwidget as md

RNG = np.random.default_rng(0)
BONDS = {"r0": RNG.uniform(0.3, 0.4, 48), "k": RNG.uniform(1e3, 1e4, 48)}
ANGLES = {"theta0": RNG.uniform(1.2, 2.0, 44), "k": RNG.uniform(100, 400, 44)}
TORSIONS = {
    "periodicity": RNG.integers(1, 5, 40),
    "phase": RNG.uniform(-3, 3, 40),
    "k": RNG.uniform(1, 9, 40),
}
CASES = {
    "bonds": (md.HarmonicBond(rows(2), **BONDS), "HarmonicBondForce", "addBond"),
    "angles": (md.HarmonicAngle(rows(3), **ANGLES), "HarmonicAngleForce", "addAngle"),
    "torsions": (md.PeriodicTorsion(rows(4), **TORSIONS), "PeriodicTorsionForce", "addTorsion"),
}


@pytest.mark.parametrize("case", CASES)
def test_molecules_cut_by_the_box_match_openmm(case, backend, precision):
    (term, force_name, add), whole = CASES[case], helices()
    other, force = openmm.System(), getattr(openmm, force_name)()
    for mass in whole.mass:
        other.addParticle(mass)
    for atoms, *values in zip(term.indices.tolist(), *term.parameters.values(), strict=True):
        getattr(force, add)(*atoms, *(int(v) if v == int(v) else v for v in values))
    other.addForce(force)
    context = openmm.Context(
        other, openmm.VerletIntegrator(1.0), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(whole.positions)
    state = context.getState(energy=True, forces=True)
    cut = whole.replace(positions=whole.positions % np.diag(whole.box))
    sim, tolerance = md.Simulation(cut, term, backend=backend, precision=precision), 1e-8
    tolerance = 5e-4 if precision == "single" else tolerance
    assert sim.potential_energy() == pytest.approx(state.getPotentialEnergy()._value, rel=tolerance)
    forces = state.getForces(asNumpy=True)._value
    np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=tolerance * np.abs(forces).max())


SKEW = np.array([0.37, 0.51, 0.29])
SINGULAR = {
    "straight_along_x": np.outer([0, 1, 2, 3], [0.15, 0, 0]),
    "straight_and_skew": np.outer([0, 0.2, 0.45, 0.7], SKEW) + 0.123,
    "folded_back": np.outer([0.3, 0, 0.2, 0.5], SKEW),
    "three_in_line": np.vstack([np.outer([0, 0.2, 0.4], SKEW), [0.3, 0.1, 0.2]]),
    "all_on_one_spot": np.full((4, 3), 0.4),
}


@pytest.mark.parametrize("shape", SINGULAR)
def test_singular_geometry_gives_bounded_forces(shape, backend, precision):
    terms = (
        md.HarmonicBond([(0, 1), (1, 2)], r0=0.15, k=100.0),
        md.HarmonicAngle([(0, 1, 2)], theta0=2.0, k=10.0),
        md.CosineAngle([(1, 2, 3)], k=10.0),
        md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=3, phase=0.7, k=1.0),
    )
    sim = md.Simulation(md.System(SINGULAR[shape]), terms, backend=backend, precision=precision)
    assert np.isfinite([sim.potential_energy(), sim.virial()]).all()
    assert np.abs(sim.forces()).max() < 1e3


def two_atoms(term, distance):
    return md.Simulation(md.System([[0, 0, 0], [distance, 0, 0]]), term, backend="cpu", precision="double")


def test_bond_energies_by_hand():
    fene = md.FeneBond([(0, 1)], r_max=1.5, k=30.0)
    assert two_atoms(fene, 1.0).potential_energy() == pytest.approx(-33.75 * np.log(1 - 1 / 2.25))
    assert two_atoms(fene, 2.0).forces()[1, 0] < two_atoms(fene, 1.48).forces()[1, 0] < 0
    morse = md.MorseBond([(0, 1)], D=400.0, a=20.0, r0=0.1)
    assert two_atoms(morse, 0.15).potential_energy() == pytest.approx(400 * (1 - np.exp(-1)) ** 2)
    assert two_atoms(md.Gravity(G=2.0), 4.0).potential_energy() == pytest.approx(-2 * 39.95**2 / 4)


def test_a_fall_through_many_periodic_boxes_is_a_parabola(backend):
    system = md.System([[0.1, 0.2, 0.3], [0.5, 0.5, 0.5]], (1.0,) * 3, mass=[2.0, 5.0], charge=[0.5, 0.0])
    sim = md.Simulation(system, md.UniformField(gz=-3.0, Ex=8.0), md.VelocityVerlet(0.01), backend, "double")
    start = sim.potential_energy()
    sim.run(200)
    np.testing.assert_allclose(
        sim.positions, system.positions + np.array([[4, 0, -6], [0, 0, -6]]), atol=1e-9
    )
    assert start - sim.potential_energy() == pytest.approx(sim.kinetic_energy(), rel=1e-10)


def test_external_terms_by_hand(backend):
    terms = (
        md.SoftWalls(k=10.0, x_min=0.0, z_max=1.0),
        md.SphericalContainer([2], radius=2.0, k=4.0, cy=1.0),
        md.Tether([1], k=6.0, x0=0.0),
    )
    system = md.System([[-0.5, 9.0, 0.0], [2.0, 0.0, 3.0], [0.0, 6.0, 0.0]])
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    assert sim.energies() == pytest.approx({"soft_walls": 21.25, "spherical_container": 18.0, "tether": 12.0})
    np.testing.assert_allclose(sim.forces(), [[5, 0, 0], [-12, 0, -20], [0, -12, 0]], atol=1e-12)


def test_a_term_with_no_rows_is_zero(backend):
    sim = md.Simulation(helices(), md.HarmonicBond([], r0=0.1, k=1.0), backend=backend)
    sim.run(3)
    assert sim.energies() == {"harmonic_bond": 0.0}


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: md.HarmonicBond(r0=0.1, k=1.0), "needs its atoms"),
        (lambda: md.HarmonicBond([(0, 1)], r0=0.1), "needs a value for k"),
        (lambda: md.HarmonicBond([(0, 1, 2)], r0=0.1, k=1.0), "rows of 2"),
        (lambda: md.HarmonicBond([(1, 1)], r0=0.1, k=1.0), "repeats an atom"),
        (lambda: md.HarmonicBond([(0, 1)], r0=[0.1, 0.2], k=1.0), "2 values for 1 row"),
        (lambda: md.HarmonicBond([(0, 1)], r0=np.nan, k=1.0), "NaN"),
        (lambda: md.HarmonicAngle([(0, 1, 2)], theta0=109.5, k=1.0), "radians"),
        (lambda: md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=1, phase=180, k=1.0), "radians"),
        (lambda: md.Simulation(helices(), md.Tether([52])), "there are 52 atoms"),
        (lambda: md.Simulation(helices(), md.Tether(k=[1.0, 2.0])), "2 values for 52 atoms"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


MEANINGLESS = {
    "bond past half the box": (lambda: md.HarmonicBond([(0, 1)], r0=2.0, k=1), "periodic image"),
    "negative length": (lambda: md.MorseBond([(0, 1)], r0=-0.1, D=1, a=1), "0 nm or more"),
    "angle past straight": (lambda: md.HarmonicAngle([(0, 1, 2)], theta0=5, k=1), "0 to pi"),
    "half a turn": (lambda: md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=1.5, k=1), "whole numbers"),
    "crossed walls": (lambda: md.SoftWalls(y_min=2, y_max=1), "y_min .* swap"),
}


@pytest.mark.parametrize(("make", "message"), MEANINGLESS.values(), ids=MEANINGLESS)
def test_parameters_that_no_geometry_can_meet_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        md.Simulation(md.System(np.eye(4, 3), box=(3, 3, 3)), make(), backend="cpu")
