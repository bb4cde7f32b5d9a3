"""Normal modes with constraints, against mechanics by hand, rigid bodies in OpenMM, and stiff springs."""

import itertools

import numpy as np
import openmm
import pytest
from scipy.linalg import eigh
from scipy.spatial.transform import Rotation

import mdwidget as md
from mdwidget.derivatives import modes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
G, OH, HH = 9.0, 0.09572, 0.15139


def simulation(system, *terms, backend="cpu"):
    return md.Simulation(system, terms, backend=backend, precision="double")


def pendulum(heights, backend="cpu", dimensions=3):
    constraints = [(k, k + 1, 0.5) for k in range(len(heights))]
    positions = [(0, y, 0) for y in (0, *heights)]
    system = md.System(positions, mass=7, fixed=[0], constraints=constraints, dimensions=dimensions)
    return simulation(system, md.UniformField(gy=-G), backend=backend)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_pendulum_swings_by_its_rods_tension_alone(backend, dimensions):
    sim = pendulum([-0.5], backend, dimensions)
    found = sim.normal_modes()
    assert not sim.hessian().any()
    assert found.frequencies == pytest.approx([np.sqrt(G / 0.5)] * (dimensions - 1))
    assert np.abs(found.vectors[:, :, 1]).max() < 1e-9 and not found.vectors[:, 0].any()


def test_a_double_pendulum():
    squares = G / 0.5 * (2 + np.sqrt(2) * np.array([-1, -1, 1, 1]))
    assert pendulum([-0.5, -1.0]).normal_modes().frequencies ** 2 == pytest.approx(squares)


def test_what_is_no_minimum_along_the_surface_is_told():
    with pytest.warns(RuntimeWarning, match="saddle"):
        assert pendulum([0.5]).normal_modes().frequencies == pytest.approx([-np.sqrt(G / 0.5)] * 2)
    with pytest.warns(RuntimeWarning, match="misses a constraint by 20"):
        pendulum([-0.6]).normal_modes()
    sim = pendulum([-0.5])
    sim.positions[1] = 0.3, -0.4, 0
    with pytest.warns(RuntimeWarning, match="a force of 30.2 "):  # m g sin(theta) cos(theta), along x
        sim.normal_modes()
    with pytest.raises(ValueError, match="there are 2 modes"):
        sim.normal_modes(count=3)


def test_a_rigid_rotor_across_a_face_is_free_whatever_presses_on_its_rod():
    system = md.System([(0.1, 1, 1), (2.8, 1, 1)], (3, 3, 3), mass=[1, 35], constraints=[(0, 1, 0.3)])
    pressed = simulation(system, md.HarmonicBond([(0, 1)], r0=0.5, k=1e4))
    assert pressed.normal_modes().frequencies.tolist() == [0] * 5


def test_constraints_that_repeat_others_take_no_mode_away():
    corners = np.vstack([np.zeros(3), 0.06 * (1 - 2 * np.eye(3)), np.full(3, -0.06)])
    rows = [(i, j, np.linalg.norm(corners[i] - corners[j])) for i, j in itertools.combinations(range(5), 2)]
    sim = simulation(md.System(corners, mass=4, constraints=rows), md.Tether(k=100))
    assert sim.normal_modes().frequencies == pytest.approx([5] * 6)


def test_atoms_that_are_held_in_a_line_or_held_still_are_refused():
    line = md.System([(0, 0, 0), (1, 0, 0), (2, 0, 0)], constraints=[(0, 1, 1), (1, 2, 1), (0, 2, 2)])
    with pytest.raises(ValueError, match="in a line"):
        simulation(line).normal_modes()
    braced = md.System(
        [(0, 0), (1, 1), (0, 1)], dimensions=2, fixed=[0, 1], constraints=[(0, 2, 1), (1, 2, 1)]
    )
    with pytest.raises(ValueError, match="hold every atom still"):
        simulation(braced).normal_modes()


def rigid_water(count, backend="cpu"):
    system, terms = md.build.water(count, periodic=False)
    rows = [
        (k + i, k + j, r) for k in range(0, 3 * count, 3) for i, j, r in ((0, 1, OH), (0, 2, OH), (1, 2, HH))
    ]
    terms = [term for term in terms if not term.name.startswith("harmonic")]
    sim = simulation(system.replace(constraints=rows), *terms, backend=backend)
    sim.minimize(1e-5)
    return sim


