"""Crystals as their CIFs are published."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.structure_files import crystal, noted, writer

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
write = pytest.fixture(writer, name="write")

SALT = "Na1 0 0 0\nCl1 0.5 0.5 0.5"
FCC = "_symmetry_space_group_name_H-M 'F m -3 m'"


def formula(write, text):
    return Counter(noted(write("a.cif", text))[0].elements)


@pytest.mark.parametrize(
    "site",
    [
        "H1 -1 -1 -1 4 dum",
        "H1 -1 -1 -1 4 .",
        "O1 ? ? ? 1 dum",
        "O1 .2 .2 .2 0 d",
        "Q1 .2 0 0 1 d",
        "Cg1 .2 0 0 1 d",
    ],
)
def test_a_dummy_site_is_no_atom_and_displaces_none(write, site):
    text = crystal(f"{site}\nN1 0 0 0 1 d", extra="occupancy calc_flag")
    system, notes = noted(write("a.cif", text))
    assert system.elements == ("N",) and "dummy" in notes


def test_two_whole_atoms_in_one_place(write):
    with pytest.raises(ValueError, match="Fe1 and Mg1 are in one place"):
        md.read(write("a.cif", crystal("Fe1 0 0 0\nMg1 0 0 0")))
    system, notes = noted(write("a.cif", crystal("H1 0 0 0\nN1 0 0 0")))
    assert system.elements == ("N",) and "left out H1" in notes


def test_split_sites_give_one_atom(write):
    text = crystal("O1 0.06 0 0 0.5", "_symmetry_space_group_name_H-M 'P -1'", "occupancy")
    assert formula(write, text) == {"O": 1}


@pytest.mark.parametrize(
    ("suffix", "more", "count"),
    [
        ("", "_space_group_IT_coordinate_system_code 1", 8),
        ("", "_space_group.IT_coordinate_system_code '2'", 16),
        (" S", "", 8),
        (" Z", "", 16),
        (" :2", "", 16),
        (" (origin choice 2)", "", 16),
        ("", "_chemical_formula_sum Si\n_cell_formula_units_Z 8", 8),
        ("", "_chemical_formula_sum Si\n_cell_formula_units_Z 16", 16),
    ],
)
def test_the_origin_of_a_space_group(write, suffix, more, count):
    text = crystal("Si1 0 0 0", f"_space_group_name_H-M_alt 'F d -3 m{suffix}'\n{more}")
    assert len(md.read(write("a.cif", text))) == count


def test_an_unnamed_origin_is_worked_out_or_refused(write):
    group = "_space_group_IT_number 227"
    assert len(md.read(write("a.cif", crystal("Si .125 .125 .125 8", group, "symmetry_multiplicity")))) == 8
    with pytest.raises(ValueError, match=r"8 and 16 atoms.*coordinate_system_code 1"):
        md.read(write("a.cif", crystal("Si 0 0 0", group)))


def test_the_cell_tells_the_unique_axis(write):
    group = "_cell_angle_gamma 105\n_symmetry_space_group_name_H-M "
    system = md.read(write("a.cif", crystal("C 0.1 0.2 0.3", group + "'P 2(1)/m'")))
    assert_allclose(sorted(system.positions[:, 2] / 0.5), [0.2, 0.3, 0.7, 0.8])
    with pytest.raises(ValueError, match="does not have the symmetry of P m -3 m"):
        md.read(write("a.cif", crystal("C 0.1 0.2 0.3", group + "'P m -3 m'")))


@pytest.mark.parametrize("label", ["Wat1", "WAT", "Wa2", "OW1", "Ow", "H2O", "OH1", "O-H2", "W1"])
def test_water_is_oxygen(write, label):
    assert formula(write, crystal(f"Mg 0 0 0\nO1 0 0.42 0\n{label} 0.42 0 0")) == {"Mg": 1, "O": 2}


@pytest.mark.parametrize(
    ("sites", "more", "elements"),
    [
        ("W1 0 0 0\nO1 0.37 0 0", "", "W O"),
        ("W1 0 0 0", "", "W"),
        ("W1 0 0 0\nWat1 0.42 0 0\nH2O 0 0.5 0.5", "_chemical_formula_sum 'H4 O2 W'", "W O O"),
        ("CB 0 0 0\nCG1 0.3 0 0", "", "C C"),
        ("M1 0 0 0\nO1 0.4 0 0", "", "M1 O"),
        ("O1 0 0 0\nHo1 0.19 0 0", "", "O H"),
        ("C1 0 0 0\nCl1 0.35 0 0", "_chemical_formula_sum C", "C Cl"),
        ("Mg 0 0 0\nW1 0.42 0 0", "_chemical_formula_sum 'H2 Mg O'", "Mg O"),
        ("C1 0 0 0\nCA 0.3 0 0", "", "C C"),
        ("C1 0 0 0\nO1 0.28 0 0\nHO1 0.28 0.19 0", "", "C O H"),
        ("C1 0 0 0\nCO1 0.4 0 0", "_chemical_formula_sum 'C Co'", "C Co"),
    ],
)
def test_labels_with_two_meanings(write, sites, more, elements):
    assert noted(write("a.cif", crystal(sites, more)))[0].elements == tuple(elements.split())


def test_dots_and_fractions_as_coordinates(write):
    assert_allclose(md.read(write("a.cif", crystal("Ti . 1/4 ."))).positions, [[0, 0.125, 0]])


@pytest.mark.parametrize(
    "flaw",
    [
        "loop_\n_peak_d\n_peak_height\n1 2 3",
        "_journal_name_full Acta Cryst",
        "_publ_author_name 'unclosed",
        "_journal_year 1\n_journal_year 2",
        "_journal_year",
        "_cell_length_a 5.0(1)",
        "_publ_section_title\n;\n_cell_length_a 9\n;\nstray words",
    ],
)
def test_a_flaw_outside_the_structure(write, flaw):
    for text in crystal(SALT, f"{flaw}\n{FCC}"), f"{crystal(SALT, FCC)}{flaw}\n":
        assert formula(write, text) == {"Na": 4, "Cl": 4}


def test_flaws_that_have_one_meaning(write):
    text = crystal(SALT, FCC)
    for flawed in text.replace("'", ""), text.replace("data_a\n", ""), "Saved from a page\n" + text:
        assert formula(write, flawed) == {"Na": 4, "Cl": 4}


@pytest.mark.parametrize(
    "text", [crystal(SALT + " 7"), crystal(SALT, "_cell_length_a 6")], ids=["row", "cell"]
)
def test_a_flaw_in_the_structure_is_refused(write, text):
    with pytest.raises(ValueError, match="rules of CIF"):
        md.read(write("a.cif", text))


@pytest.mark.parametrize("number", [2, 14, 62, 136, 166, 194, 205])
def test_the_same_atoms_as_ase(write, number):
    import ase.io

    angle = "_cell_angle_gamma 120" if number in (166, 194) else "_cell_angle_gamma 90"
    more = f"_cell_angle_alpha 90\n_cell_angle_beta 90\n{angle}\n_space_group_IT_number {number}"
    path = write("a.cif", crystal("C 0.11 0.27 0.38", more).replace("5.0(1)", "20"))
    ours, theirs = md.read(path).positions, ase.io.read(path).positions / 10
    assert len(ours) == len(theirs)
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=1).max() < 1e-9
