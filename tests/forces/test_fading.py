"""Angles and torsions where their coordinate loses its meaning."""

import numpy as np
import pytest
from support.molecules import central_difference

import mdwidget as md

TORSION = md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=2, phase=np.pi, k=10.0)
ANGLE = md.HarmonicAngle([(0, 1, 2)], theta0=1.9, k=400.0)


@md.torsion
def Restraint(phi):
    return 10 * (1 - md.math.cos(phi - 1))


def shape(kind, gap):
    """`gap` is how far, in nm, it is from degenerate."""
    first = {"in_line": -0.11, "short_arm": 0.0}[kind]
    last = [0.25, -2 * gap, gap] if kind == "in_line" else [0.2, 0.1, 0.05]
    return np.array([[first, 0.6 * gap, 0.8 * gap], [0, 0, 0], [0.15, 0, 0], last])


def with_a_bond_off(system, terms, *arguments, **options):
    spare = md.HarmonicBond([(0, 1)], r0=0.1, k=1.0, name="spare")
    sim = md.Simulation(system, [*terms, spare], *arguments, **options)
    sim.toggle("spare", False)
    return sim


CASES = {
    "torsion_in_line": (TORSION, "in_line"),
    "torsion_short_arm": (TORSION, "short_arm"),
    "own_torsion": (Restraint([(0, 1, 2, 3)]), "in_line"),
    "angle_short_arm": (ANGLE, "short_arm"),
}


@pytest.mark.parametrize(("term", "kind"), CASES.values(), ids=CASES)
def test_the_force_is_bounded_and_is_the_gradient(term, kind, backend):
    sim = with_a_bond_off(md.System(shape(kind, 0.1)), [term], backend=backend, precision="double")
    direction = np.random.default_rng(0).normal(size=(4, 3))
    for gap in (0.06, 0.04, 0.03, 0.02, 0.01, 1e-3, 1e-4):
        sim.positions = shape(kind, gap)
        assert np.abs(sim.forces()).max() < 5000
        slope = central_difference(sim, sim.potential_energy, direction, step=1e-8)
        assert -np.vdot(sim.forces(), direction) == pytest.approx(slope, rel=1e-4, abs=1e-4)
        change = central_difference(sim, sim.forces, direction, step=1e-8)
        np.testing.assert_allclose(sim.jvp(direction), change, atol=1e-3 * np.abs(change).max() + 1e-3)


def test_a_torsion_is_exact_until_166_degrees_and_its_mean_on_the_line(backend):
    def energy(degrees):
        bend = np.radians(180 - degrees)
        positions = [[-0.15 * np.cos(bend), 0.15 * np.sin(bend), 0], [0, 0, 0], [0.15, 0, 0], [0.2, 0.14, 0]]
        return with_a_bond_off(
            md.System(positions), [TORSION], backend=backend, precision="double"
        ).potential_energy()

    assert [energy(110), energy(166), energy(180)] == pytest.approx([0, 0, 10], abs=1e-9)


def test_energy_is_conserved_as_atoms_pass_through_the_line(backend):
    positions = shape("in_line", 0.04)
    velocities = np.zeros((4, 3))
    velocities[0] = [0, -2.4, -3.2]
    bonds = [(0, 1), (1, 2), (2, 3)]
    lengths = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    system = md.System(positions, mass=12.0, velocities=velocities)
    terms = TORSION, md.HarmonicBond(bonds, r0=lengths, k=2e5)
    sim = with_a_bond_off(system, terms, md.VelocityVerlet(0.0002), backend, "double")
    totals, sines = [], []
    for _ in range(400):
        sim.run(5)
        a, b, _ = np.diff(sim.positions, axis=0)
        totals.append(sim.potential_energy() + sim.kinetic_energy())
        sines.append(np.linalg.norm(np.cross(a, b)) / np.linalg.norm(a) / np.linalg.norm(b))
    assert min(sines) < 0.05 and np.ptp(totals) < 0.01 * totals[0]


def test_nothing_fades_while_every_term_is_on():
    system = md.System(shape("in_line", 0.01))
    sim = md.Simulation(system, [TORSION, ANGLE], precision="double")
    exact = sim.energies()["periodic_torsion"]
    assert exact == md.Simulation(system, TORSION, precision="double").potential_energy()
    sim.toggle("harmonic_angle", False)
    assert abs(sim.potential_energy() - exact) > 1
    assert sim.parameter_gradient("periodic_torsion")["k"] == pytest.approx(sim.potential_energy() / 10)
