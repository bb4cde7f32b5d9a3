"""A protein in the view, with no browser: what is hidden, what is sent, and which atoms it stands for."""

import dataclasses

import numpy as np
import pytest
from support.proteins import coasting, dna, together, villin
from ui.driver import Driver, eventually

import mdwidget as md
from mdwidget import presets
from mdwidget.model.box import minimum_image
from mdwidget.ui.transport import geometry

WET = "resid 0 to 200"


@pytest.fixture
def protein(backend):
    """Villin, its ions and some water, all drifting through the box at 50 nm/ps."""
    system = villin(WET)
    return coasting(system, backend, velocities=np.tile([40.0, 30.0, 0.0], (len(system), 1)))


def last(ui, name):
    return next(frame.extras[name] for frame in reversed(ui.frames) if name in frame.extras)


def ids(ui):
    layout = last(ui, "layout")
    return np.frombuffer(layout.ids, "<u4") if hasattr(layout, "ids") else np.arange(ui.sim.system.n_atoms)


def choose(ui, label, value):
    ui[label].value = value
    for _ in range(2):  # the second command runs in a later cycle than the first one's frame
        ui.wait_for_runner()
    return last(ui, "view")


def opening(source, **options):
    ui = Driver(md.explore(source, **options))
    try:
        return ui.show().pause()
    finally:
        ui.explorer.close()


def test_a_protein_opens_as_a_centred_cartoon_and_its_water_is_not_sent(drive, protein, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 600)  # fewer than all, and more than show
    ui = drive(protein).show()
    eventually(lambda: protein.time > 0.2)
    system, frame = protein.system, ui.pause().frames[-1]
    np.testing.assert_array_equal(ids(ui), system.select("not water"))
    assert (last(ui, "view").data["style"], last(ui, "layout").data["slice"]) == ("cartoon", None)
    assert "layout" not in frame.extras
    solute = system.positions[system.select("protein")]
    centred = solute - solute.mean(axis=0) + system.box.sum(axis=0) / 2
    np.testing.assert_allclose(frame.positions[: len(solute)], centred, atol=1e-3)
    away = frame.positions - frame.shift - np.asarray(protein.positions)[ids(ui)]
    np.testing.assert_allclose(minimum_image(away, system.box), 0, atol=1e-3)

    ui.open("View")
    choose(ui, "Show water", True)
    assert 500 < len(ids(ui)) <= 600 and last(ui, "layout").data["slice"]
    assert np.isin(system.select("protein"), ids(ui)).all()


def test_everything_in_a_frame_is_of_the_atoms_that_show(drive, protein):
    rng, system = np.random.default_rng(0), protein.system
    protein.velocities = rng.normal(size=(len(system), 3)) * 1e-3
    ui = drive(protein).show().pause()
    ui.open("View")
    choose(ui, "Hide", "resid 1:3 or resid 11:12 or (hydrogen and resid 20:35)")
    choose(ui, "Hydrogen bonds and salt bridges", True)
    view, layout, shown = choose(ui, "Colour by", "Speed"), last(ui, "layout"), ids(ui)
    assert len(shown) == len(ui.frames[-1].positions) < 450

    def atoms(buffer, kind="<u2"):
        return shown[np.frombuffer(buffer, kind)]

    np.testing.assert_array_equal(
        atoms(view.bonds), system.bonds[np.isin(system.bonds, shown).all(axis=1)].ravel()
    )
    np.testing.assert_array_equal(atoms(layout.trace, "<i4"), np.intersect1d(system.select("name CA"), shown))
    assert np.flatnonzero(~np.frombuffer(layout.joined, bool)).tolist() == [0, 7]
    for key, table in layout.data["labels"].items():
        sent = np.take(table, np.frombuffer(getattr(layout, key), "<u2"))
        np.testing.assert_array_equal(sent, np.take(getattr(system, key), shown))
    high, speeds = view.data["bar"]["high"], np.linalg.norm(protein.velocities, axis=1)
    np.testing.assert_allclose(
        np.frombuffer(view.shades, "u1") / 255, np.minimum(speeds[shown] / high, 1), atol=0.01
    )
    mean = speeds[system.select("protein and resid 4")].mean()
    assert view.residue_shades[0] / 255 == pytest.approx(mean / high, abs=0.01)
    acceptors = md.analysis.hydrogen_bonds(protein, shown)[:, 1]
    assert len(acceptors) > 10 and sorted(atoms(view.hydrogen_bonds)[1::2]) == sorted(acceptors)


