"""Tilted boxes, against a sum over images and against OpenMM's Reference platform."""

import functools
import itertools

import numpy as np
import openmm
import pytest
from scipy.spatial.transform import Rotation
from support.molecules import central_difference
from support.systems import KE

import mdwidget as md
from mdwidget.model.box import cell_of

TURN = Rotation.from_rotvec([0.4, -1.1, 0.7]).as_matrix()
LEANING = np.array([[2.4, 0, 0], [1.15, 2.2, 0], [-1.1, 1.05, 2.3]])
DODECAHEDRON = 2.8 * np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])
OCTAHEDRON = 2.6 / 3 * np.array([[3, 0, 0], [1, 8**0.5, 0], [-1, 2**0.5, 6**0.5]])
HEXAGON = 4.0 * np.array([[1, 0], [0.5, 0.75**0.5]])
# Short vectors, over which the images are summed, and the multiples of them that are given as the box.
BOXES = {
    "leaning": (LEANING, np.eye(3)),
    "rotated": (LEANING @ TURN, np.eye(3)),
    "rotated_cube": (2.2 * TURN, np.eye(3)),
    "left_handed": (LEANING @ TURN, np.eye(3)[[1, 0, 2]]),
    "unreduced": (LEANING, [[1, 0, 2], [3, 1, 6], [-2, 4, -3]]),
    "dodecahedron": (DODECAHEDRON, np.eye(3)),
    "truncated_octahedron": (OCTAHEDRON, np.eye(3)),
    "thin_slab": (np.array([[4.5, 0, 0], [2.0, 4.0, 0], [1.9, -1.7, 1.0]]), np.eye(3)),
    "hexagonal_2d": (HEXAGON, np.eye(2)),
    "oblique_2d": (np.array([[3.0, 1.0], [0.4, -3.3]]), [[1, 1], [2, 3]]),
}
TOLERANCE = {"single": 1e-4, "double": 1e-10}


@md.pair
def Bump(r, cutoff):
    """Its force is nearly at its largest just inside the cutoff, where a missed pair would be."""
    return (cutoff**8 - r**8) ** 2 / cutoff**16


def separations(points, vectors):
    """Of every pair, to the nearest of all the images around."""
    apart = points[:, None] - points
    apart -= np.rint(apart @ np.linalg.inv(vectors)) @ vectors
    shifts = np.array(list(itertools.product((-1, 0, 1), repeat=len(vectors)))) @ vectors
    growth = 2 * np.einsum("ijk,sk->ijs", apart, shifts) + (shifts**2).sum(axis=1)  # of the squared distance
    return apart + shifts[growth.argmin(axis=2)]


def assert_bumps_are_right(sim, vectors, cutoff, precision):
    size = len(vectors)
    apart = separations(sim.positions[:, :size], vectors)
    r2 = (apart**2).sum(axis=-1) / cutoff**2
    depth = np.maximum(1 - r2**4, 0) * (1 - np.eye(len(r2)))
    i, j = sim.system.exclusions.T
    depth[i, j] = depth[j, i] = 0
    forces = (16 * (depth * r2**3)[..., None] * apart).sum(axis=1) / cutoff**2
    tolerance = TOLERANCE[precision]
    np.testing.assert_allclose(sim.forces()[:, :size], forces, rtol=0, atol=tolerance * np.abs(forces).max())
    assert sim.potential_energy() == pytest.approx((depth**2).sum() / 2, rel=tolerance)
    assert sim.virial() == pytest.approx(8 * (depth * r2**4).sum(), rel=tolerance)


def gas(name, n=130):
    """Fast atoms, far outside the box."""
    (vectors, multiples), rng = BOXES[name], np.random.default_rng(1)
    size = len(vectors)
    return md.System(
        rng.uniform(-7, 7, (n, size)) @ vectors,
        np.array(multiples) @ vectors,
        velocities=rng.normal(size=(n, size)),
        mass=20.0,
        exclusions=[(i, j) for i, j in rng.integers(n, size=(400, 2)) if i != j],
        dimensions=size,
    )


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.4, 0.95, 1.0], ids=["short", "long", "longest"])
@pytest.mark.parametrize("name", BOXES)
def test_no_pair_is_missed_while_lists_are_rebuilt(name, share, backend, precision):
    system = gas(name)
    cutoff = share * cell_of(system.box, system.dimensions).longest_cutoff
    sim = md.Simulation(system, Bump(cutoff=cutoff), md.VelocityVerlet(0.002), backend, precision)
    for steps in (5, 4, 45):
        sim.run(steps)
        assert_bumps_are_right(sim, BOXES[name][0], cutoff, precision)


