"""Structure, stress, defects and slices in the View drawer, with no browser."""

import numpy as np
import pytest
from support.crystals import CONSTANT, copper, morse_copper, stacked, wire, with_vacancy
from ui.driver import eventually

import mdwidget as md
from mdwidget.plotting.style import STRUCTURE_COLOURS
from mdwidget.ui.transport import geometry


def opened(drive, sim):
    ui = drive(sim).show().pause()
    ui.open("View")
    return ui


def view(ui):
    return ui.frames[-1].extras["view"]


def ids(ui):
    layout = next(frame.extras["layout"] for frame in ui.frames[::-1] if "layout" in frame.extras)
    return np.frombuffer(layout.ids, "<u4") if hasattr(layout, "ids") else np.arange(ui.sim.system.n_atoms)


def choose(ui, label, value):
    ui[label].value = value
    ui.settle()
    ui.wait_for_runner()


def test_a_stacking_fault_has_its_colour_and_is_all_that_is_sent_of_the_crystal(drive):
    ui = opened(drive, morse_copper(stacked("ABCABCBCABC")))
    choose(ui, "Colour by", "Crystal structure")
    key, found = eventually(lambda: view(ui).data.get("key")), md.analysis.local_structure(ui.sim)
    assert [entry["label"] for entry in key if entry["label"]] == ["fcc 225", "hcp 50", "other 0"]
    assert [key[shade]["colour"] for shade in view(ui).shades] == [STRUCTURE_COLOURS[each] for each in found]
    choose(ui, "Hide perfect crystal", True)
    np.testing.assert_array_equal(ids(ui), np.flatnonzero(found == "hcp"))
    assert len(ui.frames[-1].positions) == len(view(ui).shades) == 50
    assert view(ui).data["hiding"] == "Hidden: perfect fcc"
    choose(ui, "Hide perfect crystal", False)
    assert len(ui.frames[-1].positions) == 275


def test_a_perfect_crystal_leaves_nothing_to_draw_until_an_atom_is_moved(drive):
    ui = opened(drive, morse_copper(copper()))
    ui["Hide perfect crystal"].value = ui["Force arrows"].value = True
    eventually(lambda: len(ui.frames[-1].positions) == 0)
    for colouring in ("Speed", "Energy", "Pressure"):
        choose(ui, "Colour by", colouring)
        eventually(lambda: "low" in view(ui).data["bar"])
    choose(ui, "Slice", "Across x")
    choose(ui, "Slice", "None")
    ui.sim.positions[5] += [CONSTANT / 2, 0, 0]
    eventually(lambda: len(ui.frames[-1].positions) and 5 in ids(ui))
    assert not ui.alert


def test_hiding_a_wires_surface_too_leaves_the_vacancy_inside(drive):
    atoms = wire(across=6, along=4)
    middle = np.argmin(np.linalg.norm(atoms.positions - atoms.positions.mean(axis=0), axis=1))
    ui = opened(drive, morse_copper(with_vacancy(atoms, middle)))
    ui["Hide surfaces"].value = True
    eventually(lambda: len(ui.frames[-1].positions) == 10 * 10 * 4 - 1)
    ui["Hide perfect crystal"].value = True
    eventually(lambda: len(ui.frames[-1].positions) == 12)


def test_the_colours_of_stress_are_the_atoms_own_in_gigapascals(drive):
    ui = opened(drive, morse_copper(with_vacancy(copper())))
    tensors = ui.sim.atom_stresses() / (CONSTANT**3 / 4) / md.units.GPa
    principal = np.linalg.eigvalsh(tensors)
    truths = {
        "Pressure": -principal.mean(axis=1),
        "Shear stress": np.sqrt(((principal - np.roll(principal, 1, axis=1)) ** 2).sum(axis=1) / 2),
        "Stress along y": tensors[:, 1, 1],
    }
    for colouring, truth in truths.items():
        choose(ui, "Colour by", colouring)
        bar = eventually(lambda: "low" in view(ui).data["bar"] and view(ui).data["bar"])
        step = (bar["high"] - bar["low"]) / 255
        values = bar["low"] + step * np.frombuffer(view(ui).shades, np.uint8)
        np.testing.assert_allclose(values, np.clip(truth, bar["low"], bar["high"]), atol=step, rtol=0.01)
        assert bar["title"].endswith("(GPa)")


@pytest.mark.parametrize("periodic", [True, False], ids=["box", "open_space"])
def test_a_slice_has_whole_layers_and_moves_through_all_of_them(drive, periodic):
    atoms = copper((8, 4, 4))
    atoms.pbc = periodic
    ui = opened(drive, morse_copper(atoms, temperature=100))
    layers, seen = np.rint(atoms.positions[:, 0] / (5 * CONSTANT)).astype(int), set()
    choose(ui, "Slice", "Across x")
    for position in np.linspace(0, 1, 8):
        choose(ui, "Position", position)
        present, counts = np.unique(layers[ids(ui)], return_counts=True)
        assert 2 <= len(present) <= 5 and set(counts) == {32}
        assert hasattr(view(ui), "whole") != periodic
        seen |= set(present)
    assert seen == set(range(16))


def test_too_many_atoms_show_as_a_slice_that_moves_unless_only_their_defects_show(drive, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 130)
    ui = opened(drive, morse_copper(with_vacancy(copper((4, 4, 8)))))
    for position in (0.5, 0.8):
        choose(ui, "Position", position)
        frame, sim = ui.frames[-1], ui.sim
        assert len(frame.positions) in (96, 128)
        assert frame.positions[:, 2].mean() / sim.box[2, 2] == pytest.approx(position, abs=0.1)
        np.testing.assert_allclose(
            frame.positions, np.asarray(sim.positions)[ids(ui)] % np.diag(sim.box), atol=1e-5
        )
    ui["Hide perfect crystal"].value = True
    eventually(lambda: len(ui.frames[-1].positions) == 12)


def test_a_wire_is_pulled_along_its_length_and_its_curve_comes_on_show(drive):
    ui = drive(morse_copper(wire())).show()
    ui.open("Conditions")
    assert ui.menu("deformations").value == "Stretch z"
    ui["Speed"].index = len(ui["Speed"].options) - 1
    ui.choose(deform=True)
    eventually(lambda: ui.feature("plots").page == "stress" and ui.sim.box[2, 2] > 1.04 * 8 * CONSTANT)
    curve = ui.pause().explorer.data("stress")
    assert 2 < curve["stress"].max() / md.units.GPa < 40


def test_the_keywords_are_checked():
    plane = md.Simulation(md.System([[0, 0], [1, 0]], dimensions=2), [], backend="cpu")
    for keywords in ({"defects": True}, {"colour": "crystal structure"}):
        with pytest.raises(ValueError, match="needs three dimensions"):
            md.explore(plane, **keywords)
    with pytest.raises(ValueError, match="stress along z"):
        md.explore(plane, colour="stress along z")