def test_a_bad_selection_is_explained_as_text_and_changes_nothing(drive, protein):
    ui = drive(protein).show().pause()
    ui.open("View")
    choose(ui, "Hide", "ions")
    for text, reason in {
        "<img src=x>": "<img src=x>",
        "resname XYZ": "no atom matches",
        "all": "left to see",
    }.items():
        choose(ui, "Hide", text)
        assert reason in ui.text("mdw-refusal") and "<img" not in ui.markup
        np.testing.assert_array_equal(ids(ui), protein.system.select("protein"))
    choose(ui, "Show water", True)
    np.testing.assert_array_equal(ids(ui), protein.system.select("not ions"))
    choose(ui, "Hide", "")
    assert len(ids(ui)) == len(protein.system) and not ui.text("mdw-refusal")


def test_branch_b_hides_the_same_atoms_and_is_centred_by_itself(drive, protein):
    ui = drive(protein).show()
    ui.open("Compare")
    ui["Fork"].click()
    eventually(lambda: "compare" in ui.frames[-1].extras)
    ui.pause().session.branch.positions = np.asarray(ui.session.branch.positions) + 1.7
    ui.open("View")
    choose(ui, "Hide", "not name CA")
    frame = ui.frames[-1]
    other = frame.extras["compare"]
    assert other.data["layoutSerial"] == frame.layoutSerial and "layout" in other.data["extras"]
    assert len(frame.positions) == 35
    np.testing.assert_allclose(np.frombuffer(other.positions, "<f4"), frame.positions.ravel(), atol=1e-3)


def test_the_secondary_structure_follows_an_edit_and_a_reset_at_once(drive, protein):
    ui = drive(protein).show().pause()
    folded = last(ui, "view").structure
    assert any(folded)
    protein.positions = 2 * np.asarray(protein.positions)
    eventually(lambda: not any(last(ui, "view").structure))
    ui["Reset"].click()
    eventually(lambda: last(ui, "view").structure == folded)


def test_residues_are_coloured_by_type_chain_and_place(drive, backend):
    ui = drive(coasting(together(villin("protein"), dna()), backend)).show().pause()
    ui.open("View")

    def labels(scheme):
        view = choose(ui, "Colour by", scheme)
        return [view.data["key"][shade]["label"] for shade in view.residue_shades]

    assert labels("Residue type")[:4] == ["Nonpolar", "Polar", "Acidic", "Acidic"]  # Leu-Ser-Asp-Glu
    assert labels("Residue type")[35:39] == ["A", "C", "G", "T, U"]
    assert labels("Chain") == ["Chain A"] * 35 + ["Chain B"] * 6
    assert [choose(ui, "Colour by", "Sequence").residue_shades[k] for k in (0, 34, 35, 40)] == [
        0,
        255,
        0,
        255,
    ]
    assert choose(ui, "Style", "Sticks").data["bar"]["ends"] == ["N", "C"]  # the user's choice stays
    bases = np.frombuffer(last(ui, "layout").bases, "<i4")[35:39]
    assert [ui.sim.system.names[atom] for atom in bases] == ["N1", "N3", "N1", "N3"]


def test_explore_and_a_preset_choose_how_it_opens(protein, monkeypatch):
    ui = opening(protein, style="sticks", hide="ions", water=True, contacts=True)
    data = last(ui, "view").data
    assert (data["style"], data["contacts"]["saltBridges"], "key" in data) == ("sticks", True, False)
    np.testing.assert_array_equal(ids(ui), protein.system.select("not ions"))

    about = presets.about("dimer")
    options = [("style", str, "sticks"), ("hide", str, "index 0")]
    hints = dataclasses.make_dataclass("Hints", options, bases=(type(about.view),), frozen=True)
    monkeypatch.setitem(presets.NOTES, "dimer", dataclasses.replace(about, view=hints()))
    ui = opening("dimer", style="balls", backend="cpu")
    assert (last(ui, "view").data["style"], ids(ui).tolist()) == ("balls", [1])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"style": "ribbon"}, "unknown style"),
        ({"style": "cartoon"}, "needs a protein"),
        ({"colour": "chain"}, "needs a protein"),
        ({"hide": "resnme HOH"}, "hide: .*resname"),
        ({"water": False}, "no atom would be left"),
    ],
)
def test_an_option_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        md.explore(coasting(villin("resid 40 to 50")), **options)


def test_virtual_sites_are_neither_sent_nor_saved(drive, backend):
    sim = coasting(md.build.water(216, model="tip4p/2005")[0], backend)
    ui, real = drive(sim).show().pause(), np.setdiff1d(np.arange(864), sim.system.sites)
    np.testing.assert_array_equal(ids(ui), real)
    assert [each["symbol"] for each in last(ui, "layout").data["elements"]] == ["H", "O"]
    assert len(ui.frames[-1].positions) == 648 and len(last(ui, "view").bonds) == 2 * 4 * 216
    assert "EP " not in sim.snapshot().write_html().split("addModel")[-1]
