"""md.read, on small files written here and on the reference structures."""

import bz2
import gzip
import json
import lzma
import re
import warnings
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.ensembles import FOLDER
from support.structure_files import crystal, lammps, noted, record, writer

import mdwidget as md
from mdwidget.ui.panels import upload

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
write = pytest.fixture(writer, name="write")


FULL = "\n\n30 1 2 0.4 3.0 2.0 3.0\n10 1 1 -0.8 1.0 2.0 3.0\n20 1 2 0.4 2.0 2.0 3.0"
BOX = [[1, 0, 0], [0.1, 2, 0], [0.2, 0.3, 3]]
MMCIF_TAGS = "type_symbol label_atom_id label_alt_id label_comp_id Cartn_x Cartn_y Cartn_z pdbx_PDB_model_num"
MMCIF = "data_w\n#\nloop_\n" + "".join(f"_atom_site.{tag}\n" for tag in f"group_PDB {MMCIF_TAGS}".split())
WATER = {
    "w.xyz": '3\nTITLE Lattice="10 0 0 1 20 0 2 3 30"\nO 1.000 2.000 3.000\nH 2.000 2.000 3.000\n'
    "H 3.000 2.000 3.000\n",
    "w.pdb": "REMARK TITLE\n"
    + "".join(record(k + 1, name) for k, name in enumerate((" OW", "1HW", "2HW")))
    + "CONECT    1    2    3\nEND\n",
    "w.gro": "TITLE\n3\n"
    + "".join(
        f"    1SOL  {n:>5s}    1   0.{k + 1}00   0.200   0.300\n" for k, n in enumerate(("OW", "HW1", "HW2"))
    )
    + "1.000 2.000 3.000 0.000 0.000 0.100 0.000 0.200 0.300\n",
    "w.data": lammps(FULL, header="2 bonds\n", rest="\nBonds\n\n1 1 10 20\n2 1 30 10\n"),
    "w.cif": "# TITLE\n"
    + crystal(
        "O1 0.200 0.400 0.600\nH1 0.400 0.400 0.600\nH2 0.600 0.400 0.600", "_chemical_formula_sum 'H2 O'"
    ),
    "w.mmcif": f"# TITLE\n{MMCIF}ATOM O O . HOH 1 2 3 1\nATOM H H1 . HOH 2 2 3 1\n"
    "ATOM H H2 . HOH 3 2 3 1\n#\n",
    "w.vasp": "TITLE\n1.0\n10 0 0\n1 20 0\n2 3 30\nO H\n1 2\nSelective dynamics\nCartesian\n"
    + "".join(f"{k}.000 2.000 3.000 T T T\n" for k in (1, 2, 3)),
    "w.dump": "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n3\nITEM: BOX BOUNDS xy xz yz pp pp pp\n"
    "0 13 1\n0 23 2\n0 30 3\nITEM: ATOMS id type element x y z\n"
    "3 2 H 3.000 2.000 3.000\n1 1 O 1.000 2.000 3.000\n2 2 H 2.000 2.000 3.000\n",
    "w.sdf": "TITLE\n\n\n  3  2  0  0  0  0  0  0  0  0999 V2000\n"
    + "".join(f"{k + 1:10.4f}{2:10.4f}{3:10.4f} {x:3s} 0  0  0  0\n" for k, x in enumerate("OHH"))
    + "  1  2  1  0\n  1  3  1  0\nM  END\n$$$$\n",
    "w.mol2": "@<TRIPOS>MOLECULE\nTITLE\n3 2\nSMALL\nNO_CHARGES\n@<TRIPOS>ATOM\n"
    "1 OW 1.000 2.000 3.000 O.3\n2 HW1 2.000 2.000 3.000 H\n3 HW2 3.000 2.000 3.000 H\n"
    "@<TRIPOS>BOND\n1 1 2 1\n2 1 3 1\n",
}
VARIANTS = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: data + b"\n\n  \n",
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "cr cr lf": lambda data: data.replace(b"\n", b"\r\r\n"),
    "blank lines first": lambda data: b"\n\n" + data,
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "no-break spaces": lambda data: data.replace(b" ", "\xa0".encode()),
    "lower case": bytes.lower,
    "upper case": bytes.upper,
    "latin-1": lambda data: data.replace(b"TITLE", b"\xc5ngstr\xf6m \x85"),
}


