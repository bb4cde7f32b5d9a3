"""Hydrogen bonds against MDTraj, and salt bridges against MDAnalysis."""

import math

import MDAnalysis
import mdtraj
import numpy as np
import pytest
from MDAnalysis.lib.distances import capped_distance
from support.proteins import DODECAHEDRON, VILLIN, coasting, villin, villin_trajectory

import mdwidget as md
from mdwidget.model.box import wrapped

WET = "resid 0 to 250"


def baker_hubbard(trajectory, **criteria):
    return np.unique(
        mdtraj.baker_hubbard(trajectory, freq=0, exclude_water=False, **criteria)[:, ::2], axis=0
    )


def test_hydrogen_bonds_are_mdtrajs():
    sim, trajectory = coasting(villin(WET)), villin_trajectory(WET)
    found = md.analysis.hydrogen_bonds(sim)
    assert len(found) > 40
    np.testing.assert_array_equal(found, baker_hubbard(trajectory))
    np.testing.assert_array_equal(
        md.analysis.hydrogen_bonds(sim, "protein", distance=0.3, angle=math.radians(100)),
        baker_hubbard(villin_trajectory("protein"), distance_cutoff=0.3, angle_cutoff=100),
    )


def test_both_follow_the_atoms_across_the_faces_of_a_tilted_box():
    sim = coasting(villin("protein"), box=6 * DODECAHEDRON)
    finders = md.analysis.hydrogen_bonds, lambda sim: md.analysis.salt_bridges(sim, distance=0.8)
    before = [find(sim) for find in finders]
    sim.positions = wrapped(np.asarray(sim.positions) - 2.2, sim.box)
    for find, pairs in zip(finders, before, strict=True):
        assert len(pairs) > 3
        np.testing.assert_array_equal(find(sim), pairs)
    sim.positions = np.random.default_rng(0).uniform(0, 60, (sim.system.n_atoms, 3))
    assert md.analysis.hydrogen_bonds(sim).shape == (0, 2)


@pytest.mark.filterwarnings("ignore:::MDAnalysis")
@pytest.mark.parametrize("distance", [0.4, 0.7, 1.0])
def test_salt_bridges_are_the_closest_atoms_of_the_groups_that_mdanalysis_finds(distance):
    protein = MDAnalysis.Universe(str(VILLIN)).select_atoms("protein")
    cations = protein.select_atoms("(resname LYS ARG and name NZ NE NH1 NH2) or (resid 1 and name N)")
    anions = protein.select_atoms("(resname ASP GLU and name OD? OE?) or (resid 35 and name O OXT OC?)")
    pairs, lengths = capped_distance(cations.positions, anions.positions, 10 * distance)
    closest = {}
    for i, j in pairs[np.argsort(-lengths)]:
        closest[cations[i].resid, anions[j].resid] = [cations[i].index, anions[j].index]
    expected = sorted(pair for (first, second), pair in closest.items() if first != second)
    assert expected or distance < 0.7
    assert md.analysis.salt_bridges(coasting(villin("protein")), distance=distance).tolist() == expected


@pytest.mark.parametrize(
    "residue, protons, acid, bridged",
    [
        ("LYS", {"NZ": 3}, 0, True),
        ("LYS", {"NZ": 2}, 0, False),
        ("LYS", {"NZ": 3}, 1, False),
        ("HIS", {"ND1": 1, "NE2": 1}, 0, True),
        ("HIS", {"ND1": 1, "NE2": 0}, 0, False),
    ],
    ids=["lysine", "neutral-lysine", "neutral-acid", "histidinium", "histidine"],
)
def test_the_hydrogens_say_which_groups_are_charged(residue, protons, acid, bridged):
    names, ids, bonds = [], [], []
    for number, heavy in enumerate([{"CA": 0, **protons}, {"CA": 0, "OD1": 0, "OD2": acid}]):
        for name, count in heavy.items():
            bonds += [(len(names), len(names) + 1 + k) for k in range(count)]
            names += [name, *["H"] * count]
            ids += [number] * (1 + count)
    positions = np.random.default_rng(0).uniform(0, 0.2, (len(names), 3))
    labels = {"names": names, "residue_ids": ids, "residue_names": np.take([residue, "ASP"], ids)}
    system = md.System(positions, elements=[name[0] for name in names], bonds=bonds, **labels)
    assert len(md.analysis.salt_bridges(coasting(system))) == bridged


def test_what_cannot_be_answered_is_refused():
    sim = coasting(villin("protein"))
    with pytest.raises(ValueError, match=r"for angstrom, give 0\.35"):
        md.analysis.hydrogen_bonds(sim, distance=3.5)
    with pytest.raises(ValueError, match="give radians"):
        md.analysis.hydrogen_bonds(sim, angle=120)
    with pytest.raises(ValueError, match="matches no atom"):
        md.analysis.salt_bridges(sim, "resname XYZ")
    with pytest.raises(ValueError, match="add the hydrogens"):
        md.analysis.hydrogen_bonds(coasting(villin("protein and not element H")))
    with pytest.raises(ValueError, match="no amino acid"):
        md.analysis.salt_bridges(coasting(villin("resid 40 to 50")))
