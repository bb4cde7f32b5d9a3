"""Selections, against MDAnalysis and MDTraj on the villin headpiece that OpenMM ships."""

import itertools
import re
from pathlib import Path

import MDAnalysis
import mdtraj
import numpy as np
import pytest
from MDAnalysis.lib.mdamath import triclinic_box
from openmm import app
from support.structure_files import noted, record

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("ignore:::MDAnalysis")
VILLIN = Path(app.__file__).parent / "data" / "test.pdb"


@pytest.fixture(scope="module")
def villin():
    bonds = [(a.index, b.index) for a, b in app.PDBFile(str(VILLIN)).topology.bonds()]
    system = noted(VILLIN)[0]
    system = system.replace(bonds=bonds, charge=np.random.default_rng(0).normal(size=len(system)))
    universe = MDAnalysis.Universe(VILLIN)
    for key, values in {"bonds": bonds, "charges": system.charge, "elements": system.elements}.items():
        universe.add_TopologyAttr(key, values)
    return system, universe


AS_IN_MDANALYSIS = """\
name CA and resid 2:10; resid 2-10 15 20 to 22; resid 2 - 4 7 : 9; resnum 3; resindex 0:3 40; index 5:9 0
bynum 1 7-9; resname LYS ARG and not name H*; name C? O[DE]1 [!CHO]*; name *G*1; element S N; type O; all
protein; backbone; water; not protein and not water; nucleic; not not backbone; not (water or backbone)
backbone and resid 2 or resid 5; (resid 2 or resid 5) and name CA; resid 2 or (resid 5 and name CA)
around 3.5 protein; water and around 5 resid 2 and name CA; not around 5 protein or index 8000
name O and (around 12 index 8000) and water; byres name SD; byres around 4 resid 7 and protein
same residue as index 5 or index 700; same resname as index 30; same fragment as index 3 5000
sphzone 8 resid 2 and name CA; sphlayer 20 30 protein; point 40 -9 12 7 and water; sphzone 5 name XX
bonded name SD; element H and bonded element N or element O; mass 12 to 15; charge -0.5:0.25
prop mass > 13; prop charge<=-1; prop z < 0; prop abs charge >= 2; name XX; resid 99999"""


@pytest.mark.parametrize("text", re.split(r"; |\n", AS_IN_MDANALYSIS))
def test_agrees_with_mdanalysis(villin, text):
    system, universe = villin
    assert system.select(text).tolist() == universe.select_atoms(text).indices.tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("within 5 of resid 2 and name CA", "(around 5 resid 2 and name CA) or (resid 2 and name CA)"),
        ("pbwithin 0.5 nm of index 7", "index 7 or around 5 index 7"),
        ("exwithin 1.2A of index 4", "around 1.2 index 4"),
        ("protein within 4 of water", "protein and around 4 water"),
        ("not protein name CA or water", "not (protein and (name CA or water))"),
        ('name "C[AB]" "O.*1" \'N\'', "name CA CB O*1 N"),
        ("noh && !water || serial 2", "(not element H and not water) or index 1"),
        ("alpha", "name CA"),
        ("acidic", "resname ASP GLU"),
        ("charged and not basic", "resname ASP GLU"),
        ("aromatic", "resname HIS HIE PHE TRP TYR"),
        ("aliphatic and polar", "resname GLY"),
        ("hydrophobic", "resname ALA LEU VAL ILE PRO PHE MET TRP"),
        ("point 1 nm 2 nm 3 nm 0.6 nm", "point 10 20 30 6"),
        ("heavy", "not element H"),
        ("ions", "resname Cl"),
        ("solvent", "not protein"),
        ("residue 0 to 2", "resindex 0:2"),
        ("element CL", "element Cl"),
        ("abs(charge) > 1 and mass<2", "prop abs charge > 1 and element H"),
        ("prop z < 15 A", "prop z < 15"),
        ("1.0005 nm < x <= 2.0005nm", "prop x > 10.005 and prop x <= 20.005"),
        ("y 1.0005 to 2.0005 nm", "prop y > 10.005 and prop y <= 20.005"),
        ("y 10.005 A to 2.0005 nm", "prop y > 10.005 and prop y <= 20.005"),
        ("index < 4 or resname == MET", "index 0:3 or resname MET"),
    ],
)
def test_what_vmd_and_units_add(villin, ours, theirs):
    system, universe = villin
    expected = universe.select_atoms(theirs).indices.tolist()
    assert expected and system.select(ours).tolist() == expected


def test_sidechains_are_mdtrajs_less_the_hydrogens_and_oxygens_of_the_backbone(villin):
    theirs = mdtraj.load_topology(VILLIN).select("sidechain and not name H2 H3 HA2 HA3 OXT")
    assert villin[0].select("sidechain").tolist() == theirs.tolist()


