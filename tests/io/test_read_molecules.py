"""Molecules: their bonds, names and residues, and sites that are no atoms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rdkit import Chem
from rdkit.Chem import AllChem
from support.structure_files import noted, record, writer

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
write = pytest.fixture(writer, name="write")

CARBONS = "".join(record(k, " C", "LIG", element="C") for k in range(1, 8))


def mol2(atoms, bonds="", rest=""):
    counts = f"{len(atoms.splitlines())} {len(bonds.splitlines())}"
    return f"@<TRIPOS>MOLECULE\n42\n{counts}\n@<TRIPOS>ATOM\n{atoms}\n@<TRIPOS>BOND\n{bonds}\n{rest}"


@pytest.mark.parametrize("symbol", ["EP", "", "D"])
def test_drude_particles_are_no_deuterium(write, symbol):
    atoms = record(1, " CA", "GLY", element="C") + record(2, "DCA", "GLY", element=symbol, at=(1.1, 2, 3))
    atoms += record(3, " DA2", "GLY", element=symbol.replace("EP", "D"), at=(1, 3.1, 3))
    assert noted(write("a.pdb", atoms + "END\n"))[0].elements == ("C", "X", "D")


@pytest.mark.parametrize(
    ("labels", "spacing", "elements"),
    [
        ("Wat OW Oxygen carbon", 3, "O O O C"),
        ("BEAD TAIL HEAD Vac", 3, "BEAD TAIL HEAD Vac"),
        ("C CA CD", 1.5, "C C C"),
        ("C CA CD", 2.5, "C Ca Cd"),
        ("O HO", 0.96, "O H"),
        ("1 2", 1, "type_1 type_2"),
    ],
)
def test_labels(write, labels, spacing, elements):
    rows = [f"{label} {k * spacing} 0 0\n" for k, label in enumerate(labels.split())]
    system, _ = noted(write("a.xyz", f"{len(rows)}\n\n{''.join(rows)}"))
    assert system.elements == tuple(x.replace("_", " ") for x in elements.split())


def test_calcium_beside_carbon_and_beads_of_a_lipid(write):
    for residue, names, elements in ("CAL", "CA C", "Ca C"), ("DPPC", "NC3 GL1 C1A", "NC3 GL1 C1A"):
        rows = [
            f"    1{residue:5s}{x:>5s}    1{0.32 * k:8.3f}   0.000   0.000\n"
            for k, x in enumerate(names.split())
        ]
        system, _ = noted(write("a.gro", f"\n{len(rows)}\n{''.join(rows)}2 2 2\n"))
        assert system.elements == tuple(elements.split())


def test_gro_keeps_every_decimal_and_a_box_that_fills_its_columns(write):
    text = "\n1\n    1AR      AR    1 -12.345678  12.345678   1.500000\n1000.000001000.000001000.00000\n"
    system = md.read(write("a.gro", text))
    assert system.positions.tolist() == [[-12.345678, 12.345678, 1.5]] and system.box[1, 1] == 1000


def test_a_real_element_gets_no_epsilon_of_argon(write):
    system = md.read(write("a.xyz", "3\n\nNe 0 0 0\nCu 4 0 0\nAr 8 0 0\n"))
    assert_allclose(system.epsilon, [0.296, 0, 0.996], atol=1e-3)


@pytest.mark.parametrize("end", ["TER\nENDMDL\n", "TER\n"])
def test_the_first_model_of_an_entry(write, end):
    assert len(noted(write("a.pdb", f"HEADER\nREVDAT\nMODEL 1\n{CARBONS}{end}"))[0]) == 7


@pytest.mark.parametrize(
    ("links", "bonds"),
    [
        ("CONECT    1    2                   6    7", [[0, 1]]),  # then hydrogen bonds
        ("CONECT    3    1    2    4    5    7", [[0, 2], [1, 2], [2, 3], [2, 4]]),
        ("CONECT 1 2 3", [[0, 1], [0, 2]]),
        ("CONECT    1    2    0    0    0", [[0, 1]]),
        ("CONECT    1    2".ljust(72) + "1ABC   5", [[0, 1]]),
    ],
)
def test_conect(write, links, bonds):
    assert md.read(write("a.pdb", f"{CARBONS}{links}\nEND\n")).bonds.tolist() == bonds


def test_each_molecule_of_a_file_has_its_own_bonds(write):
    other = CARBONS.replace("LIG", "UNL")
    text = f"{CARBONS}CONECT    1    2\nEND\n{CARBONS}CONECT    3    4\nEND\n{other}END\n"
    assert [x.bonds.tolist() for x in md.read_frames(write("a.pdb", text))] == [[[0, 1]], [[2, 3]], []]


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [True, False])
def test_conect_past_five_digits(write, wrapped):
    atom = record(1, " C", "LIG", element="C")
    serials = range(1, 100_011)
    rows = (
        f"ATOM {k % 100_000 if wrapped else k:6d}{atom[11:30]}{k % 5000 * 0.5:8.3f}{atom[38:]}"
        for k in serials
    )
    links = "CONECT99999100000\nCONECT100004100002100003100005100006\nCONECT2000020001\n"
    system = md.read(write("a.pdb", "".join(rows).replace("2499.500", "  -0.500") + links + "END\n"))
    expected = [
        [20000, 20001],
        [99999, 100000],
        [100002, 100004],
        [100003, 100004],
        [100004, 100005],
        [100004, 100006],
    ]
    assert (system.bonds + 1).tolist() == expected


def test_names_and_residues(write):
    tags = "label_atom_id label_comp_id auth_asym_id auth_seq_id Cartn_x Cartn_y Cartn_z"
    files = {
        "a.pdb": record(1, " CA", "ALA", 12) + record(5, " OW", "SOL", 13) + "END\n",
        "a.gro": "\n2\n   12ALA     CA    1   0.100   0.200   0.300\n"
        "   13SOL     OW    2   0.500   0.200   0.300\n1 1 1\n",
        "a.cif": "data_a\nloop_\n"
        + "".join(f"_atom_site.{tag}\n" for tag in tags.split())
        + "CA ALA A 12 1 2 3\nOW SOL A 13 5 2 3\n",
        "a.mol2": mol2(
            "1 CA 1 2 3 C.3 1 ALA12\n2 OW 5 2 3 O.3 2 SOL13",
            rest="@<TRIPOS>SUBSTRUCTURE\n1 ALA12 1 RESIDUE 1 A\n2 SOL13 2 RESIDUE 1 A\n",
        ),
    }
    for name, text in files.items():
        system = md.read(write(name, text))
        assert system.chains == (("", "") if name == "a.gro" else ("A", "A"))
        for kept in system, md.from_ase(md.to_ase(system)):
            assert (kept.names, kept.residue_names) == (("CA", "OW"), ("ALA", "SOL"))
            assert kept.residue_ids.tolist() == [12, 13]


def test_residues_past_9999(write):
    atoms = record(1, " O", number=9999) + record(2, " O", number=7777).replace("7777", "A000")
    assert md.read(write("a.pdb", atoms + "END\n")).residue_ids.tolist() == [9999, 10000]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("v3000", [False, True])
def test_sdf(write, v3000, case):
    molecule = Chem.AddHs(Chem.MolFromSmiles("[2H][13C](Cl)C(=O)[O-]".replace("[13C]", "[13CH]")))
    AllChem.EmbedMolecule(molecule, randomSeed=1)
    text = Chem.MolToMolBlock(molecule, forceV3000=v3000) + "> <count>\n  3  2\n\n$$$$\n"
    frames = md.read_frames(write("a.sdf", case(text * 2)))
    system = frames[1]
    assert len(frames) == 2 and len(system.bonds) == 6
    assert system.elements == ("D", "C", "Cl", "C", "O", "O", "H")
    assert_allclose(system.mass[:2], [2.014, 13.003], atol=1e-3)
    assert_allclose(system.positions, molecule.GetConformer().GetPositions() / 10, atol=1e-5)


def test_a_drawing_is_refused_and_absent_hydrogens_are_said(write):
    molecule = Chem.MolFromSmiles("CCO")
    with pytest.raises(ValueError, match="flat drawing"):
        md.read(write("a.mol", Chem.MolToMolBlock(molecule)))
    AllChem.EmbedMolecule(molecule := Chem.AddHs(molecule), randomSeed=1)
    assert "6 hydrogens" in noted(write("a.mol", Chem.MolToMolBlock(Chem.RemoveHs(molecule))))[1]


@pytest.mark.parametrize(
    ("names", "types", "elements"),
    [
        ("CA CL1 N1 LP1 CA", "C.3 Cl N.ar LP Ca", "C Cl N X Ca"),
        ("C1 O1 H1 N1 Cl1", "ca os ho na cl", "C O H N Cl"),
        ("CA OS HO NA BR", "CT OS HO NA Br", "C O H N Br"),
        ("A1 A2 A3", "c3 oh cl", "C O Cl"),
    ],
)
def test_types_of_mol2(write, names, types, elements):
    pairs = enumerate(zip(names.split(), types.split(), strict=True), 1)
    atoms = "\n".join(f"{k} {name} {1.2 * k} 0 0 {kind} 1 LIG 0" for k, (name, kind) in pairs)
    assert noted(write("a.mol2", mol2(atoms)))[0].elements == tuple(elements.split())


def test_bonds_charges_and_cell_of_mol2(write):
    atoms = "1 C1 0 0 0 C.1 1 LIG 0.1\n3 O1 1.1 0 0 O.2 1 LIG -0.1\n4 Ar 5 0 0 Ar"
    system = md.read(
        write("a.mol2", mol2(atoms, "1 1 3 2\n2 3 4 nc", "@<TRIPOS>CRYSIN\n9 9 9 90 90 90 1 1\n"))
    )
    assert system.bonds.tolist() == [[0, 1]] and system.charge.tolist() == [0.1, -0.1, 0]
    assert_allclose(system.box, 0.9 * np.eye(3))
