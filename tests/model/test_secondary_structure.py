"""Backbones, and their helices and strands against MDTraj's DSSP."""

import mdtraj
import numpy as np
import pytest
from support.proteins import dna, glycines, system_of, together, trajectory_of, villin, villin_trajectory

from mdwidget.model.backbone import backbone_of
from mdwidget.model.box import cell_of, wrapped
from mdwidget.model.secondary_structure import SecondaryStructure
from mdwidget.plotting import cartoon


def ours(system):
    return "".join(
        "-HEN"[code] for code in SecondaryStructure(system).assign(system.positions, cell_of(system.box))
    )


def dssp(trajectory):
    letters = {"H": "H", "G": "H", "I": "H", "E": "E", "NA": ""}
    return "".join(letters.get(code, "-") for code in mdtraj.compute_dssp(trajectory, simplified=False)[0])


def starts(system):
    return np.flatnonzero(~backbone_of(system).joined).tolist()


def test_villin_has_mdtrajs_helices_even_when_split_by_the_box():
    expected, system = dssp(villin_trajectory()), villin()
    assert expected.count("H") > 15
    assert ours(system) == expected
    assert ours(system.replace(positions=wrapped(system.positions + 2.2, system.box))) == expected


@pytest.mark.parametrize("phi, psi", [(-57, -47), (-49, -26), (-57, -70)], ids=["alpha", "3-10", "pi"])
def test_each_kind_of_helix(phi, psi):
    helix = trajectory_of(glycines(12, phi, psi))
    assert "H" * 8 in ours(system_of(helix)) == dssp(helix)


@pytest.mark.parametrize(
    "angles, turn", [((-119, 113), (1, 1, 1)), ((-139, 135), (-1, -1, 1))], ids=["parallel", "antiparallel"]
)
def test_two_strands_pair_just_where_dssp_says(angles, turn):
    strand, found = glycines(8, *angles), set()
    for slide in np.arange(-0.7, 0.7, 0.05):
        sheet = trajectory_of(strand, strand * turn + [slide, 0.48, 0])
        found.add(codes := ours(system_of(sheet)))
        assert codes == dssp(sheet)
    assert "-" * 16 in found and any("EEEE" in codes for codes in found)


def test_gaps_and_chains_break_the_backbone():
    assert starts(villin()) == [0]
    assert starts(villin("protein and not resid 10 11")) == [0, 10]
    assert starts(villin("name CA and not resid 10 11")) == [0, 10]
    whole = villin("protein")
    assert starts(whole.replace(bonds=())) == [0]
    assert starts(whole.replace(chains=np.where(whole.residue_indices < 20, "A", "B"))) == [0, 20]
    assert starts(together(whole, dna())) == [0, 35]


def test_what_a_system_opens_as():
    assert cartoon.opening_style(villin()) == cartoon.opening_style(dna()) == "cartoon"
    assert ours(dna()) == "NNNNNN"
    assert cartoon.opening_style(villin("resid 0 to 3")) == "sticks"
    water = villin("resid 40 to 50")
    calcium = water.replace(names="CA", residue_names="CA", elements="Ca")
    assert cartoon.opening_style(water) == cartoon.opening_style(calcium) == "balls"
    assert cartoon.opening_atoms(water).all()


def test_a_structure_that_comes_and_goes_does_not_flicker_and_one_that_lasts_shows():
    helix, open_chain = (glycines(12, *angles).reshape(-1, 3) for angles in ((-57, -47), (-139, 135)))
    steady = cartoon.SteadyStructure(system_of(trajectory_of(helix.reshape(-1, 4, 3))))
    first = steady.update(helix, None).copy()
    assert first.any()
    for positions in [open_chain, open_chain, helix, helix] * 10:
        np.testing.assert_array_equal(steady.update(positions, None), first)
    assert not [steady.update(open_chain, None) for _ in range(6)][-1].any()
    np.testing.assert_array_equal(steady.update(helix, None, afresh=True), first)
