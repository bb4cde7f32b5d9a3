"""A crystal's structure, defects and slice in real JupyterLab."""

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CELL = """import ase.build, mdwidget as md
atoms = ase.build.bulk("Si", cubic=True) * 3
atoms.pbc = False
terms = md.StillingerWeberPair(), md.StillingerWeberTriplet()
sim = md.Simulation(md.from_ase(atoms), terms, backend="cpu")
md.explore(sim, colour="crystal structure")"""


def test_the_legend_counts_structures_and_the_camera_holds_still_as_atoms_are_left_out(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        notebook.pause()
        legend, drawer = notebook.page.locator(".mdw-legend"), notebook.open_drawer("View")
        expect(legend.locator(".mdw-element")).to_have_text(["diamond 64", "other 152"])
        camera = notebook.camera
        drawer.get_by_label("Hide perfect crystal").check()
        expect(legend).to_contain_text("152 of 216 atoms")
        expect(drawer.get_by_text("Position", exact=True)).to_be_hidden()
        drawer.get_by_label("Slice").select_option("Across y")
        expect(legend).to_contain_text("A slice across y")
        expect(drawer.get_by_text("Position", exact=True)).to_be_visible()
        assert notebook.camera == pytest.approx(camera, abs=0.05)
