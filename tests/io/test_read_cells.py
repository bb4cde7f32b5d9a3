"""XYZ and POSCAR: units, frozen atoms, slabs and planes."""

import ase.build
import ase.io
import numpy as np
import pytest
from ase.constraints import FixAtoms
from numpy.testing import assert_allclose
from support.structure_files import noted, writer

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
write = pytest.fixture(writer, name="write")

BOHR = 0.0529177210544
POSCAR = "title\n{scale}\n2 0 0\n0 2 0\n0 0 2\n{names}1 1\n{rest}\n"


def poscar(rest="Direct\n0 0 0\n0.5 0.5 0.5", scale="2", names="Cs Cl\n"):
    return POSCAR.format(scale=scale, names=names, rest=rest)


@pytest.mark.parametrize(
    ("head", "unit"),
    [
        ("2\npositions{atomic_unit}", BOHR),
        ("2\nx_centroid{nanometer}", 1),
        ("2\npositions{angstrom} cell{atomic_unit}", 0.1),
        ("2 au\n", BOHR),
        ("2\nBohr", BOHR),
        ("2\nwater, coordinates in Bohr", BOHR),
        ("2\ngeometry (a.u.)", BOHR),
        ('2\nunits="bohr"', BOHR),
        ("2\nunits: nm", 1),
        ("2\nE = -76.4 a.u., gradient 1e-5 Eh/bohr, 2 Bohr magnetons", 0.1),
        ("2\nAu", 0.1),
        ("2\nstructure Au", 0.1),
        ("2\nenergy units: a.u.", 0.1),
        ("2\na 5 nm particle", 0.1),
    ],
)
def test_the_unit_of_length(write, head, unit):
    assert md.read(write("a.xyz", f"{head}\nAr 0 0 0\nAr 7 0 0\n")).positions[1, 0] == pytest.approx(7 * unit)


def test_a_unit_in_doubt_is_refused(write):
    path = write("a.xyz", "1\nconverted from bohr\nAr 7 0 0\n")
    with pytest.raises(ValueError, match="units='angstrom', 'bohr'"):
        md.read(path)
    assert md.read(path, units="bohr").positions[0, 0] == pytest.approx(7 * BOHR)


def test_cells_in_other_notations(write):
    text = "1\n# CELL(abcABC): 20 20 40 90 90 90 positions{angstrom} cell{atomic_unit}\nAr 0 0 0\n"
    assert_allclose(md.read(write("a.xyz", text)).box, np.diag([20, 20, 40]) * BOHR)
    for count, names in (1, ("VEC1", "VEC2", "VEC3")), (4, ("Tv",) * 3):
        text = f"{count}\n\nAr 0 0 0\n" + "{} 5 0 0\n{} 0 6 0\n{} 0 0 7\n".format(*names)
        system = md.read(write("a.xyz", text))
        assert len(system) == 1
        assert_allclose(system.box, np.diag([0.5, 0.6, 0.7]))


@pytest.mark.parametrize("text", ["Done.\n", ">\n", "\n12 cycles converged\n", "\n1 2 1.0 3 1.0\n2\n3\n"])
def test_text_around_frames(write, text):
    frame = "2\n\nC 0 0 0\nO 0 0 1.1\n"
    assert noted(write("a.xyz", frame + text))[0].elements == ("C", "O")
    with pytest.warns(UserWarning, match="other text"):
        assert [len(x) for x in md.read_frames(write("a.xyz", frame + "Next:\n" + frame))] == [2, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n\nC 0 0 0\nO 0 0 1\n", "correct the count"),
        ("1\n\nC 0 0 0\n1\n", "cut short"),
        ("2\n\n1 6 0.0 0.0 0.0\n2 8 0.0 0.0 1.1\n", "remove other columns"),
        ("1\nProperties=species:S:1:pos:R:3:move_mask:L:3\nC 0 0 0 T T F\n", "some axes only"),
    ],
)
def test_xyz_that_is_refused(write, text, cause):
    with pytest.raises(ValueError, match=cause):
        md.read(write("a.xyz", text))


@pytest.mark.parametrize(
    ("column", "frozen", "free"),
    [
        ("move_mask:L:3", "F F F", "T T T"),
        ("fixed:I:1", "1", "0"),
        ("selective_dynamics:L:1", "False", "True"),
    ],
)
def test_frozen_atoms(write, column, frozen, free):
    text = f"2\nProperties=species:S:1:pos:R:3:{column}\nCu 0 0 0 {free}\nCu 3 0 0 {frozen}\n"
    assert md.read(write("a.xyz", text)).fixed.tolist() == [1]


