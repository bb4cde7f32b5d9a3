"""LAMMPS data and dumps."""

import ase.io
import pytest
from numpy.testing import assert_allclose
from support.structure_files import lammps, noted, writer

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
write = pytest.fixture(writer, name="write")

ATOMS = " # atomic\n\n1 1 1 1 1\n2 1 4.2 1 1\n3 2 1 6 1"
NEON = "1 20.18\n2 20.18"


def with_pairs(write, rows, title="units = real", masses=NEON, heading="Pair Coeffs # lj/cut"):
    return write("a.data", lammps(ATOMS, masses, title, rest=f"\n{heading}\n\n{rows}\n"))


def dump(columns, rows, bounds="pp pp pp\n0 10\n0 10\n0 10", first=""):
    count = len(rows.splitlines())
    return (
        f"{first}ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS {bounds}\n"
        f"ITEM: ATOMS {columns}\n{rows}\n"
    )


def test_image_flags(write):
    path = write("a.data", lammps(" # atomic\n\n1 1 1 2 3 0 0 0\n2 2 1 2 3 -1 0 0\n3 2 1 2 3 0 1 2"))
    positions = md.read(path).positions
    assert_allclose(positions, [[0.1, 0.2, 0.3], [-0.9, 0.2, 0.3], [0.6, 2.8, 6.3]])
    assert_allclose(positions, ase.io.read(path, format="lammps-data", atom_style="atomic").positions / 10)


@pytest.mark.parametrize(
    ("title", "depth"),
    [("units = real", 0.07), ("units = metal", 0.003035487), ("", 0.07), ("", 0.003035487)],
)
def test_neon_has_the_energy_of_its_pair_coeffs(write, title, depth):
    system, notes = noted(with_pairs(write, f"1 {depth} 2.8\n2 {depth} 2.8", title))
    assert bool(notes) == (not title)
    assert_allclose([system.sigma, system.epsilon], [[0.28] * 3, [0.07 * 4.184] * 3], rtol=1e-6)
    term = md.LennardJones(cutoff=0.45, truncation="plain")
    energy = md.Simulation(system, (term,), md.VelocityVerlet(0.001), "cpu").energies()[term.name]
    assert energy == pytest.approx(4 * 0.07 * 4.184 * ((2.8 / 3.2) ** 12 - (2.8 / 3.2) ** 6), rel=1e-4)


@pytest.mark.parametrize(
    ("heading", "row", "title", "cause"),
    [
        ("Pair Coeffs # morse", "0.34 1.36 2.87", "units = metal", "style morse"),
        ("Pair Coeffs # lj/class2", "0.1 3", "units = real", "style lj/class2"),
        ("Pair Coeffs # lj/cut/soft", "0.1 3 0.5", "units = real", "style lj/cut/soft"),
        ("Pair Coeffs", "1000 0.3 30", "units = real", "no stated style"),
        ("Pair Coeffs # lj/cut", "0.4 2.3", "", "units='metal' for eV"),
    ],
)
def test_coefficients_that_cannot_be_known_give_no_epsilon(write, heading, row, title, cause):
    system, notes = noted(with_pairs(write, f"1 {row}\n2 {row}", title, "1 63.546\n2 63.546", heading))
    assert cause in notes
    with pytest.raises(ValueError, match="needs an epsilon for Cu"):
        md.Simulation(system, (md.LennardJones(cutoff=0.4),), md.VelocityVerlet(0.001), "cpu")


@pytest.mark.parametrize(
    ("heading", "rows", "note"),
    [
        ("Pair Coeffs # lj/charmm/coul/long", "1 0.1 3 0.1 3\n2 0.4 4 0.4 4", ""),
        ("Pair Coeffs", "1 0.1 3 0.1 3\n2 0.4 4 0.4 4", ""),
        ("Pair Coeffs # hybrid", "1 lj/cut 0.1 3\n2 lj/cut 0.4 4", "1.04% above"),
        ("PairIJ Coeffs # lj/cut", "1 1 0.1 3 9\n1 2 0.2 3.5 9\n2 2 0.4 4 9", ""),
    ],
)
def test_mixing(write, heading, rows, note):
    system, notes = noted(with_pairs(write, rows, masses="1 12.011\n2 32.06", heading=heading))
    assert_allclose([system.sigma, system.epsilon / 4.184], [[0.3, 0.3, 0.4], [0.1, 0.1, 0.4]])
    assert note in notes and bool(note) == bool(notes)


def test_unlike_pairs_that_follow_no_rule_come_as_a_term(write):
    rows = "1 1 0.1 3\n1 2 0.5 3.2\n2 2 0.4 4"
    system, notes = noted(
        with_pairs(write, rows, masses="1 12.011\n2 32.06", heading="PairIJ Coeffs # lj/cut")
    )
    with pytest.raises(ValueError, match="no Lorentz-Berthelot mixing"):
        md.Simulation(system, (md.LennardJones(cutoff=0.4),), md.VelocityVerlet(0.001), "cpu")
    term = eval(notes.partition("Use ")[2])
    assert term.epsilon["C", "S"] == pytest.approx(0.5 * 4.184) and term.sigma["C", "S"] == 0.32


