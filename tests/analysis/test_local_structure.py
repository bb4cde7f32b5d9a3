"""The structure around each atom, in crystals whose defects are known."""

import ase.build
import numpy as np
import pytest
from support import lammps
from support.crystals import CONSTANT, copper, morse_copper, stacked, wire, with_vacancy

import mdwidget as md
from mdwidget.model.box import cell_of
from mdwidget.model.crystal_structure import crystal_volume

CRYSTALS = {
    "fcc": ase.build.bulk("Cu"),
    "hcp": ase.build.bulk("Mg"),
    "bcc": ase.build.bulk("Fe"),
    "diamond": ase.build.bulk("Si"),
    "hexagonal diamond": ase.build.bulk("ZnO", "wurtzite", a=3.25),
}


def structure(atoms):
    return md.analysis.local_structure(md.from_ase(atoms))


@pytest.mark.parametrize("cells", [(1, 1, 1), (1, 2, 7), (6, 6, 6)], ids=["primitive", "thin", "large"])
@pytest.mark.parametrize("name", CRYSTALS)
def test_a_rattled_crystal_in_a_tilted_box_of_any_size(name, cells):
    atoms = CRYSTALS[name] * cells
    atoms.rattle(0.06, seed=1)
    atoms.rotate(37, (1, 2, 3), rotate_cell=True)
    atoms.positions += np.random.default_rng(0).integers(-3, 4, (len(atoms), 3)) @ atoms.cell
    system = md.from_ase(atoms)
    assert set(md.analysis.local_structure(system)) == {name}
    own = crystal_volume(system.positions, cell_of(system.box))
    assert own == pytest.approx(atoms.get_volume() / len(atoms) / 1000, rel=0.02)


@pytest.mark.parametrize(("name", "count"), [("fcc", 12), ("hcp", 12), ("bcc", 14), ("diamond", 16)])
def test_a_vacancy_marks_its_neighbours(name, count):
    perfect = CRYSTALS[name] * 5
    nearest = np.argsort(perfect.get_distances(0, range(1, len(perfect)), mic=True))[:count]
    assert set(np.flatnonzero(structure(with_vacancy(perfect)) != name)) == set(nearest)


@pytest.mark.parametrize("layers", ["ABCABCBACB", "ABCABCBCABC"], ids=["twins", "stacking_fault"])
def test_a_layer_between_two_like_ones_is_hcp(layers):
    wanted = ["hcp" if layers[k - 1] == layers[(k + 1) % len(layers)] else "fcc" for k in range(len(layers))]
    assert wanted.count("hcp") == 2 and structure(stacked(layers)).tolist() == wanted * 25


@pytest.mark.parametrize("periodic", [True, False], ids=["wire", "open_space"])
def test_the_surface_is_other(periodic):
    system = md.from_ase(wire())
    axes = system.positions[:, : 2 if periodic else 3]
    outermost = (np.minimum(axes - axes.min(axis=0), axes.max(axis=0) - axes) < CONSTANT / 4).any(axis=1)
    found = md.analysis.local_structure(system if periodic else system.replace(box=None))
    np.testing.assert_array_equal(found, np.where(outermost, "other", "fcc"))


@pytest.mark.parametrize(
    "other",
    [ase.build.bulk("NaCl", "rocksalt", a=5.6) * 3, ase.build.molecule("H2O"), ase.Atoms("Ar20")],
    ids=["salt", "three_atoms", "all_in_one_place"],
)
def test_other_things_are_other(other):
    assert set(structure(other)) == {"other"}


def test_a_warm_crystal_with_faults_a_surface_and_a_vacancy_is_as_in_lammps():
    atoms = with_vacancy(stacked("ABCABCBCABCBACBA", side=6), 40)
    atoms.center(6, axis=2)
    atoms.rattle(0.05, seed=2)
    engine = lammps.loaded(md.from_ase(atoms), "zero 6.5", "* *")
    engine.commands_string(
        f"compute c all cna/atom {8.54 * CONSTANT} \n compute sum all reduce sum c_c \n"
        "thermo_style custom c_sum \n run 0 post no"
    )
    wanted = np.array(["", "fcc", "hcp", "bcc", "icosahedral", "other"])[np.int32(engine.gather("c_c", 1, 1))]
    engine.close()
    assert set(wanted) == {"fcc", "hcp", "other"}
    np.testing.assert_array_equal(structure(atoms), wanted)


def test_a_hot_crystal_is_still_one_and_its_melt_is_not():
    sim = morse_copper(copper(), temperature=900)
    sim.run(600)
    assert np.mean(md.analysis.local_structure(sim) == "fcc") > 0.95
    sim.set_temperature(8000)
    sim.run(1000)
    assert np.mean(md.analysis.local_structure(sim) == "other") > 0.99


def test_a_plane_and_a_wrong_argument_are_refused():
    with pytest.raises(ValueError, match="three dimensions"):
        md.analysis.local_structure(md.System([[0, 0], [1, 0]], dimensions=2))
    with pytest.raises(TypeError, match="a Simulation or a System, not Atoms"):
        md.analysis.local_structure(copper())


def test_a_wires_stress_is_per_its_own_volume_however_much_vacuum_there_is():
    curves = []
    for vacuum in (6.0, 20.0):
        sim = morse_copper(wire(vacuum=vacuum))
        sim.deformation = md.Deformation(zz=0.02)
        own, of_box = md.analysis.StressStrain(sim, material=True), md.analysis.StressStrain(sim)
        md.analysis.collect(sim, own, of_box, steps=200, every=20)
        filled = sim.system.n_atoms * CONSTANT**3 / 4 / np.linalg.det(sim.box)
        assert own.arrays()["stress"][-1] * filled == pytest.approx(of_box.arrays()["stress"][-1], rel=0.03)
        (chart,) = own.charts()
        assert chart.y_label == "Tensile stress along z (GPa)" and "crystal's own" in chart.caption
        curves.append(own.arrays()["stress"] / md.units.GPa)
    np.testing.assert_allclose(*curves, atol=0.3)
