"""Shear in real JupyterLab."""

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CELL = """import mdwidget as md
sim = md.presets.load("argon", backend="cpu", seed=1)
md.explore(sim)"""


def test_shear_brings_its_plots_and_the_camera_holds_still_through_a_flip(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        page = notebook.page
        stress = page.get_by_role("radio", name="Stress", exact=True)
        expect(stress).to_be_hidden()
        notebook.open_drawer("Conditions").get_by_label("Deform").check()
        stress.check()
        expect(page.locator(".mdw-chart-title")).to_have_text("Shear stress xy (bar)")
        notebook.pause()
        page.locator(".mdw-scene").press("Home")  # which ends the camera's glide
        cameras, tilts = [], []
        for strain in (0.45, 0.7):
            notebook.execute(
                f"sim.run(max(1, round(({strain} - sim.box[1, 0] / sim.box[0, 0]) / 0.06 / 0.008)))"
            )
            notebook.eventually(lambda: notebook.drawn_step == notebook.value("sim.step"))
            cameras.append(notebook.camera)
            tilts.append(notebook.value("sim.box[1, 0]"))
        assert tilts[0] > 0 > tilts[1]
        np.testing.assert_allclose(*cameras, atol=1e-4)

        page.get_by_role("radio", name="T, P").check()
        notebook.press("Tensor")
        expect(page.locator(".mdw-curve-key:visible")).to_have_text(["xx", "yy", "zz", "xy", "xz", "yz"])


def test_a_refusal_in_conditions_is_in_sight_and_moves_no_control(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        drawer = notebook.open_drawer("Conditions")
        deform = drawer.get_by_label("Deform")
        deform.check()
        notebook.eventually(lambda: notebook.value("sim.deformation is not None"))
        place = deform.bounding_box()
        notebook.press("Reverse time")
        expect(drawer.get_by_role("alert")).to_be_in_viewport(ratio=1)
        assert deform.bounding_box() == place


def test_the_tensor_charts_of_a_comparison_have_room(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        page = notebook.page
        notebook.open_drawer("Compare")
        notebook.press("Fork")
        page.get_by_role("radio", name="T, P").check()
        notebook.press("Tensor")
        expect(page.locator(".mdw-result")).to_contain_text("B: xx")
        expect(page.locator(".mdw-averaged")).to_contain_text("over")
        buttons = notebook.button("Restart").or_(
            notebook.button("Tensor")
        )  # read at once, since the row moves
        one, other = buttons.evaluate_all("all => all.map(each => each.getBoundingClientRect().y)")
        assert one == other
        assert min(area.bounding_box()["height"] for area in page.locator(".mdw-chart-area").all()) >= 75