def test_reduced_units(write):
    system, notes = noted(with_pairs(write, "1 1 1\n2 0.5 1", "", "1 1\n2 4"))
    assert system.elements == ("type 1", "type 1", "type 2") and "units='lj'" in notes
    assert system.box[0, 0] == 10 and system.epsilon.tolist() == [1, 1, 0.5]
    system = md.read(write("a.data", lammps(ATOMS, "1 1\n2 1")), units="lj")
    assert set(system.sigma) == set(system.epsilon) == {1}


@pytest.mark.parametrize(
    ("masses", "elements"),
    [
        ("1 9.951\n2 4.032", "O H"),
        ("1 11.967\n2 3.024", "O H"),
        ("1 13.983\n2 2.016", "O H"),
        ("1 9.975\n2 3.024", "N H"),
        ("1 10.0\n2 4.0", "O H"),
        ("1 15.999\n2 2.014", "O D"),
        ("1 15.999\n2 4.032", "O H"),
        ("1 15.199\n2 0.4 # DO", "O X"),
    ],
)
def test_shifted_masses(write, masses, elements):
    atoms = " # bond\n\n1 1 1 5 5 5\n2 1 2 6 5 5\n3 1 2 5 6 5"
    text = lammps(atoms, masses, header="2 bonds\n", rest="\nBonds\n\n1 1 1 2\n2 1 1 3\n")
    assert noted(write("a.data", text))[0].elements[:2] == tuple(elements.split())


def test_helium_stays_helium(write):
    assert set(md.read(write("a.data", lammps(ATOMS, "1 4.0026\n2 4.003"))).elements) == {"He"}


def test_labels_and_molecules(write):
    atoms = " # molecular\n\n1 7 OW 1 1 1\n2 7 HW 2 1 1\n3 8 HW 1 2 1"
    rest = "\nAtom Type Labels\n\n1 OW\n2 HW\n\nPair Coeffs # lj/cut\n\n1 0.15 3.1\n2 0 0\n"
    system = md.read(write("a.data", lammps(atoms, title="units = real", rest=rest)))
    assert system.names == ("OW", "HW", "HW") and system.residue_ids.tolist() == [7, 7, 8]
    assert system.elements == ("O", "H", "H") and system.sigma[0] == pytest.approx(0.31)


def test_columns_that_may_be_molecules_or_charges(write):
    with pytest.raises(ValueError, match="Atoms # charge"):
        md.read(write("a.data", lammps("\n\n1 1 2 1 1 1\n2 2 1 2 1 1\n3 2 1 3 1 1")))


@pytest.mark.parametrize(
    ("columns", "row"),
    [
        ("x y z", "-3.5 1 5"),
        ("xs ys zs", "0.2 0.3 0.5"),
        ("xsu ysu zsu ix iy iz", "0.2 0.3 0.5 1 1 1"),
        ("x y z ix iy iz", "-15.5 11 5 1 -1 0"),
        ("x y z xu yu zu", "0 0 0 -3.5 1 5"),
    ],
)
def test_positions_of_a_dump(write, columns, row):
    bounds = "xy xz yz pp pp pp\n-7 5.2 -2\n-2 8 0.2\n0 10 0"
    system = md.read(write("a.dump", dump(f"element {columns}", f"Ar {row}", bounds)))
    assert_allclose(system.box, [[1, 0, 0], [-0.2, 1, 0], [0.02, 0, 1]], atol=1e-12)
    assert_allclose(system.positions, [[-0.35, 0.1, 0.5]])


def test_the_types_of_a_dump_are_no_atomic_numbers(write):
    for columns, rows in ("type", "1 0 0 0\n2 4 0 0"), ("type element", "1 C 0 0 0\n2 C 4 0 0"):
        path = write("a.dump", dump(f"{columns} x y z", rows))
        assert noted(path)[0].elements == ("type 1", "type 2")
        assert noted(path, elements={"1": "Na", "2": "Cl"})[0].mass[0] == pytest.approx(22.99, abs=0.01)
    path = write("a.xyz", "1\nAtoms. Timestep: 0\n1 0 0 0\n")
    assert noted(path)[0].elements == ("type 1",)


def test_the_other_columns_of_a_dump(write):
    text = dump(
        "id mol type mass q x y z vx vy vz", "1 4 1 39.948 -1 0 0 0 2 0 0", first="ITEM: UNITS\nmetal\n"
    )
    system = md.read(write("a.dump", text))
    assert (system.elements, system.charge[0], system.residue_ids[0]) == (("Ar",), -1, 4)
    assert system.velocities[0, 0] == pytest.approx(0.2)


def test_walls_and_planes_of_a_dump(write):
    rows = "Ar 0 0 0\nAr 0 0 9"
    assert noted(write("a.dump", dump("element x y z", rows, "pp pp fs\n0 10\n0 10\n0 10")))[0].box[2, 2] > 4
    assert md.read(write("a.dump", dump("element x y z", rows, "ff ff ff\n0 10\n0 10\n0 10"))).box is None
    for columns, rows in ("x y", "1 1 1\n1 3 3"), ("xs ys zs", "1 0.1 0.1 0.5\n1 0.3 0.3 0.5"):
        text = dump(f"type {columns}", rows, "pp pp pp\n0 10\n0 10\n-0.5 0.5")
        system = md.read(write("a.dump", text), units="lj")
        assert system.dimensions == 2
        assert_allclose(system.positions, [[1, 1, 0], [3, 3, 0]])
