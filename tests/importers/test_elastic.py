"""The illustrative model of any structure."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mdwidget as md
from mdwidget.importers import elastic
from mdwidget.model import topology

STRUCTURES = Path(__file__).parents[3] / "shared/reference/structures"
PAIR_TERMS = {"repulsion", "attraction", "spherical_container"}
FCC = np.array([(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]) / 2
MASS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "Na": 22.99, "Cl": 35.45, "Ar": 39.95, "Cu": 63.55}


def atoms(elements, positions, box=None, **more):
    elements = elements.split()
    return md.System(positions, box, elements=elements, mass=[MASS[e] for e in elements], **more)


def benzene():
    turns = np.arange(6) * np.pi / 3
    ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    return atoms("C " * 6 + "H " * 6, np.concatenate([0.139 * ring, 0.248 * ring]))


def helix(box):
    along = np.arange(60)
    points = np.column_stack([0.25 * np.cos(along / 2), 0.25 * np.sin(along / 2), 0.04 * along])
    points[::2, :2] *= 1.25
    return atoms("C C N " * 20, points, box)


CASES = {
    "benzene": benzene,
    "a straight molecule": lambda: atoms("H C C H", np.outer([0, 0.106, 0.226, 0.332], (1, 0, 0))),
    "doubled atoms": lambda: atoms("C C C O", [(0, 0, 0), (0, 0, 0), (0.01, 0.02, 0), (0.14, 0, 0)]),
    "salt": lambda: atoms(
        "Na " * 4 + "Cl " * 4, 0.564 * np.concatenate([FCC, FCC + np.eye(3)[0] / 2]), [0.564] * 3
    ),
    "copper's primitive cell": lambda: atoms("Cu", [(0, 0, 0)], 0.3615 * FCC[1:]),
    "diamond": lambda: atoms("C " * 8, 0.357 * np.concatenate([FCC, FCC + 0.25]), [0.357] * 3),
    "solid argon": lambda: atoms("Ar " * 4, 0.53 * FCC, [0.53] * 3),
    "one atom": lambda: atoms("O", [(5, 5, 5)]),
}


def distortion(sim):
    """The root mean square movement in nm, less that of the whole.

    It leaves out what is free to move: hydrogens of a solvent, and molecules that touch nothing.
    """
    system, moving = sim.system, np.arange(len(sim.system))
    if rows := [t.indices for t in sim.interactions if t.name in ("harmonic_bond", "Shape", "Packing")]:
        group = topology.groups(len(system), np.concatenate(rows))
        solvated = "Packing" in sim.enabled and topology.among(system, {"H"})
        moving = (group == np.bincount(group).argmax()) & np.logical_not(solvated)
    start, now = system.positions[moving], np.array(sim.positions)[moving]
    if few := len(start) < 10:  # they may straddle a face of the box, and turn
        start, now = (topology.cell(system).nearest_image(x - x[0]) for x in (start, now))
    start, now = start - start.mean(axis=0), now - now.mean(axis=0)
    if (sim.box is None or few) and len(start) > 1:
        now = Rotation.align_vectors(start, now)[0].apply(now)
    return np.sqrt(np.mean(np.sum((now - start) ** 2, axis=1)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Optimal rotation")
@pytest.mark.parametrize("case", CASES)
def test_it_starts_at_rest_and_keeps_its_shape(case):
    sim = elastic.modelled(CASES[case](), "", backend="cpu")
    assert all(abs(energy) < 0.01 for name, energy in sim.energies().items() if name not in PAIR_TERMS)
    assert all(term.description.startswith("Illustrative") for term in sim.interactions)
    sim.run(1000)
    assert distortion(sim) < 0.05


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Optimal rotation")
@pytest.mark.parametrize("name", sorted(p.name for p in STRUCTURES.glob("*") if p.suffix != ".json"))
def test_the_reference_files_keep_their_shape(name):
    sim = elastic.modelled(STRUCTURES / name, name, backend="cpu")
    sim.run(2000)
    assert distortion(sim) < 0.1


@pytest.mark.parametrize(
    ("case", "per_atom"), [("salt", 6), ("copper's primitive cell", 12), ("diamond", 4), ("solid argon", 0)]
)
def test_a_small_cell_is_repeated_and_bonded_across_its_faces(case, per_atom):
    with pytest.warns(UserWarning, match=r"repeated \d+ x \d+ x \d+"):
        system = md.elastic_model(CASES[case](), backend="cpu").system
    assert set(np.bincount(system.bonds.ravel(), minlength=len(system))) == {per_atom}


def test_each_bond_angle_and_torsion_is_listed_once():
    for case, counts in (("benzene", (12, 18, 21)), ("a straight molecule", (3, 2, 1))):
        system = CASES[case]()
        bonds = topology.find_bonds(system)
        triples, _, ends = topology.angles_and_torsions(system, bonds)
        assert (len(bonds), len(triples), len(ends)) == counts


@pytest.mark.slow
def test_any_one_term_can_be_switched_off():
    sim = md.elastic_model(benzene(), backend="cpu")
    names = sim.enabled
    for off in names:
        sim.reset()
        sim.select([name for name in names if name != off])
        sim.run(3000)
        assert sim.temperature() < 1000


def test_the_given_bonds_are_kept():
    system = atoms("C C", [(0, 0, 0), (0.4, 0, 0)], bonds=[(0, 1)])
    assert md.elastic_model(system, backend="cpu").system.bonds.tolist() == [[0, 1]]


@pytest.mark.parametrize("box", [(3, 3, 2.9), (0.45, 0.5, 0.55)], ids=["mostly empty", "overlapping"])
def test_a_cell_that_does_not_fit_a_large_molecule_is_left_out(box):
    with pytest.warns(UserWarning, match="cell is left out"):
        assert md.elastic_model(helix(box), backend="cpu").box is None


def test_a_molecule_that_is_wrapped_into_its_box_keeps_the_box():
    whole = helix((3, 3, 3))
    wrapped = whole.replace(positions=(whole.positions + np.array([1, 1, -0.3])) % 3)
    assert not topology.cell_is_crystallographic(wrapped)


@pytest.mark.parametrize("box", [None, (0.01, 0.01, 0.01)])
def test_a_heap_of_atoms_is_refused(box):
    with pytest.raises(ValueError, match="check the units"):
        md.elastic_model(atoms("C " * 100, np.zeros((100, 3)), box))


def test_the_script_builds_the_same_model():
    sim, names = md.elastic_model(benzene(), backend="cpu"), {}
    exec(sim.to_python(), names)
    assert names["sim"].energies() == pytest.approx(sim.energies(), abs=1e-3)
