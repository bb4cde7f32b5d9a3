"""Collective variables' values, against MDAnalysis, SciPy and geometry."""

import math

import numpy as np
import pytest
from ase.geometry import find_mic
from MDAnalysis.analysis import rms
from MDAnalysis.lib import distances
from scipy.spatial.transform import Rotation
from support.steering import TILTED, chain_in_a_corner

import mdwidget as md
from mdwidget.model.box import cell_of

HEXAGONAL = [(3, 0, 0), (1.5, 2.598, 0), (0, 0, 3)]
DODECAHEDRON = [(3, 0, 0), (0, 3, 0), (1.5, 1.5, 2.1213)]
BOXES = {"open": None, "rectangular": np.diag([2.0, 2.1, 2.2]), "tilted": TILTED}
GROUPS = [0, 5, 9], 44, [50, 61], [41, 42, 43, 60]


@pytest.fixture(params=BOXES)
def corner(request):
    return chain_in_a_corner(box=BOXES[request.param])


def centre(system, positions, atoms):
    atoms = np.atleast_1d(atoms)
    return np.average(positions[atoms], axis=0, weights=system.mass[atoms])


def test_internal_coordinates_of_centres_of_mass_ignore_the_faces(corner):
    system, whole = corner
    a, b, c, d = (centre(system, whole, group) for group in GROUPS)
    assert md.cv.distance(*GROUPS[:2])(system) == pytest.approx(np.linalg.norm(a - b), abs=1e-12)
    assert md.cv.angle(*GROUPS[:3])(system) == pytest.approx(distances.calc_angles(a, b, c), abs=1e-5)
    assert md.cv.torsion(*GROUPS)(system) == pytest.approx(distances.calc_dihedrals(a, b, c, d), abs=1e-5)


@pytest.mark.parametrize("atoms", [range(40), range(40, 70), range(70), [39, 3, 20]], ids=str)
def test_gyration_and_rmsd_ignore_the_faces(corner, atoms):
    (system, whole), atoms = corner, list(atoms)
    squares = np.sum((whole[atoms] - centre(system, whole, atoms)) ** 2, axis=1)
    expected = math.sqrt(np.average(squares, weights=system.mass[atoms]))
    assert md.cv.gyration(atoms)(system) == pytest.approx(expected, abs=1e-12)
    reference = Rotation.random(random_state=1).apply(np.random.default_rng(2).normal(whole, 0.02)) + 7
    expected = rms.rmsd(whole[atoms], reference[atoms], superposition=True)
    for given in (reference, reference[atoms]):
        assert md.cv.rmsd(atoms, given)(system) == pytest.approx(expected, abs=1e-7)
    assert md.cv.rmsd(atoms, system)(system) < 1e-6, "a reference that the faces cut is made whole too"


@pytest.mark.parametrize("atoms", [range(60), range(0, 60, 20), [59, 0]], ids=str)
def test_a_molecule_may_be_longer_than_the_box(atoms):
    line, atoms = np.arange(60)[:, None] * [0.15, 0.01, 0], list(atoms)
    system = md.System(line % 2, (2, 2, 2), bonds=[(k, k + 1) for k in range(59)])
    assert md.cv.gyration(atoms)(system) == pytest.approx(math.sqrt(line[atoms].var(axis=0).sum()))
    assert md.cv.rmsd(atoms, line[:, [1, 2, 0]])(system) < 1e-4


def test_a_droplet_may_be_wider_than_half_the_box():
    points = np.random.default_rng(0).uniform(-0.8, 0.8, (400, 3))
    points = points[np.linalg.norm(points, axis=1) < 0.8]
    found = md.cv.gyration(range(len(points)))(md.System(points % 2, (2, 2, 2)))
    assert found == pytest.approx(math.sqrt(points.var(axis=0).sum()))