@pytest.mark.parametrize("reach", [3, 9, 400])
def test_distances_in_a_tilted_box_are_to_the_nearest_image(reach):
    box, random = np.array([[2.0, 0, 0], [0.9, 2.1, 0], [-0.8, 1.0, 2.2]]), np.random.default_rng(1)
    inside = random.random((400, 3)) @ box
    system = md.System(inside + random.integers(-3, 4, (400, 3)) @ box, box)
    images = inside[:3, None] + np.array(list(itertools.product(range(-2, 3), repeat=3))) @ box
    distances = np.linalg.norm(inside[:, None] - images.reshape(-1, 3), axis=2).min(axis=1)
    found = system.select(f"within {reach} of index 0:2")
    assert len(found) > 3 and found.tolist() == np.flatnonzero(distances <= reach / 10).tolist()
    ball = system.select(f"sphzone {reach} index 0")
    assert ball.tolist() == system.select(f"within {reach} of index 0").tolist()
    if reach < 10:
        universe = MDAnalysis.Universe.empty(400, trajectory=True)
        universe.atoms.positions, universe.dimensions = 10 * inside, triclinic_box(*10 * box)
        assert found[3:].tolist() == universe.select_atoms(f"around {reach} index 0:2").indices.tolist()


def test_distances_in_a_plane_and_in_open_space():
    positions = [(0.1, 0.1), (1.9, 0.1), (0.4, 0.1), (1.0, 1.0)]
    assert md.System(positions, (2, 2), dimensions=2).select("around 3 index 0").tolist() == [1, 2]
    assert md.System(positions, dimensions=2).select("around 3 index 0").tolist() == [2]


def test_now_takes_the_present_positions():
    sim = md.Simulation(md.System([(0, 0, 0), (0, 0, 1)]), backend="cpu")
    sim.positions[0] = (0, 0, 2)
    assert sim.system.select("z > 0.5 nm").tolist() == [1]
    assert sim.system.select("z > 1.5 nm", now=sim).tolist() == [0]