@pytest.mark.slow
@pytest.mark.parametrize("swell", [1, 4], ids=["dense", "dilute"])
def test_a_large_box_agrees_with_the_cell_that_it_repeats(swell, backend):
    small = gas("rotated", 60)
    small = small.replace(positions=small.positions * swell, box=small.box * swell)
    one, many = (
        md.Simulation(system, Bump(cutoff=1.0), md.VelocityVerlet(0.002), backend, "double")
        for system in (small.replace(exclusions=()), small.replace(exclusions=()).replicate(4, 5, 4))
    )
    for sim in (one, many):
        sim.run(60)
    assert many.potential_energy() == pytest.approx(80 * one.potential_energy(), rel=1e-8)
    assert many.potential_energy() > 0


@pytest.mark.slow
def test_the_box_may_be_tilted_and_straightened_mid_run(backend):
    sim = md.Simulation(
        gas("leaning").replace(box=(2.3,) * 3), Bump(cutoff=0.9), backend=backend, precision="double"
    )
    for box in (LEANING, np.diag([2.0, 2.4, 2.2]), OCTAHEDRON):
        sim.box = box
        sim.run(20)
        assert_bumps_are_right(sim, box, 0.9, "double")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["unreduced", "oblique_2d"])
def test_the_barostat_keeps_the_shape(name, backend, precision):
    system, langevin = gas(name), md.Langevin(0.002, 300.0, 5.0)
    sim = md.Simulation(
        system, Bump(cutoff=0.7), langevin, backend, precision, barostat=md.Barostat(60.0, tau=0.5)
    )
    sim.run(150)
    factor, size = sim.box[0, 0] / system.box[0, 0], system.dimensions
    assert abs(factor - 1) > 0.005
    np.testing.assert_allclose(sim.box[:size, :size], factor * system.box[:size, :size], atol=1e-9)
    assert_bumps_are_right(sim, factor * BOXES[name][0], 0.7, precision)


@pytest.mark.slow
def test_the_steps_may_be_divided_in_any_way(backend, precision):
    once, often = (
        md.Simulation(gas("rotated"), Bump(cutoff=0.9), md.Langevin(0.004, 300.0), backend, precision, seed=2)
        for _ in range(2)
    )
    once.run(60)
    for steps in (1, 22, 37):
        often.run(steps)
        often.forces()
    assert np.array_equal(once.positions, often.positions)


CHAINS = np.arange(72).reshape(-1, 4)
BONDS = np.concatenate([CHAINS[:, k : k + 2] for k in range(3)])
ANGLES = np.concatenate([CHAINS[:, :3], CHAINS[:, 1:]])
EXCLUDED = np.concatenate([BONDS, ANGLES[:, ::2], CHAINS[:, ::3]])
# Not LEANING: there OpenMM's Lennard-Jones energy of these chains lacks two pairs that a sum over images has.
REDUCED = {
    "skewed": np.array([[2.4, 0, 0], [1.1, 2.4, 0], [1.0, -1.1, 2.4]]),
    "dodecahedron": DODECAHEDRON,
    "truncated_octahedron": OCTAHEDRON,
}


def chains(box, turn=None):
    """Charged chains of four, each atom in an image of its own."""
    rng, turn = np.random.default_rng(4), np.eye(3) if turn is None else turn
    starts = np.indices((3, 3, 2)).reshape(3, -1).T / (3, 3, 2) @ box
    shape = np.array([[0, 0, 0], [0.15, 0, 0], [0.2, 0.14, 0], [0.25, 0.17, 0.14]])
    points = (starts[:, None] + shape).reshape(-1, 3) + rng.normal(0, 0.015, (72, 3))
    points += rng.integers(-3, 4, (72, 3)) @ box
    charge = np.resize([0.5, -0.3, 0.2, -0.4], 72)
    return md.System(points @ turn, box @ turn, mass=12.0, charge=charge, exclusions=EXCLUDED)