def test_rmsd_takes_no_mirror_image_and_copes_with_lines_and_planes():
    points = np.random.default_rng(0).normal(0, 0.3, (6, 3))
    for mask in ([1, 1, 1], [1, 1, 0]):
        given = (points - points.mean(axis=0)) * mask
        expected = Rotation.align_vectors(given, given * [-1.2, 1, 1])[1] / math.sqrt(6)
        assert md.cv.rmsd(range(6), given * [-1.2, 1, 1])(md.System(given)) == pytest.approx(expected)
    line = points * [1, 0, 0]
    assert md.cv.rmsd(range(6), 1.2 * line[:, ::-1])(md.System(line)) == pytest.approx(0.2 * line[:, 0].std())
    plane = md.System(points * [1, 1, 0], dimensions=2)
    assert md.cv.rmsd(range(6), points[:, [1, 0]] * [-1, 1])(plane) < 1e-7
    assert md.cv.rmsd(range(6), points[:, [1, 0]])(plane) > 0.1


def test_coordination_counts_each_pair_once(corner):
    system, whole = corner
    r = np.linalg.norm(whole[40:, None] - whole[40:], axis=2)[np.triu_indices(30, 1)]
    near = md.cv.coordination(range(40, 70), range(40, 70), 0.2)
    assert near(system) == pytest.approx(np.sum(1 / (1 + (r / 0.2) ** 6)), rel=1e-5)


def test_a_simulation_gives_the_value_now(backend):
    system, _ = chain_in_a_corner()
    sim, apart = md.Simulation(system, backend=backend), md.cv.distance(3, 50)
    sim.positions[50] = sim.positions[3] + [0.3, 0.4, 0] + sim.box[1]
    assert apart(sim) == pytest.approx(0.5, abs=1e-6)


BAD = {
    "no atoms": (lambda: md.cv.distance([], 1), "a of distance has no atoms"),
    "twice": (lambda: md.cv.gyration([1, 2, 1]), "atom 1 more than once"),
    "same places": (lambda: md.cv.angle(0, 1, 0), "same atoms in two"),
    "negative": (lambda: md.cv.distance(-1, 1), "numbered 0, 1, 2"),
    "fraction": (lambda: md.cv.distance(0.5, 1), "index 0.5"),
    "text": (lambda: md.cv.gyration("CA")(md.System(np.eye(3))), "is no keyword"),
    "one atom": (lambda: md.cv.gyration(3), "always 0"),
    "short reference": (lambda: md.cv.rmsd([4, 5, 6], np.zeros((2, 3))), "reference has 2 rows"),
    "too many pairs": (lambda: md.cv.coordination(range(2000), range(2000), 0.3), "limit of 1,000,000"),
    "beyond": (lambda: md.cv.distance(0, 70)(chain_in_a_corner()[0]), "index 70, but there are 70 atoms"),
    "not a system": (lambda: md.cv.distance(0, 1)(np.zeros((2, 3))), "takes a Simulation or a System"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        BAD[case][0]()


@pytest.mark.parametrize("seed", range(6))
def test_a_distance_is_the_nearest_in_any_tilted_box(seed):
    rng = np.random.default_rng(seed)
    box = [HEXAGONAL, DODECAHEDRON][seed] if seed < 2 else 3 * np.eye(3) + rng.normal(size=(3, 3))
    apart, system = rng.uniform(-6, 6, (3000, 3)), md.System(np.eye(2, 3), box)
    frames = np.stack([0 * apart, apart], axis=1)
    found = md.cv.distance(0, 1).values(system, np.arange(2), frames, [cell_of(system.box)])
    np.testing.assert_allclose(found, find_mic(apart, system.box)[1], atol=1e-12)


def test_a_structure_is_no_distance_from_itself_after_the_box_has_changed():
    system = chain_in_a_corner()[0]
    sim, chain = md.Simulation(system, (), backend="cpu", precision="double"), range(40)
    sim.box = 0.9 * sim.box
    assert md.cv.rmsd(chain, sim)(sim) < 1e-6
    sim.observe("whole", md.cv.rmsd(chain, sim))
    for start in (lambda cut: sim.observe("cut", cut), lambda cut: sim.add(md.Restraint(cut, 1, 0))):
        with pytest.raises(ValueError, match=r"a face cuts the reference.*give the System or the Simulation"):
            start(md.cv.rmsd(chain, np.array(sim.positions)))
