"""Opening a user's own structure, by name and with the button."""

import ipywidgets
import pytest
from ipywidgets.widgets.widget import _instances
from ui.driver import Driver, eventually, widget_threads
from ui.monkey import upload

import mdwidget as md
from mdwidget.ui.upload import Chooser

WATER = b"3\n\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0\n"
TWO_PLACES = b"""\
ATOM      1  N   SER A   1       0.000   0.000   0.000  1.00  0.00           N
ATOM      2  CA ASER A   1       1.450   0.000   0.000  0.60  0.00           C
ATOM      3  CA BSER A   1       1.400   0.400   0.000  0.40  0.00           C
END
"""


def send(ui, name, content):
    ui.open("Your molecule")
    upload(ui.all(Chooser)[0], name, content)


@pytest.mark.parametrize("kind", [str, lambda path: path, md.read], ids=["str", "Path", "System"])
def test_a_structure_plays_and_is_labelled(drive, tmp_path, kind):
    (tmp_path / "water.xyz").write_bytes(WATER)
    ui = drive(kind(tmp_path / "water.xyz")).show()
    ui.wait_for_motion()
    assert "Illustrative" in ui.text("mdw-about")
    labels = [box.description for box in ui.all(ipywidgets.Checkbox)]
    assert labels == ["Bonds", "Angles", "Repulsion", "Attraction"]


def test_ase_atoms_open_and_only_true_bonds_get_sticks(drive):
    ui = drive(pytest.importorskip("ase.build").molecule("C6H6")).show()
    assert "Torsions" in ui.sim.enabled
    assert len(ui.frames[-1].extras["view"].bonds) == 12 * 2 * 2


def test_an_unknown_string_is_neither_a_preset_nor_a_file():
    with pytest.raises(ValueError, match=r"no such preset.*no such file.*did you mean 'salt'"):
        md.explore("slat")


def test_an_upload_takes_the_place_of_the_run(drive):
    before = set(_instances)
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
    assert [type(_instances[key]).__name__ for key in set(_instances) - before] == []


def test_a_saved_run_opens_by_name_and_by_upload(drive, tmp_path):
    sim = md.presets.load("dimer", backend="cpu")
    sim.run(7)
    sim.save(tmp_path / "run.npz")
    assert drive(str(tmp_path / "run.npz")).sim.step == 7
    ui = drive()
    send(ui, "run.npz", (tmp_path / "run.npz").read_bytes())
    assert (ui.explorer.simulation.step, ui.explorer.simulation.system.n_atoms) == (7, 2)


def test_a_bad_file_is_refused_by_name_and_loses_nothing(drive):
    ui = drive().show()
    for name, content in [
        ("<i>cut</i>.xyz", WATER[:14]),
        ("empty.pdb", b""),
        ("no ending", WATER),
        ("run.npz", WATER),
        ("large.xyz", bytes(10_000_001)),
    ]:
        send(ui, name, content)
        assert f"{name} was not opened" in ui.text("mdw-refusal tex2jax_ignore")
        assert "<i>" not in ui.markup and "upload." not in ui.markup
    assert "10 MB" in ui.text("mdw-refusal tex2jax_ignore")
    assert ui.explorer.simulation is ui.sim
    ui.wait_for_motion()
