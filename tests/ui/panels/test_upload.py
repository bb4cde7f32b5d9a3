"""Opening a user's own structure, by name and with the button."""

import re

import ipywidgets
import pytest
from ui.driver import Driver, eventually, widget_threads
from ui.monkey import upload

import mdwidget as md
from mdwidget.ui.jupyter.widgets import open_widgets
from mdwidget.ui.panels.upload import UploadButton

WATER = b"3\n\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0\n"
TWO_PLACES = b"""\
ATOM      1  N   SER A   1       0.000   0.000   0.000  1.00  0.00           N
ATOM      2  CA ASER A   1       1.450   0.000   0.000  0.60  0.00           C
ATOM      3  CA BSER A   1       1.400   0.400   0.000  0.40  0.00           C
END
"""


def send(ui, name, content):
    ui.open("Your molecule")
    upload(ui.all(UploadButton)[0], name, content)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [str, lambda path: path, md.read], ids=["str", "Path", "System"])
def test_a_structure_plays_and_is_labelled(drive, tmp_path, kind):
    (tmp_path / "water.xyz").write_bytes(WATER)
    ui = drive(kind(tmp_path / "water.xyz")).show()
    ui.wait_for_motion()
    assert "Illustrative" in ui.text("mdw-about")
    labels = [box.description for box in ui.all(ipywidgets.Checkbox)]
    assert labels == ["Bonds", "Angles", "Repulsion", "Attraction"]


@pytest.mark.slow
def test_ase_atoms_open_and_only_true_bonds_get_sticks(drive):
    ui = drive(pytest.importorskip("ase.build").molecule("C6H6")).show()
    assert "Torsions" in ui.sim.enabled
    assert len(ui.frames[-1].extras["view"].bonds) == 12 * 2 * 2


@pytest.mark.slow
def test_an_unknown_string_is_neither_a_preset_nor_a_file():
    with pytest.raises(ValueError, match=r"no such preset.*no such file.*did you mean 'salt'"):
        md.explore("slat")


@pytest.mark.slow
def test_an_upload_takes_the_place_of_the_run(drive):
    before = set(open_widgets())
    ui = drive().show()
    old = set(widget_threads())
    send(ui, "../../<b>$x$</b>.PDB", TWO_PLACES)
    new = Driver(ui.explorer).show()
    new.wait_for_motion()
    assert new.sim.system.elements == ("N", "C")
    assert new.text("mdw-about").startswith("../../<b>$x$</b>.PDB") and "<b>$" not in new.markup
    assert "alternate" in new.text("mdw-note") and "upload" not in new.text("mdw-note")
    eventually(lambda: not old & set(widget_threads()))
    ui.explorer.close()
    assert [type(open_widgets()[key]).__name__ for key in set(open_widgets()) - before] == []


def test_a_saved_run_opens_by_name_and_by_upload(drive, tmp_path):
    sim = md.presets.load("dimer", backend="cpu")
    sim.run(7)
    sim.save(tmp_path / "run.npz")
    assert drive(str(tmp_path / "run.npz")).sim.step == 7
    ui = drive()
    send(ui, "run.npz", (tmp_path / "run.npz").read_bytes())
    assert (ui.explorer.simulation.step, ui.explorer.simulation.system.n_atoms) == (7, 2)


@pytest.mark.slow
def test_a_bad_file_is_refused_by_name_and_loses_nothing(drive):
    ui = drive().show()
    for name, content in [
        ("<i>cut</i>.xyz", WATER[:14]),
        ("empty.pdb", b""),
        ("no ending", b"no atoms"),
        ("run.npz", WATER),
        ("large.xyz", bytes(10_000_001)),
    ]:
        send(ui, name, content)
        assert f"{name} was not opened" in ui.text("mdw-refusal tex2jax_ignore")
        assert "<i>" not in ui.markup and "upload." not in ui.markup
    assert "10 MB" in ui.text("mdw-refusal tex2jax_ignore")
    assert ui.explorer.simulation is ui.sim
    ui.wait_for_motion()


def dump(*steps):
    frame = "ITEM: TIMESTEP\n{0}\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp pp\n" + "0 30\n" * 3
    frame += "ITEM: ATOMS id type x y z\n1 1 5 5 5\n2 2 5 5 {1}\n"
    return "".join(frame.format(step, 9 + step) for step in steps).encode()


def notes(ui):
    return Driver(ui.explorer).text("mdw-note")


@pytest.mark.slow
def test_the_drawer_takes_what_the_notes_advise(drive):
    ui = drive("dimer")
    send(ui, "run.lammpstrj", dump(0, 1, 2))
    advice = notes(ui)
    assert "holds 3 structures, and this is the first" in advice and "Structure set to 2" in advice
    assert "Units set to 'lj'" in advice and "Elements filled in" in advice and "=" not in advice
    ui = Driver(ui.explorer)
    ui.open("Your molecule")
    ui["Structure"].value, ui["Units"].value, ui["Elements"].value = "2", "lj", "1 = Ar, 2=Kr"
    send(ui, "run.lammpstrj", dump(0, 1, 2))
    system = ui.explorer.simulation.system
    assert system.elements == ("Ar", "Kr") and system.positions[1, 2] == pytest.approx(10)
    assert notes(ui) == "This is its structure 2."


@pytest.mark.slow
def test_explore_takes_what_its_notes_advise(tmp_path):
    (path := tmp_path / "run.txt").write_bytes(dump(0, 1))
    explorer = md.explore(path, format="dump", frame=1, units="real", elements={"1": "Ar", "2": "Kr"})
    assert explorer.simulation.system.positions[1, 2] == pytest.approx(1.0)
    explorer.close()
    with pytest.warns(UserWarning, match="holds 2 structures.*frame=1"):
        md.elastic_model(path, format="dump", units="real", elements={"1": "Ar", "2": "Kr"})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["no ending", "water.txt", "water.pdb"])
def test_a_misnamed_file_is_read_by_its_content(drive, name):
    ui = drive("dimer")
    send(ui, name, WATER)
    assert ui.explorer.simulation.system.n_atoms == 3 and "read as xyz" in notes(ui)


@pytest.mark.slow
def test_a_refusal_names_only_what_the_drawer_has(drive):
    ui = drive("dimer")
    ui.open("Your molecule")
    for label, value, name, content, advice in [
        ("Structure", "", "notes.txt", b"no atoms", "Rename it to end in .pdb"),
        ("Structure", "", "run.npz", WATER, "rename it to end as its format does"),
        ("Structure", "0", "a.xyz", WATER, "a whole number from 1"),
        ("Structure", "2", "a.xyz", WATER, "has only one structure"),
        ("Structure", "3", "a.xyz", 2 * WATER, "has only 2 structures"),
        ("Units", "lj", "a.pdb", TWO_PLACES, "set Units to Automatic"),
        ("Units", "bohr", "a.dump", dump(0), "'bohr'"),
        ("Elements", "<b>O", "a.xyz", WATER, "Elements has '<b>O'"),
        ("Elements", "Q=O", "a.xyz", WATER, "Elements names"),
    ]:
        before, ui[label].value = ui[label].value, value
        send(ui, name, content)
        refusal = ui.text("mdw-refusal tex2jax_ignore")
        assert advice in refusal and "<b>O" not in ui.markup
        assert not re.search(r"(format|units|elements|frame)=|md\.read", refusal)
        ui[label].value = before
