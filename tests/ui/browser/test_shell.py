"""The layout, the keyboard, Rewind and Compare, in real JupyterLab."""

import re

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CELLS = (
    'import mdwidget as md\nexplorer = md.explore("salt", backend="cpu")\n'
    "sim = explorer.simulation; explorer",
    'explorer.close(); md.explore("dimer", backend="cpu", controls=["play"])',
)
DRAWERS = ["Terms", "Conditions", "View", "Rewind", "Compare", "Export", "Kernel source", "Your molecule"]


@pytest.fixture
def notebook(shared_notebook):
    with shared_notebook.showing(*CELLS) as notebook:
        yield notebook


def button(within, label):
    return within.locator("button:visible:not(.mdw-tab)", has_text=re.compile(f"^\\s*{label}$"))


def test_every_drawer_fits_a_projector_and_a_narrow_window_and_controls_can_be_left_out(notebook):
    page = notebook.page
    notebook.pause()
    expect(page.locator(".mdw-tab")).to_have_text(DRAWERS)
    expect(page.locator(".mdw-drawer")).to_have_count(0)
    for title in DRAWERS:
        drawer = notebook.open_drawer(title)
        name = "upload" if title == "Your molecule" else title.split()[-1].lower()
        expect(page.locator(f".mdw-open.mdw-drawer-{name}")).to_be_visible()
        for part in (drawer, page.locator(".mdw-stage"), button(page, "Play")):
            expect(part).to_be_in_viewport(ratio=0.99)

    notebook.command("application:toggle-left-area")
    page.set_viewport_size({"width": 480, "height": 720})
    for title in DRAWERS:
        notebook.open_drawer(title)
        name = "upload" if title == "Your molecule" else title.split()[-1].lower()
        drawer = page.locator(f".mdw-open.mdw-drawer-{name}")
        for part in (drawer, page.locator(".mdw-explorer")):
            notebook.eventually(lambda part=part: part.evaluate("e => e.scrollWidth <= e.clientWidth"))
    scene, plots = (page.locator(part).bounding_box() for part in (".mdw-scene", ".mdw-plots"))
    assert plots["y"] >= scene["y"] + scene["height"]
    page.set_viewport_size({"width": 1280, "height": 720})
    notebook.command("application:toggle-left-area")

    notebook.run_cell(1)
    expect(page.locator(".mdw-explorer button:visible")).to_have_text(["Play", "Pause"])
    notebook.wait_for_motion()
    assert page.locator(".mdw-scene").bounding_box() == page.locator(".mdw-stage").bounding_box()


def test_the_keyboard_alone_works_the_controls_and_rewinds(notebook):
    page, keys = notebook.page, notebook.page.keyboard
    status = page.locator(".mdw-status")

    def tab_to(control):
        for _ in range(30):
            keys.press("Tab")
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            if control.evaluate("e => e === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {control}")

    button(page, "Play").focus()
    tab_to(button(page, "Pause"))
    keys.press("Enter")
    expect(status).to_contain_text("paused")
    tab_to(page.locator(".mdw-temperature .noUi-handle"))
    expect(page.get_by_role("slider", name="Temperature")).to_be_focused()
    keys.press("ArrowUp")
    notebook.eventually(lambda: notebook.value("sim.integrator.temperature") > 1300)
    tab_to(page.get_by_label("Attraction"))
    keys.press("Space")
    expect(status).to_contain_text("(repulsion, damped_coulomb)")
    latest = notebook.value("sim.step")

    tab_to(page.locator(".mdw-tab", has_text="Rewind"))
    keys.press("Enter")
    handle = page.locator(".mdw-drawer-rewind .noUi-handle")
    expect(handle).to_be_visible()
    tab_to(handle)
    keys.press("Home")
    notebook.eventually(lambda: notebook.drawn_step == 0)
    expect(page.get_by_label("Attraction")).to_be_checked()
    expect(page.locator(".mdw-temperature .widget-readout")).to_have_text("1300")
    keys.press("End")
    notebook.eventually(lambda: notebook.drawn_step == latest)
    expect(page.get_by_label("Attraction")).not_to_be_checked()

    track = page.locator(".mdw-drawer-rewind .noUi-base")
    handle.drag_to(track, target_position={"x": 3, "y": 2}, force=True)
    notebook.eventually(lambda: notebook.drawn_step < latest)
    button(page, "Go on from here").click()
    notebook.wait_for_motion()
    expect(handle).to_have_attribute("aria-valuenow", re.compile("^100"))


def test_a_comparison_shows_two_scenes_survives_a_blow_up_and_keeps_b(notebook):
    page = notebook.page
    scenes = page.locator(".mdw-scene")
    drawer = notebook.open_drawer("Compare")
    drawer.get_by_label("Switch in B").select_option(label="Repulsion")
    button(drawer, "Fork").click()
    expect(page.locator(".mdw-alert")).to_contain_text("Branch B blew up")
    expect(page.locator(".mdw-branch-label")).to_have_text(["A", "B: without Repulsion"])
    button(page.locator(".mdw-banner"), "Rewind").click()
    expect(drawer.get_by_label("Repulsion in B")).to_be_checked()

    drawer.get_by_label("Damped Coulomb in B").uncheck()
    expect(page.locator(".mdw-branch-label").last).to_have_text("B: without Damped Coulomb")
    button(page, "Play").click()
    notebook.wait_for_motion()
    notebook.pause()
    expect(scenes.last).to_have_attribute("data-step", str(notebook.drawn_step))
    a, b = (scene.bounding_box() for scene in scenes.all())
    assert a["y"] == b["y"] and a["x"] + a["width"] <= b["x"]

    button(drawer, "Keep B").click()
    expect(scenes).to_have_count(1)
    expect(page.get_by_label("Damped Coulomb", exact=True)).not_to_be_checked()
    assert notebook.value("[sim is explorer.simulation, sim.enabled]") == [True, ["repulsion", "attraction"]]
    button(drawer, "Fork").click()
    expect(scenes).to_have_count(2)
    button(drawer, "Keep A").click()
    expect(scenes).to_have_count(1)
    notebook.wait_for_motion()
