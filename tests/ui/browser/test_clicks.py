"""Clicks, typed numbers and the ways out of a blow-up, in JupyterLab."""

import re

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import middle

pytestmark = pytest.mark.browser

CELL = """import mdwidget as md
explorer = md.explore("salt", backend="cpu")
sim, session = explorer.simulation, explorer._session
explorer"""


@pytest.fixture(scope="module")
def opened(shared_notebook):
    with shared_notebook.showing(CELL, height=1000) as notebook:
        yield notebook


@pytest.fixture
def notebook(opened):
    opened.press("Play")
    opened.wait_for_motion()
    return opened


def readout(notebook, label):
    slider = notebook.page.locator(".widget-slider", has=notebook.page.get_by_text(label, exact=True))
    return slider.locator(".widget-readout")


def type_over(notebook, label, text, key="Enter"):
    readout(notebook, label).fill(text)
    notebook.page.keyboard.press(key)


def test_what_is_typed_is_what_runs_or_gets_a_reason(notebook):
    page, drawer = notebook.page, notebook.open_drawer("Conditions")
    type_over(notebook, "Time step", "2.5")
    expect(readout(notebook, "Time step")).to_have_text("2.5")
    type_over(notebook, "Temperature", "5000", key="Tab")
    expect(readout(notebook, "Temperature")).to_have_text("5000")
    type_over(notebook, "Temperature", "1,500")
    expect(page.locator(".mdw-notice")).to_contain_text("1500 or 1.5")
    expect(readout(notebook, "Temperature")).to_have_text("5000")
    assert notebook.value("[sim.integrator.dt, sim.integrator.temperature]") == [0.0025, 5000]
    type_over(notebook, "Temperature", "1300")
    type_over(notebook, "Time step", "3")
    expect(page.locator(".mdw-notice")).to_have_count(0)

    drawer.locator(".mdw-thermostats select").select_option("Velocity rescaling")
    drawer.get_by_label("Barostat").check()
    expect(
        drawer.locator(".mdw-slider", has_text="Pressure").locator(".noUi-target[disabled]")
    ).to_have_count(0)
    type_over(notebook, "Pressure", "9000")
    notebook.eventually(lambda: notebook.value("round(sim.barostat.pressure / md.units.bar)") == 9000)
    assert notebook.value("type(sim.integrator).__name__") == "VelocityRescaling"
    drawer.get_by_label("Barostat").uncheck()
    drawer.locator(".mdw-thermostats select").select_option("Langevin")


def test_with_no_thermostat_the_slider_follows_and_messages_pass(notebook):
    drawer = notebook.open_drawer("Conditions")
    drawer.get_by_label("Thermostat", exact=True).uncheck()
    notebook.press("Quench")
    expect(drawer).to_contain_text("Quenched to")
    expect(readout(notebook, "Temperature")).to_have_text(re.compile(r"^[4-9]\d\d$"))  # half comes back
    drawer.get_by_label("Thermostat", exact=True).check()
    expect(drawer).not_to_contain_text("Quenched to")
    type_over(notebook, "Temperature", "1300")
    notebook.eventually(lambda: notebook.value("sim.integrator.temperature") == 1300)


def test_a_click_changes_nothing_and_a_drag_is_one_entry(notebook):
    mouse, (x, y) = notebook.page.mouse, middle(notebook.page.locator(".mdw-scene"))
    revision = notebook.value("sim.revision")
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 1, y + 1)
    notebook.wait_for_motion()
    mouse.up()
    mouse.dblclick(x, y, delay=60)
    notebook.wait_for_motion()
    assert notebook.value("sim.revision") == revision
    before = notebook.value("sim.ledger()")
    mouse.down()
    mouse.move(x + 60, y, steps=4)
    notebook.eventually(lambda: notebook.value("abs(sim.ledger().get('drag', 0))") > 1)
    mouse.up()
    notebook.eventually(lambda: notebook.value("len(sim.interactions)") == 3)
    after = notebook.value("sim.ledger()")
    assert [after[key] for key in ("parameters", "edits")] == [before[key] for key in ("parameters", "edits")]


def test_averages_go_back_with_the_run(notebook):
    page = notebook.page
    page.locator(".mdw-plots").get_by_text("U(r), g(r)", exact=True).click()
    count = "session.feature(md.ui.explorer.Plots)._runs[0]._started('structure').analysis.samples"
    notebook.eventually(lambda: notebook.value(count) > 12)
    handle = notebook.open_drawer("Rewind").locator(".noUi-handle")
    handle.press("ArrowLeft")
    notebook.eventually(lambda: notebook.value("session.timeline.cursor") is not None)
    expect(page.locator(".mdw-plots")).to_contain_text(re.compile(r"\d+ samples over"))
    page.locator(".mdw-plots").get_by_text("Energy", exact=True).click()


def test_a_long_step_is_named_in_fs_and_its_button_mends_it(notebook):
    alert = notebook.page.locator(".mdw-alert")
    notebook.open_drawer("Conditions")
    type_over(notebook, "Time step", "24")
    expect(alert).to_contain_text("from 3 fs to 24 fs")
    notebook.press("Use 3 fs")
    expect(alert).to_have_count(0)
    expect(readout(notebook, "Time step")).to_have_text("3.0")
    notebook.wait_for_motion()


def test_a_tick_after_a_blow_up_is_marked(notebook):
    page = notebook.page
    page.get_by_label("Repulsion", exact=True).uncheck()
    expect(page.locator(".mdw-alert")).to_contain_text("you unticked Repulsion")
    page.get_by_label("Repulsion", exact=True).check()
    expect(page.locator("[data-captions]").first).to_have_attribute(
        "data-captions", re.compile(r"off[,;] on$")
    )


def test_b_keeps_its_difference_and_the_copy_names_its_branch(notebook):
    notebook.open_drawer("Compare").locator("select").select_option("Attraction")
    notebook.press("Fork")
    notebook.eventually(lambda: notebook.value("sum(bool(e.branch) for e in session.timeline.entries)") > 4)
    notebook.open_drawer("Rewind").locator(".noUi-handle").press("Home")
    notebook.eventually(lambda: notebook.value("session.timeline.cursor == session.timeline.first"))
    notebook.press("Go on from here")
    notebook.wait_for_motion()
    expect(notebook.page.locator(".mdw-stage")).to_contain_text("B: without Attraction")
    drawer = notebook.open_drawer("Export")
    notebook.press("Copy as Python")
    expect(drawer).to_contain_text("This is branch A")