def assert_water(system):
    assert system.elements == ("O", "H", "H")
    assert_allclose(system.positions, [[0.1, 0.2, 0.3], [0.2, 0.2, 0.3], [0.3, 0.2, 0.3]], atol=1e-12)
    assert_allclose(system.mass, [15.999, 1.008, 1.008], atol=1e-3)
    assert 0.34 > system.sigma[0] > system.sigma[1] > 0.2


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", WATER)
def test_water(write, name, variant):
    system = md.read(write(name.upper(), VARIANTS[variant](WATER[name].encode())))
    assert_water(system)
    assert system.bonds.tolist() == (
        [[0, 1], [0, 2]] if name in ("w.pdb", "w.data", "w.sdf", "w.mol2") else []
    )
    if name in ("w.xyz", "w.gro", "w.data", "w.vasp", "w.dump"):
        assert_allclose(system.box, BOX)


@pytest.mark.parametrize("name", sorted(WATER.keys() - {"w.xyz", "w.gro"}))  # those two count their lines
def test_a_blank_line_anywhere(write, name):
    lines = WATER[name].splitlines(keepends=True)
    for at in range(len(lines)):
        assert_water(md.read(write(name, "".join([*lines[:at], "\n", *lines[at:]]))))


@pytest.mark.parametrize(("ending", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(write, ending, module):
    for name, text in WATER.items():
        assert_water(md.read(write(name + ending, module.compress(text.encode()))))
    for broken in module.compress(WATER["w.xyz"].encode())[:-9], b"1\n\nH 0 0 0\n":
        with pytest.raises(ValueError, match=f"cut short, or no {ending} file"):
            md.read(write("a.xyz" + ending, broken))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("POSCAR", "vasp"),
        ("CONTCAR_2.old", "vasp"),
        ("dump.melt", "dump"),
        ("a.lammpstrj", "dump"),
        ("a.mol", "sdf"),
    ],
)
def test_customary_names_also_survive_an_upload(write, name, kind):
    data = WATER[f"w.{kind}"].encode()
    for own, content in (name, data), (f"{name}.bz2", bz2.compress(data)):
        assert_water(md.read(write(own, content)))
        assert_water(md.read(write(upload._stand_in(own), content)))


@pytest.mark.parametrize("name", ["w.xyz", "w.data", "w.cif", "w.mmcif", "w.vasp", "w.dump", "w.mol2"])
def test_tabs_and_lower_case(write, name):
    text = WATER[name].replace("\nO", "\no").replace("\nH", "\nh").replace("M H", "M h")
    assert_water(md.read(write(name, text.replace(" ", "\t"))))


@pytest.mark.slow
@pytest.mark.parametrize("name", WATER)
def test_no_cut_passes_in_silence(write, name):
    # The formula cannot vouch for hydrogens, which crystallographers often leave out.
    text = WATER[name].replace("\nH", "\nF").replace("H2 O", "F2 O") if name == "w.cif" else WATER[name]
    whole, refused = md.read(write(name, text)), 0
    for length in range(len(text)):
        try:
            system, notes = noted(write(name, text[:length]))
        except ValueError as error:
            assert name in str(error)
            refused += 1
            continue
        same = all(
            np.array_equal(getattr(system, x), getattr(whole, x)) for x in ("positions", "box", "bonds")
        )
        assert same or "cut" in notes, text[:length]
    assert refused > 0.8 * len(text)