def test_a_water_dimer_has_the_modes_of_two_rigid_bodies_in_openmm(backend):
    sim = rigid_water(2, backend)
    atoms, start = sim.system, np.array(sim.positions).reshape(2, 3, 3)
    theirs, force = openmm.System(), openmm.NonbondedForce()
    for values in zip(atoms.charge, atoms.sigma, atoms.epsilon, strict=True):
        theirs.addParticle(1.0)
        force.addParticle(*values)
    force.createExceptionsFromBonds(atoms.bonds.tolist(), 1, 1)
    theirs.addForce(force)
    context = openmm.Context(
        theirs, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )

    def placed(q):  # each molecule is moved, and turned about its oxygen
        turned = [
            Rotation.from_rotvec(10 * q[k + 3 : k + 6]).apply(x - x[0])
            for k, x in zip((0, 6), start, strict=True)
        ]
        return np.vstack([turned[m] + start[m, 0] + q[6 * m : 6 * m + 3] for m in (0, 1)])

    def energy(q):
        context.setPositions(placed(q))
        return (
            context.getState(getEnergy=True)
            .getPotentialEnergy()
            .value_in_unit(openmm.unit.kilojoule_per_mole)
        )

    steps = 1e-5 * np.eye(12)
    stiffness = [
        [energy(a + b) - energy(a - b) - energy(b - a) + energy(-a - b) for a in steps] for b in steps
    ]
    moves = np.array([(np.sqrt(atoms.mass)[:, None] * (placed(a) - placed(-a))).ravel() for a in steps])
    expected = eigh(stiffness, moves @ moves.T, eigvals_only=True)
    found = sim.normal_modes()
    assert len(found.frequencies) == 12 and np.abs(found.wavenumbers[:6]).max() < 0.1
    assert found.frequencies[6:] ** 2 == pytest.approx(expected[6:], rel=1e-4)


def test_stiff_springs_give_the_same_slow_modes():
    sim = rigid_water(3)
    rows, expected = sim.system.constraints, sim.normal_modes()
    springs = md.HarmonicBond(rows[:, :2], r0=rows[:, 2], k=1e8)
    stiff = simulation(
        sim.system.replace(positions=sim.positions, constraints=()), springs, *sim.interactions
    )
    stiff.minimize(1e-3)
    found = stiff.normal_modes()
    assert found.wavenumbers[6:18] == pytest.approx(expected.wavenumbers[6:], rel=1e-3)
    weights = np.linalg.lstsq(found.vectors[6:18].reshape(12, -1).T, expected.vectors[6:].reshape(12, -1).T)[
        0
    ]
    assert np.abs(np.tensordot(weights.T, found.vectors[6:18], 1) - expected.vectors[6:]).max() < 1e-3


def test_the_lowest_from_the_sparse_form_are_those_of_all(backend, monkeypatch):
    sim = rigid_water(6, backend)
    every = sim.normal_modes()
    monkeypatch.setattr(modes, "DENSE_UP_TO", 0)
    lowest = sim.normal_modes(count=10)
    assert lowest.wavenumbers[6:] == pytest.approx(every.wavenumbers[6:10], rel=1e-5)
    assert np.abs((lowest.vectors * every.vectors[:10])[6:].sum(axis=(1, 2))) == pytest.approx(1, abs=1e-4)


def test_a_dimer_of_four_site_water_has_the_limit_of_stiff_springs():
    system, terms = md.build.water(2, periodic=False, model="tip4p/2005")
    sim, rows = simulation(system, *terms), system.constraints
    sim.minimize(1e-5)
    springs = md.HarmonicBond(rows[:, :2], r0=rows[:, 2], k=1e8)
    stiff = simulation(system.replace(positions=sim.positions, constraints=()), springs, *terms)
    stiff.minimize(1e-3)
    assert sim.normal_modes().wavenumbers[6:] == pytest.approx(
        stiff.normal_modes().wavenumbers[6:12], rel=1e-3
    )