def force_field(tolerance=1e-6):
    return (
        md.Ewald(cutoff=0.9, tolerance=tolerance),
        md.LennardJones(sigma=0.3, epsilon=0.5, cutoff=0.9, truncation="plain"),
        md.HarmonicBond(BONDS, k=2000.0, r0=0.15),
        md.HarmonicAngle(ANGLES, k=50.0, theta0=1.9),
    )


@functools.cache
def reference(name):
    system, other = chains(REDUCED[name]), openmm.System()
    pairs, bonds, angles = openmm.NonbondedForce(), openmm.HarmonicBondForce(), openmm.HarmonicAngleForce()
    other.setDefaultPeriodicBoxVectors(*system.box)
    for charge in system.charge:
        other.addParticle(1.0)
        pairs.addParticle(charge, 0.3, 0.5)
    for i, j in EXCLUDED.tolist():
        pairs.addException(i, j, 0.0, 1.0, 0.0)
    for row in BONDS.tolist():
        bonds.addBond(*row, 0.15, 2000.0)
    for row in ANGLES.tolist():
        angles.addAngle(*row, 1.9, 50.0)
    pairs.setNonbondedMethod(pairs.PME)
    pairs.setCutoffDistance(0.9)
    pairs.setEwaldErrorTolerance(1e-6)
    pairs.setUseDispersionCorrection(False)
    pairs.setExceptionsUsePeriodicBoundaryConditions(True)
    for force in (bonds, angles):
        force.setUsesPeriodicBoundaryConditions(True)
    for force in (pairs, bonds, angles):
        other.addForce(force)
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(other, openmm.VerletIntegrator(1.0), platform)
    context.setPositions(system.positions)
    state = context.getState(energy=True, forces=True)
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


@pytest.mark.slow
@pytest.mark.parametrize("turn", [np.eye(3), -TURN], ids=["upright", "turned_and_mirrored"])
@pytest.mark.parametrize("name", REDUCED)
def test_charged_chains_agree_with_openmm(name, turn, backend, precision):
    sim = md.Simulation(chains(REDUCED[name], turn), force_field(), backend=backend, precision=precision)
    energy, forces = reference(name)
    assert sim.potential_energy() == pytest.approx(energy, rel=1e-4)
    assert np.linalg.norm(sim.forces() - forces @ turn) < 1e-4 * np.linalg.norm(forces)


@pytest.mark.slow
def test_madelung_constant_from_the_primitive_cell_of_rock_salt(backend, precision):
    spacing = 0.282
    cell = md.System([[0, 0, 0], [spacing] * 3], spacing * (1 - np.eye(3)), charge=[1.0, -1.0])
    term = md.Ewald(cutoff=0.9, tolerance=1e-6)
    sim = md.Simulation(cell.replicate(6, 7, 6), term, backend=backend, precision=precision)
    assert -sim.potential_energy() * spacing / (KE * 252) == pytest.approx(1.747565, abs=1e-5)
    assert sim.virial() == pytest.approx(sim.potential_energy(), rel=1e-4)


@pytest.mark.slow
def test_the_virial_is_the_slope_of_the_energy_with_the_size(backend):
    system = chains(LEANING, TURN)

    def scaled(factor):
        larger = system.replace(positions=system.positions * factor, box=system.box * factor)
        return md.Simulation(larger, force_field(1e-4), backend=backend, precision="double")

    slope = (scaled(1 + 1e-7).potential_energy() - scaled(1 - 1e-7).potential_energy()) / 2e-7
    assert scaled(1).virial() == pytest.approx(-slope, rel=1e-5)


@pytest.mark.slow
def test_jvp_is_the_central_difference_and_the_hessian_agrees(backend):
    sim = md.Simulation(chains(LEANING, TURN), force_field(1e-3), backend=backend, precision="double")
    direction = np.random.default_rng(3).normal(size=(72, 3))
    change = sim.jvp(direction)
    scale = np.abs(change).max()
    np.testing.assert_allclose(change, central_difference(sim, sim.forces, direction), atol=1e-5 * scale)
    np.testing.assert_allclose(-(sim.hessian() @ direction.ravel()), change.ravel(), atol=1e-9 * scale)


def test_a_cell_too_small_for_the_cutoff_points_to_replicate(backend):
    with pytest.raises(ValueError, match=r"system\.replicate"):
        md.Simulation(gas("dodecahedron"), Bump(cutoff=1.2), backend=backend)