@pytest.mark.parametrize("name", sorted(WATER.keys() - {"w.mmcif"}))
def test_mislabelled(write, name):
    for other in WATER.keys() - {name, "w.mmcif"}:
        with pytest.raises(ValueError, match=rf"{other} as .* pass format=") as error:
            md.read(write(other, WATER[name]))
        assert_water(md.read(write(other, WATER[name]), format=str(error.value).split("'")[-2]))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", "1000000000\n\nH 0 0 0\n", "claims 1,000,000,000 atoms"),
        ("a.gro", "\n1000000000\n", "claims 1,000,000,000 atoms"),
        ("a.data", "\n1000000000 atoms\n", "claims 1,000,000,000 atoms"),
        ("a.pdb", " \n", "empty"),
        ("a.pdb", b"\x00\x01\x02", "not plain text"),
        ("a.xyz.gz", gzip.compress(b"1\n\nH 0 0 0\n", mtime=0)[:-9], "cut short"),
        ("a.txt", "1\n\nH 0 0 0\n", "format='xyz'"),
        ("a.xyz", "1\n\nH 0 zero 0\n", "zero"),
        ("a.pdb", "MODEL 1\n" + record(1, " O"), "no ENDMDL"),
        ("a.pdb", record(1, " O") + " " + record(2, " O"), "line 2 should start with ATOM"),
        ("a.data", lammps(FULL).replace("xy xz yz", "tilt"), "no line of a header"),
        ("a.pdb", "HEADER\nREVDAT\n" + record(1, " O"), "no END"),
        ("a.cif", crystal("C 0 ? 0"), "site 1 lacks"),
        ("a.cif", crystal("C 0 0 0", "_symmetry_space_group_name_H-M 'Q 9'"), "'Q 9' is unknown"),
        ("a.data", lammps(FULL, header="1 bonds\n", rest="Bonds\n1 1 10 11\n"), "atom '11'"),
        ("a.data", lammps(FULL, title="units = si"), "'si'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals(write, name, text, cause):
    with pytest.raises(ValueError, match=rf"(?i){name}.*{cause}"):
        md.read(write(name, text))


@pytest.mark.parametrize("box", ["", "  20.0 20.0 20.0 90.0 90.0 90.0\n"], ids=["open", "periodic"])
def test_tinker_is_named_and_its_remedy_works(write, box, monkeypatch, tmp_path):
    import MDAnalysis

    atoms = "  1 O 0.0 0.0 0.0 1 2 3\n  2 H 0.96 0.0 0.0 2 1\n  3 H -0.24 0.93 0.0 2 1\n"
    path = write("water.xyz", f"  3 water\n{box}{atoms}")
    with pytest.raises(ValueError, match=r"water\.xyz.*Tinker") as error:
        md.read(path)
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore"):  # of the PDB fields that Tinker has nothing for
        exec(str(error.value).partition("as with ")[2], {"MDAnalysis": MDAnalysis, "path": str(path)})
        system = md.read("converted.pdb")
    assert system.elements == ("O", "H", "H")
    assert_allclose(system.positions[2], [-0.024, 0.093, 0], atol=1e-6)


def test_names_of_files(write, tmp_path):
    assert_water(md.read(write("data.3spce", WATER["w.data"])))
    assert_water(md.read(write("data.xyz.GZ", gzip.compress(WATER["w.xyz"].encode()))))
    with pytest.raises(FileNotFoundError, match=r"absent\.pdb"):
        md.read(tmp_path / "absent.pdb")


FRAMES = {
    "a.xyz": "1\n\nO 1 2 3\n1\n\nO 2 2 3\n",
    "a.pdb": f"MODEL 1\n{record(1, ' O')}ENDMDL\nMODEL 2\n{record(2, ' O')}ENDMDL\n",
    "a.gro": "".join(f"\n1\n    1SOL     OW    1   0.{k}00   0.200   0.300\n0 0 0\n" for k in (1, 2)),
    "a.cif": crystal("O 0.2 0 0") + crystal("O 0.4 0 0").replace("data_a", "data_b"),
    "a.mmcif": f"{MMCIF}ATOM O O . HOH 1 2 3 1\nATOM O O . HOH 2 2 3 2\n#\n",
    **{name: WATER[name] + WATER[name].replace("1.000", "2.000") for name in ("w.dump", "w.sdf", "w.mol2")},
}


@pytest.mark.parametrize("name", FRAMES)
def test_frames(write, name):
    path = write(name, FRAMES[name])
    assert_allclose([system.positions[0, 0] for system in md.read_frames(path)], [0.1, 0.2])
    assert_allclose([md.read(path, k).positions[0, 0] for k in (-1, -2, 1)], [0.2, 0.1, 0.2])
    with pytest.raises(ValueError, match="has 2 frames"):
        md.read(path, frame=2)


@pytest.mark.parametrize(
    ("residue", "names", "elements"),
    [
        ("ARG", "N CA CD NE HE HG2 1HB NH1", "N C C N H H H N"),
        ("CYS", "SG HG OG ca DG", "S H O C D"),
        ("XYZ", "N CA C CD", "N C C C"),
        ("MSE", "CA SE CE", "C Se C"),
        ("HEM", "FE NA NB ND CAD", "Fe N N N C"),
        ("ATP", "PA PB HO2'", "P P H"),
        ("LIG", "C12 SI CL1 Br2 ZN CAA Cu1", "C Si Cl Br Zn C Cu"),
        ("SOL", "OW HW1", "O H"),
        ("TIP3", "OH2 H1", "O H"),
        *[(x.upper(), x.upper(), x) for x in ("Ca", "Na", "Cl", "Hg", "Cd", "K", "Mg")],
        *[(x, x, y) for x, y in {"SOD": "Na", "CLA": "Cl", "POT": "K", "CAL": "Ca", "Na+": "Na"}.items()],
        ("ION", "NA", "Na"),
    ],
)
def test_elements_from_names(write, residue, names, elements):
    names = names.split()
    pdb = "".join(record(k, name, residue) for k, name in enumerate(names)) + "END\n"
    gro = "".join(f"    1{residue:5s}{name:>5s}    1   0.100   0.200   0.300\n" for name in names)
    for path in write("a.pdb", pdb), write("a.gro", f"\n{len(names)}\n{gro}1 1 1\n"):
        assert md.read(path).elements == tuple(elements.split())


@pytest.mark.parametrize(
    ("labels", "elements", "note"),
    [
        ("8 1 26", "O H Fe", ""),
        ("1 1", "H H", "guessed elements: 1 as H"),
        ("1 3", "H Li", "guessed elements: 1 as H, 3 as Li"),
        ("C12 O2- CA cl D", "C O Ca Cl D", ""),
        ("N CA CB C OG", "N C C C O", ""),
        ("N CA C O", "N C C O", ""),
        ("OW HW MW", "O H X", "1 virtual sites"),
        ("A Q", "A Q", "no element for A, Q"),
    ],
)
def test_elements_from_labels(write, labels, elements, note):
    atoms = [f"{label} 0 0 0\n" for label in labels.split()]
    system, notes = noted(write("a.xyz", f"{len(atoms)}\n\n{''.join(atoms)}"))
    assert system.elements == tuple(elements.split())
    assert note in notes and bool(note) == bool(notes)


def test_a_guess_is_said_and_can_be_overruled(write):
    path = write("a.pdb", record(1, "CA", "UNK") + record(2, "C1", "UNK") + "END\n")
    assert "CA as C" in noted(path)[1]
    assert md.read(path, elements={"CA": "Ca"}).mass[0] == pytest.approx(40.078)
    with pytest.raises(ValueError, match="names CX, but its atoms are C1, CA"):
        md.read(path, elements={"CX": "C"})
    assert md.read(write("b.pdb", record(1, " CA", "ALA", element="ca") + "END\n")).elements == ("Ca",)


@pytest.mark.parametrize(
    ("masses", "elements", "note"),
    [
        ("1 35.5\n2 22.99", ("Cl", "Na"), ""),
        ("1 39.948\n2 40.08", ("Ar", "Ca"), ""),
        ("1 14.027\n2 14.007", ("C", "N"), "1 as C"),
        ("1 59 # Co\n2 3.024 # HW", ("Co", "H"), "2 as H"),
        ("1 1\n2 1", ("type 1", "type 2"), "units='lj'"),
    ],
)
def test_elements_from_masses(write, masses, elements, note):
    system, notes = noted(write("a.lmp", lammps(FULL, masses)))
    assert system.elements[:2] == elements
    assert note in notes and bool(note) == bool(notes)


@pytest.mark.parametrize(
    ("style", "line", "charge"),
    [
        ("", "{i} {t} {i} 2 3", 0),
        ("", "{i} {t} {i} 2 3 0 0 0", 0),
        ("", "{i} {t} 0.5 {i} 2 3", 0.5),
        ("", "{i} 7 {t} {i} 2 3", 0),
        (" # charge", "{i} {t} 1 {i} 2 3", 1),
    ],
)
def test_atom_styles(write, style, line, charge):
    atoms = "\n".join(line.format(i=i, t=min(i, 2)) for i in (1, 2, 3))
    system = md.read(write("a.lmp", lammps(f"{style}\n\n{atoms}")))
    assert_water(system)
    assert system.charge[0] == charge


def test_velocities(write):
    rest = "\nVelocities\n\n20 0 0 0\n10 1 0 0\n30 0 0 0\n"
    path = write("a.lmp", lammps(FULL, rest=rest))
    system, notes = noted(path)
    assert system.velocities[0, 0] == 0.1 and "as Å/ps" in notes  # 1 Å/fs would be six million kelvin
    assert md.read(path, units="real").velocities[0, 0] == 100
    system, notes = noted(write("c.lmp", lammps(FULL, rest=rest.replace("10 1", "10 0.01"))))
    assert system.velocities[0, 0] == 1 and "as Å/fs" in notes
    assert md.read(path, units="lj").positions[0, 0] == 1
    assert md.read(write("b.lmp", lammps(FULL, title="units = metal", rest=rest))).velocities[0, 0] == 0.1
    path = write("a.xyz", "1\nProperties=id:I:1:vel:R:3:species:S:1:pos:R:3\n7 1 0 0 O 1D0 2 3\n")
    system = md.read(path, units="real")
    assert_allclose([system.velocities[0], system.positions[0]], [[100, 0, 0], [0.1, 0.2, 0.3]])
    for width, decimals in (8, 3), (10, 5):
        values = f"{1.25:{width}.{decimals}f}" * 3 + f"{-0.5:{width}.{decimals + 1}f}" * 3
        system = md.read(write("a.gro", f"\n1\n    1SOL     OW    1{values}\n1 1 1\n"))
        assert_allclose([system.positions[0], system.velocities[0]], [[1.25] * 3, [-0.5] * 3])


@pytest.mark.parametrize("side", [0, 1, 20])
def test_placeholder_boxes(write, side):
    pdb = f"CRYST1{f'{side:9.3f}' * 3}  90.00  90.00  90.00 P 1           1\n{record(1, ' O')}END\n"
    xyz = f'1\nLattice="{side} 0 0 0 {side} 0 0 0 {side}"\nO 0 0 0\n'
    for path in write("a.pdb", pdb), write("a.xyz", xyz):
        box = md.read(path).box
        assert np.array_equal(box, 2 * np.eye(3)) if side == 20 else box is None


def test_alternate_locations(write):
    atoms = record(1, " N", "SER", occupancy=0.5)
    atoms += record(2, " OG", "SER", location="A") + record(3, " OG", "SER", location="B")
    atoms += record(4, " O", number=2, location="B")
    system, notes = noted(write("a.pdb", f"{atoms}CONECT    4    2    3\nEND\n"))
    assert_allclose(system.positions[:, 0], [0.1, 0.2, 0.4])
    assert system.bonds.tolist() == [[1, 2]]
    assert "left out 1 of 4" in notes and "1 sites are only partly" in notes and "CONECT" not in notes
    bonds = "loop_\n" + "".join(f"_chem_comp_bond.{x}\n" for x in ("comp_id", "atom_id_1", "atom_id_2"))
    atoms = "ATOM O O A HOH 1 2 3 1\nATOM O O B HOH 2 2 3 1\nATOM H H1 . HOH 3 2 3 1\n"
    system, notes = noted(write("a.cif", f"{MMCIF}{atoms}{bonds}HOH O H1\n#\n"))
    assert system.elements == ("O", "H") and system.bonds.tolist() == [[0, 1]] and "alternate" in notes


@pytest.mark.parametrize(
    ("symmetry", "count"),
    [
        ("_symmetry_space_group_name_H-M 'F m -3 m'", 4),
        ("_space_group_IT_number 225", 4),
        ("loop_\n_symmetry_equiv_pos_as_xyz\nx,y,z\n'1/2+X, 1/2+Y, Z'", 2),
        ("", 1),
    ],
)
def test_symmetry(write, symmetry, count):
    system = md.read(write("a.cif", crystal("Na1 0 0 0\nCl1 0.5 0.5 -0.5", symmetry)))
    assert Counter(system.elements) == {"Na": count, "Cl": count}
    assert len(np.unique(system.positions.round(6), axis=0)) == 2 * count
    assert set(system.positions.round(6).ravel()) == {0, 0.25}


def test_an_accent_in_an_unquoted_cif_value(write):
    assert md.read(write("a.cif", crystal("Na 0 0 0", "_publ_author_name Müller"))).elements == ("Na",)


def test_shared_sites_and_disorder(write):
    sites = "Fe 0 0 0 0.3 .\nMg 0.999 0 0 0.7 .\nO1 0.5 0 0 0.6 1\nO2 0.5 0.5 0 0.4 2"
    system, notes = noted(write("a.cif", crystal(sites, extra="occupancy disorder_group")))
    assert system.elements == ("Mg", "O")
    assert "left out Fe" in notes and "alternate" in notes and "partly occupied" in notes


@pytest.mark.parametrize("variant", list(VARIANTS)[:4])
def test_reference_structures(write, variant):
    folder = FOLDER / "structures"
    if not folder.is_dir():
        pytest.skip("no reference structures: set MDWIDGET_REFERENCE")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        path = write(name.upper(), VARIANTS[variant]((folder / name).read_bytes().replace(b"\r", b"")))
        system, notes = noted(path)
        assert bool(notes) == ("one_altloc" in expected or name == "data.5spce"), name  # it states no units
        assert Counter(system.elements) == expected.get("one_altloc", expected)["elements"], name
        assert len(md.read_frames(path)) == expected["n_frames"]
        for index, key in (0, "first_position"), (-1, "last_position"):
            if expected[key]:
                assert_allclose(system.positions[index], expected[key], atol=1e-6, err_msg=name)
        assert (system.box is None) == (expected["box_lengths"] is None)
        if system.box is not None:
            lengths = np.linalg.norm(system.box, axis=1)
            cosines = (system.box @ system.box.T / np.outer(lengths, lengths))[[1, 0, 0], [2, 2, 1]]
            assert_allclose(lengths, expected["box_lengths"], atol=1e-6)
            assert_allclose(np.degrees(np.arccos(cosines)), expected["box_angles"], atol=1e-3)


@pytest.mark.parametrize("symmetry", ["_space_group_IT_number 167", "_space_group_name_H-M_alt 'R -3 c'"])
def test_corundum_on_rhombohedral_axes(write, symmetry):
    angles = "".join(f"_cell_angle_{x} 55.3\n" for x in ("alpha", "beta", "gamma"))
    text = crystal("Al1 0.352 0.352 0.352\nO1 0.556 0.944 0.250", angles + symmetry)
    assert Counter(md.read(write("a.cif", text)).elements) == {"Al": 4, "O": 6}


def test_a_label_that_may_be_a_name_is_said(write):
    system, notes = noted(write("a.cif", crystal("C1 0.1 0.1 0.1\nCA 0.6 0.1 0.1\nCL1 0.6 0.6 0.1")))
    assert system.elements == ("C", "Ca", "Cl")
    assert "guessed elements: CA as Ca." in notes


def test_data_from_ase_is_in_metal_units(write):
    rest = "\nVelocities\n\n20 0 0 0\n10 1 0 0\n30 0 0 0\n"
    path = write("a.data", lammps(FULL, title="(written by ASE)", rest=rest))
    system, notes = noted(path)
    assert system.velocities[0, 0] == 0.1 and "units='real'" in notes
    assert md.read(path, units="real").velocities[0, 0] == 100


def test_gro_with_a_blank_line_for_its_box(write):
    system, notes = noted(write("a.gro", "".join(WATER["w.gro"].splitlines(keepends=True)[:-1]) + "\n"))
    assert_water(system)
    assert system.box is None and "no box" in notes


def test_bonds_between_residues_of_mmcif(write):
    tags = "type_symbol label_atom_id label_comp_id label_asym_id label_seq_id auth_seq_id"
    ends = ["label_asym_id", "label_seq_id", "auth_seq_id", "label_atom_id", "symmetry"]
    text = (
        "data_a\nloop_\n_struct_conn.conn_type_id\n"
        + "".join(f"_struct_conn.ptnr{k}_{tag}\n" for k in (1, 2) for tag in ends)
        + "disulf A 1 11 SG 1_555 A 2 12 SG 1_555\n"
        "covale A 2 12 SG 1_555 B . 302 C1 1_555\n"  # a ligand has only its author's number
        "disulf A 1 11 SG 1_555 B . 301 C1 2_655\n"  # to a copy that is not read
        "metalc A 1 11 SG 1_555 C . 401 ZN 1_555\n"
        "covale A 1 11 SG 1_555 A 9 19 SG 1_555\n"  # to an atom that is not listed
        "loop_\n"
        + "".join(f"_atom_site.{tag}\n" for tag in f"{tags} Cartn_x Cartn_y Cartn_z".split())
        + "S SG CYS A 1 11 0 0 0\nS SG CYS A 2 12 2 0 0\nC C1 NAG B . 301 4 0 0\n"
        "C C1 NAG B . 302 6 0 0\nZN ZN ZN C . 401 8 0 0\n#\n"
    )
    assert md.read(write("a.cif", text)).bonds.tolist() == [[0, 1], [1, 3]]


@pytest.mark.parametrize("dotted", ["_space_group_symop", "_(space_group_symop|cell|atom_site)"])
def test_dotted_tags_of_a_crystal_mean_the_same(write, dotted):
    text = crystal("Na 0.1 0.2 0.3", "loop_\n_space_group_symop_operation_xyz\nx,y,z\n-x,-y,-z")
    plain, other = (md.read(write("a.cif", t)) for t in (text, re.sub(f"({dotted})_", r"\1.", text)))
    assert plain.n_atoms == 2
    np.testing.assert_array_equal(other.positions, plain.positions)


def test_an_mmcif_from_openmm_is_not_taken_for_a_cut_one(tmp_path):
    app = pytest.importorskip("openmm.app")
    topology = app.Topology()
    topology.addAtom("O", app.element.oxygen, topology.addResidue("HOH", topology.addChain()))
    app.PDBxFile.writeFile(topology, [[1.0, 2.0, 3.0]], str(tmp_path / "a.cif"))
    assert noted(tmp_path / "a.cif")[1] == ""