@pytest.mark.parametrize(
    ("text", "word", "remedy"),
    [
        ("protien and name CA", "protien", "did you mean `protein`"),
        ("CA", "CA", "`name CA`"),
        ("protein and helix", "helix", "not in mdwidget's language"),
        ("sphlayer 9 5 protein", "sphlayer", "inner radius"),
        ("point 1 2 3 5", "1", "`1 A` or `1 nm`"),
        ("resi 5", "resi", "`resid`"),
        ("name CA or name CB and resid 2", "and", "add brackets"),
        ("around 0.5 protein", "0.5", "`0.5 A` or `0.5 nm`"),
        ("prop z < 2", "2", "`2 A` or `2 nm`"),
        ("around 5pm protein", "5pm", "nm or A"),
        ('name "C*"', '"C*"', "wildcard"),
        ('name "C("', '"C("', "single quotes"),
        ("name CA resid 2", "resid", "`and` or `or` is missing"),
        ("name CA AND CB", "AND", "lower case"),
        ("name CA,CB", "CA,CB", "spaces between"),
        ("name C1 to C5", "to", "spaces between"),
        ("resid 1,2", "1,2", "spaces between"),
        ("resid 10:2", "10:2", "backwards"),
        ("resid 2.5", "2.5", "whole"),
        ("resid 2:", "2:", "ranges"),
        ("type CT", "CT", "no force-field types"),
        ("mass 12", "12", "one is 12.01"),
        ("chain A", "chain", "has no chains"),
        ("within 5 protein", "protein", "`of` is missing"),
        ("(protein", "(", "never closed"),
        ("protein)", ")", "closes nothing"),
        ("name 'CA", "'", "never closed"),
        ("protein and", "", "missing"),
        ("", "", "missing"),
        ("not " * 101 + "all", "not", "100 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_point_at_the_word(villin, text, word, remedy):
    with pytest.raises(ValueError) as caught:
        villin[0].select(text)
    message, line, marks = str(caught.value).split("\n")
    assert remedy in message
    assert line[marks.index("^") : len(marks)] == word


def test_long_and_deep_selections_within_the_limits(villin):
    system = villin[0]
    assert len(system.select("index " + " ".join(map(str, range(0, 20_000, 2))))) == (len(system) + 1) // 2
    assert len(system.select("(" * 99 + "all" + ")" * 99)) == len(system)
    with pytest.raises(ValueError, match="1,000,000 is the most"):
        system.select("all " * 300_000)


def test_bare_lengths_are_refused_in_reduced_units():
    with pytest.raises(ValueError, match=r"`2\.5 nm`"):
        md.System(np.eye(3), sigma=1.0).select("around 2.5 index 0")


def labelled(**labels):
    count = max(map(np.size, labels.values()))
    return md.System(np.arange(3.0 * count).reshape(-1, 3), **labels)


def test_primes_signs_and_negative_ids():
    names = ["C1'", "H5''", "C1*", "Na+", "protein", 'H2"']
    system = labelled(names=names, residue_names="X", residue_ids=[-3, -2, -1, 0, 1, 2])
    for text, atoms in {
        "name C1' H5''": [0, 1],
        '(name "C1\'") or name H2"': [0, 5],
        "name C1*": [0, 2],
        "name 'C1*' \"Na+\" \\protein": [2, 3, 4],
        "resid -3--2 2": [0, 1, 5],
        "resid -2 to 0": [1, 2, 3],
        'resid 1 -3 "-1"': [0, 2, 4],
    }.items():
        assert system.select(text).tolist() == atoms, text


def test_insertion_codes(tmp_path):
    lines = [record(k + 1, " CA ", "GLY", number) for k, number in enumerate([51, 52, 52, 52, 53])]
    path = tmp_path / "loop.pdb"
    path.write_text("".join(x[:26] + code + x[27:] for x, code in zip(lines, "  AB ", strict=True)) + "END\n")
    system, universe = md.read(path), MDAnalysis.Universe(path)
    assert system.residue_indices.tolist() == universe.atoms.resindices.tolist() == [0, 1, 2, 3, 4]
    for text in "resid 52A", "resid 51:52A", "resid 52B-53", "resid 51:53", "resnum 52", "byres index 2":
        assert system.select(text).tolist() == universe.select_atoms(text).indices.tolist(), text
    assert system.select("resid 52 and insertion B").tolist() == [3]
    assert system.select("resid 52 and insertion ''").tolist() == [1]
    with pytest.raises(ValueError, match="52 has insertions"):
        system.select("resid 50:52")


def test_residues_with_one_id_stay_apart():
    water = {"names": ["O", "H1", "H2"] * 3, "elements": list("OHH" * 3), "residue_names": "HOH"}
    for ids in np.repeat([1, 2, 1], 3), 9999:
        assert labelled(**water, residue_ids=ids).select("byres index 1").tolist() == [0, 1, 2]
    glycines = labelled(names=["N", "CA", "C", "O"] * 2, residue_names="GLY", residue_ids=1)
    assert glycines.residue_indices.tolist() == [0] * 4 + [1] * 4
    ligand = labelled(names=list("CHCH"), residue_names="UNL", residue_ids=1, box=(20, 20, 20))
    assert ligand.replicate(2, 1, 1).residue_indices.tolist() == [0] * 4 + [1] * 4
    assert labelled(residue_ids=[7, 3, 7, 3]).residue_indices.tolist() == [0, 1, 0, 1]


def test_without_residues_molecules_stand_in():
    system = md.build.water(8, periodic=False)[0].replace(residue_names=None, residue_ids=None, names=None)
    assert system.select("byres index 4").tolist() == [3, 4, 5]
    assert len(system.select("water")) == 24 and len(system.select("protein or ions")) == 0
    assert len(md.build.lattice("rock-salt", 1, constant=0.56).select("ions")) == 8
    assert len(md.build.lattice("fcc", 1, constant=0.36, elements="Cu").select("ions")) == 0


def test_a_modified_residue_is_protein_only_in_a_chain(villin):
    system = villin[0]
    renamed = system.replace(
        residue_names=["SEP" if name == "SER" else name for name in system.residue_names]
    )
    assert renamed.select("protein").tolist() == system.select("protein").tolist()
    moved = np.array(system.positions)
    moved[renamed.select("resname SEP")] += 1.0
    assert not len(renamed.replace(positions=moved).select("protein and resname SEP"))


def test_backbone_beside_a_nucleic_acid_must_say_which():
    system = labelled(names=["CA", "P", "N9"], residue_names=["GLY", "DA", "DA"], residue_ids=[1, 2, 2])
    assert system.select("protein and backbone").tolist() == [0]
    assert system.select("nucleic backbone").tolist() == [1]
    with pytest.raises(ValueError, match="protein and backbone"):
        system.select("backbone")


def test_what_a_system_does_not_keep_is_refused(villin):
    with pytest.raises(ValueError, match="lists no bonds for atom 4"):
        villin[0].replace(bonds=[(0, 1)]).select("bonded name CA")
    with pytest.raises(ValueError, match="keeps no segments"):
        villin[0].replace(chains="P").select("not segid PROA")


def test_fixed_takes_a_selection(villin):
    system = villin[0].replace(velocities=np.ones((len(villin[0]), 3)), fixed="backbone")
    assert system.fixed.tolist() == system.select("backbone").tolist()
    assert np.flatnonzero(system.velocities[:, 0] == 0).tolist() == system.fixed.tolist()
    with pytest.raises(ValueError, match=r"fixed: .* matches no atom.*Did you mean 'CA'"):
        system.replace(fixed="name ca")
