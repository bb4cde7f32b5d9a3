"""Lattices and slabs, against ASE's builders."""

import ase.build
import numpy as np
import pytest
from ase.lattice import cubic
from ase.neighborlist import neighbor_list

import mdwidget as md

ALONG_111 = [(1, -1, 0), (1, 1, -2), (1, 1, 1)]


def surroundings(atoms, reach=6.1):
    """Each distinct atom's element, with its neighbours' elements and distances; and the share of such."""
    i, j, d = neighbor_list("ijd", atoms, reach)
    numbers = atoms.numbers
    kinds = [
        (numbers[k], *sorted(zip(numbers[j[i == k]], (d[i == k] + 1.3e-7).round(4), strict=True)))
        for k in range(len(atoms))
    ]
    return {kind: round(kinds.count(kind) / len(kinds), 9) for kind in set(kinds)}


def assert_alike(system, atoms):
    ours = md.to_ase(system)
    assert surroundings(ours) == surroundings(atoms)
    assert ours.get_masses().mean() == pytest.approx(atoms.get_masses().mean(), rel=1e-3)


CRYSTALS = {
    "diamond": ("diamond", {"elements": "Si"}, ("Si", "diamond", 5.431)),
    "hcp": ("hcp", {"elements": "Mg", "c_over_a": 1.6}, ("Mg", "hcp", 3.21)),
    "zincblende": ("zincblende", {"elements": ("Si", "C")}, ("SiC", "zincblende", 4.36)),
    "wurtzite": ("wurtzite", {"elements": ("Ga", "N"), "c_over_a": 1.6}, ("GaN", "wurtzite", 3.19)),
    "b2": ("bcc", {"elements": ("Ni", "Al")}, ("NiAl", "cesiumchloride", 2.88)),
    "rock-salt": ("rock-salt", {}, ("NaCl", "rocksalt", 5.64)),
}


def bulk(name):
    _, options, (formula, structure, a) = CRYSTALS[name]
    return ase.build.bulk(formula, structure, a=a, covera=options.get("c_over_a"))


@pytest.mark.parametrize("turned", [False, True], ids=["upright", "turned"])
@pytest.mark.parametrize("name", CRYSTALS)
def test_a_lattice_is_ases_crystal(name, turned):
    kind, options, (*_, a) = CRYSTALS[name]
    axes = [(0, 0, 0, 1), (4, 1, -5, 0), (-2, 3, -1, 0)] if "c_over_a" in options else ALONG_111
    system = md.build.lattice(
        kind, (1, 2, 1), constant=a / 10, orientation=axes if turned else None, **options
    )
    assert_alike(system, bulk(name))
    assert (system.positions > 0).all() and (system.positions < system.box.diagonal()).all()


@pytest.mark.parametrize("axes", [ALONG_111, [(3, 1, 0), (-1, 3, 0), (0, 0, 1)]], ids=["111", "310"])
@pytest.mark.parametrize(
    "kind, factory",
    [("fcc", cubic.FaceCenteredCubic), ("bcc", cubic.BodyCenteredCubic), ("diamond", cubic.Diamond)],
)
def test_an_oriented_cell_is_ases(kind, factory, axes):
    theirs = factory(symbol="Cu", directions=axes, size=(2, 1, 2), latticeconstant=4.0)
    ours = md.to_ase(md.build.lattice(kind, (2, 1, 2), constant=0.4, orientation=axes, elements="Cu"))
    np.testing.assert_allclose(ours.cell, theirs.cell, atol=1e-9)
    points = [np.unique((neighbor_list("D", each, 4.5) + 1.3e-7).round(5), axis=0) for each in (ours, theirs)]
    np.testing.assert_allclose(*points)
    assert len(ours) == len(theirs)


def test_four_sublattices_and_a_turned_plane():
    alloy = md.build.lattice(
        "fcc", 2, constant=0.375, elements=("Au", "Cu", "Cu", "Cu"), orientation=ALONG_111
    )
    gold = md.to_ase(alloy.without("element Cu"))
    assert len(alloy) == 4 * len(gold)
    assert surroundings(gold) == surroundings(ase.build.bulk("Au", "sc", 3.75))
    sheet = md.build.lattice("hexagonal", 1, constant=1.0, orientation=[(1, 2), (-1, 0)])
    assert len(sheet) == 2 and sheet.box.diagonal()[:2] == pytest.approx([3**0.5, 1])