@pytest.mark.parametrize("vacuum", [None, 1.0, 40.0])
@pytest.mark.parametrize("route", ["file", "atoms"])
def test_no_cutoff_reaches_across_the_faces_of_a_slab(tmp_path, route, vacuum):
    slab = ase.build.fcc111("Cu", (2, 2, 20), vacuum=vacuum)
    slab.info.clear()
    slab.set_constraint(FixAtoms([0, 1]))
    ase.io.write(tmp_path / "a.xyz", slab)
    with pytest.warns(UserWarning, match="vacuum"):
        system = md.read(tmp_path / "a.xyz") if route == "file" else md.from_ase(slab)
    assert_allclose(system.positions, slab.positions / 10, atol=1e-8)
    assert_allclose(system.box[:2], slab.cell[:2] / 10)
    assert system.box[2, 2] - np.ptp(system.positions[:, 2]) > system.box[2, 2] / 2 + 1
    assert system.fixed.tolist() == [0, 1]


def test_a_wire_and_a_flat_sheet_have_three_dimensions():
    for atoms in ase.build.nanotube(4, 0), ase.build.graphene():
        with pytest.warns(UserWarning, match="vacuum"):
            system = md.from_ase(atoms)
        assert system.dimensions == 3 and np.linalg.det(system.box) > 0
        assert (np.linalg.norm(system.box, axis=1)[~atoms.pbc] >= 3).all()


@pytest.mark.parametrize("box", [[[3, 0], [1, 4]], None], ids=["periodic", "open"])
def test_a_plane_comes_back_as_a_plane(tmp_path, box):
    system = md.System([[0, 0], [1, 0], [0, 1]], box, dimensions=2, velocities=[[1, 2]] * 3)
    sim = md.Simulation(system, (), md.VelocityVerlet(0.01), "cpu")
    with sim.record(tmp_path / "run.xyz", every=5):
        sim.run(10)
    ase.io.write(tmp_path / "ase.xyz", md.to_ase(sim))
    for back in (
        noted(tmp_path / "run.xyz", -1)[0],
        md.read(tmp_path / "ase.xyz"),
        md.from_ase(md.to_ase(sim)),
    ):
        assert back.dimensions == 2
        assert_allclose(back.positions, sim.positions, atol=1e-6)
        assert back.box is None if box is None else np.allclose(back.box, system.box)


def test_a_recording_that_does_not_state_its_dimensions(write):
    comment = 'Lattice="30 0 0 0 40 0 0 0 10" Properties=species:S:1:pos:R:3 pbc="T T F" step=0 time=0.0'
    assert md.read(write("a.xyz", f"1\n{comment}\nAr 1.000000 2.000000 0.000000\n")).dimensions == 2


@pytest.mark.parametrize("direct", [True, False])
def test_a_contcar_from_ase(tmp_path, direct):
    atoms = ase.build.bulk("NaCl", "rocksalt", a=5.64).repeat(2)
    atoms.set_constraint(FixAtoms([0, 5]))
    atoms.set_velocities(np.random.default_rng(0).normal(size=(16, 3)) * 0.01)
    ase.io.write(tmp_path / "CONTCAR", atoms, direct=direct)
    system, expected = md.read(tmp_path / "CONTCAR"), md.from_ase(atoms)
    assert system.elements == expected.elements and system.fixed.tolist() == [0, 5]
    for name in "positions", "box", "velocities":
        assert_allclose(getattr(system, name), getattr(expected, name), atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        poscar(scale="-64"),
        poscar(scale="2 2 2"),
        poscar("Cartesian\n0 0 0\n1 1 1"),
        poscar("\n0 0 0 Cs\n0.5 0.5 0.5 Cl"),
        poscar(names="Cs_sv/1a2b3c Cl ! from POTCAR\n"),
        poscar(names="").replace("title", "CsCl"),
        poscar().replace("title", "7"),
        poscar().replace("title", ""),
    ],
)
def test_spellings_of_a_poscar(write, text):
    system, _ = noted(write("POSCAR", text))
    assert system.elements == ("Cs", "Cl")
    assert_allclose([system.box.diagonal() / 2, system.positions[1]], [[0.2] * 3] * 2)


def test_flags_and_velocities_of_a_poscar(write):
    rest = "selective\ndirect\n0 0 0 f f f\n.5 .5 .5 .TRUE. T T\n\n0 0 0\n0.01 0 0"
    system = md.read(write("POSCAR", poscar(rest)))
    assert system.fixed.tolist() == [0] and system.velocities[1, 0] == pytest.approx(1)
    assert noted(write("POSCAR", poscar(names="")))[0].elements == ("type 1", "type 2")
    for flawed, cause in (
        (rest.replace("f f f", "f f t"), "F F F or T T T"),
        (rest.replace("\n\n", "\n"), "more"),
    ):
        with pytest.raises(ValueError, match=cause):
            md.read(write("POSCAR", poscar(flawed)))
