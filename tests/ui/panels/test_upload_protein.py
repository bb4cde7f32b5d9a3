"""The offer of a force field, above the illustrative model of a protein's file."""

import threading

import pytest
from support.entries import molecule, text, villin
from ui.driver import Driver, eventually, widget_threads
from ui.monkey import upload

import mdwidget as md
from mdwidget.ui.jupyter.widgets import open_widgets
from mdwidget.ui.panels import upload_protein
from mdwidget.ui.panels.upload import UploadButton

pytestmark = pytest.mark.slow

PEPTIDE = villin(2, 5)
WITH_LIGAND = PEPTIDE + molecule("<b>", 301, PEPTIDE[0].position + 9, C1=(0, 0, 0), O1=(1.4, 0, 0))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "two.pdb").write_text(text(villin(20, 22), PEPTIDE))
    return tmp_path / "two.pdb"


def prepared(ui):
    eventually(lambda: ui.explorer.simulation is not ui.sim)
    eventually(lambda: "mdwidget-protein" not in [thread.name for thread in widget_threads()])
    return Driver(ui.explorer).show()


def test_an_upload_is_prepared_once_its_ligand_is_given_up(drive):
    before, first = set(open_widgets()), drive("dimer")
    first.open("Your molecule")
    upload(first.all(UploadButton)[0], "<i>$x$.pdb", text(WITH_LIGAND).encode())
    ui = Driver(first.explorer).show()
    ui["Simulate"].click()
    refusal = eventually(lambda: ui.text("mdw-refusal tex2jax_ignore"))
    assert (
        "no parameters for <b> A:301" in refusal and "leave_out" not in refusal and "<b> A" not in ui.markup
    )
    ui.wait_for_motion()
    ui["Go on without <b>"].click()
    new = prepared(ui)
    new.wait_for_motion()
    assert "solvent" in new.sim.enabled and "<b>" not in new.sim.system.residue_names
    shown = new.text("mdw-about")
    assert shown.startswith("<i>$x$.pdb") and "ff14SB" in shown and "as asked: <b> A:301" in shown
    assert "<i>" not in new.markup and "real force field" not in new.markup
    ui.explorer.close()
    assert set(open_widgets()) <= before


def test_explore_offers_it_for_the_same_model_with_a_choice(drive, path):
    explorer = md.explore(path, frame=1, backend="cpu")
    try:
        ui = Driver(explorer)
        _, solvent = ui.all(upload_protein.widgets.Dropdown)[:2]
        solvent.value = "in a vacuum"
        ui["Simulate"].click()
        sim = prepared(ui).sim
        assert sim.system.residue_names[0] == "SER" and sim.enabled[-1] == "electrostatics"
    finally:
        explorer.close()


def test_nothing_is_offered_without_a_protein_or_without_upload(drive, path, tmp_path):
    (tmp_path / "ligand.pdb").write_text(text(WITH_LIGAND[-2:]))
    for ui in drive(tmp_path / "ligand.pdb"), drive(path, ["play", "caption"]):
        assert "Illustrative" in ui.markup and "real force field" not in ui.markup


def test_the_model_plays_meanwhile_and_closing_ends_the_work(drive, path, monkeypatch):
    go_on, stages = threading.Event(), []

    def slowly(*arguments, progress, **keywords):
        def stage(name):
            progress(name)
            stages.append(name)
            go_on.wait(60)

        return md.protein(*arguments, progress=stage, **keywords)

    monkeypatch.setattr(upload_protein, "protein", slowly)
    ui = drive(path).show()
    ui["Simulate"].click()
    ui["Simulate"].click()
    ui.wait_for_motion()
    eventually(lambda: "Reading" in ui.text("mdw-notice tex2jax_ignore"))
    ui.explorer.close()
    go_on.set()
    eventually(lambda: "mdwidget-protein" not in [thread.name for thread in widget_threads()])
    assert stages == ["Reading"] and ui.explorer.simulation is ui.sim