SURFACES = {
    "fcc100": ("fcc", (1, 0, 0), (1, 1), {}),
    "fcc110": ("fcc", (1, 1, 0), (1, 1), {}),
    "fcc111": ("fcc", (1, 1, 1), (1, 2), {"orthogonal": True}),
    "bcc100": ("bcc", (0, 0, 1), (1, 1), {}),
    "bcc110": ("bcc", (1, 1, 0), (1, 2), {"orthogonal": True}),
    "bcc111": ("bcc", (1, 1, 1), (1, 2), {"orthogonal": True}),
    "diamond100": ("diamond", (1, 0, 0), (1, 1), {}),
    "hcp0001": ("hcp", (0, 0, 0, 1), (1, 2), {"orthogonal": True, "c": 4 * (8 / 3) ** 0.5}),
}


@pytest.mark.parametrize("name", SURFACES)
def test_a_slab_is_ases(name):
    kind, surface, size, options = SURFACES[name]
    theirs = getattr(ase.build, name)("Cu", (*size, 6), a=4.0, vacuum=7.0, **options)
    ours = md.build.slab(kind, surface, 1, layers=6, vacuum=0.7, constant=0.4, elements="Cu")
    assert_alike(ours, theirs)
    np.testing.assert_allclose(np.sort(10 * ours.box.diagonal()), np.sort(theirs.cell.lengths()))
    np.testing.assert_allclose(10 * ours.positions[:, 2], np.sort(theirs.positions[:, 2]))


def test_diamond_111_is_cut_between_its_double_layers():
    ours = md.build.slab("diamond", (1, 1, 1), 1, layers=6, constant=0.5431, elements="Si")
    assert np.bincount(neighbor_list("i", md.to_ase(ours), 2.4)).tolist() == [3, 3, *[4] * 8, 3, 3]


@pytest.mark.parametrize(
    "name, surface, layers",
    [
        ("b2", (2, 1, 0), 14),
        ("rock-salt", (3, 2, 1), 30),
        ("hcp", (1, 0, 1), 13),
        ("wurtzite", (1, 1, 2), 24),
    ],
)
def test_any_slab_is_a_piece_of_the_crystal(name, surface, layers):
    kind, options, (*_, a) = CRYSTALS[name]
    ours = md.to_ase(md.build.slab(kind, surface, (2, 1), layers=layers, constant=a / 10, **options))
    assert len(np.unique(ours.positions[:, 2].round(5))) == layers
    crystal = ase.build.bulk("NaCl", "rocksalt", a, cubic=True) if name == "rock-salt" else bulk(name)
    cut = ase.build.surface(crystal, surface, 12, vacuum=10)
    gaps = [set(np.diff(np.unique(each.positions[:, 2].round(7))).round(4)) for each in (ours, cut)]
    assert gaps[0] == gaps[1]
    heights = cut.positions[:, 2]
    peeled = cut[(heights > heights.min() + 1e-6) & (heights < heights.max() - 1e-6)]  # the other termination
    inside, found, *possible = (surroundings(each, 3.3).keys() for each in (crystal, ours, cut, peeled))
    assert inside <= found <= possible[0] | possible[1]


@pytest.mark.parametrize(
    "kind, options, message",
    [
        ("fcc", {"orientation": [(1, 1, 0), (0, 1, 0), (0, 0, 1)]}, "45 degrees apart"),
        ("fcc", {"orientation": [(0, 1, 0), (1, 0, 0), (0, 0, 1)]}, "left-handed"),
        ("fcc", {"orientation": (1, 1, 1)}, "give 3 Miller indices"),
        ("fcc", {"orientation": "111"}, "a direction for each axis"),
        ("fcc", {"orientation": [(0, 0, 0), (0, 1, 0), (0, 0, 1)]}, "not all 0"),
        ("hcp", {"orientation": [(1, 0, 0), (0, 1, 0), (0, 0, 1)]}, "120 degrees apart"),
        ("hcp", {"orientation": [(1, 0, 0, 0), (0, 1, -1, 0), (0, 0, 0, 1)]}, "add up to 0"),
        ("fcc", {"c_over_a": 1.6}, "no c/a"),
        ("zincblende", {"elements": "Si"}, "give two elements"),
    ],
)
def test_a_bad_lattice_is_refused(kind, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        md.build.lattice(kind, 2, constant=0.4, **options)


def test_a_bad_slab_is_refused():
    with pytest.raises(ValueError, match="fewer cells or layers"):
        md.build.slab("fcc", (1, 1, 1), 100, layers=10**9, constant=0.4)
    with pytest.raises(ValueError, match="is flat"):
        md.build.slab("square", (1, 1), 2, layers=3, constant=0.4)
