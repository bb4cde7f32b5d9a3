"""Picking atoms in the view, and the plots of observables, in a real browser."""

import re

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import picture

pytestmark = pytest.mark.browser

NAME = "<img src=x onerror=alert(1)> $x$"
# Four atoms that lie apart when seen flat, and are too heavy to move. The first is fixed.
CELL = f"""
import mdwidget as md
positions = [(0.3, 1.5, 1.5), (1.1, 1.0, 1.2), (1.9, 2.0, 1.5), (2.7, 1.5, 2.0)]
system = md.System(positions, box=(3, 3, 3), mass=1e6, sigma=0.3, fixed=[0])
sim = md.Simulation(system, md.LennardJones(cutoff=0.5), md.VelocityVerlet(0.001), "cpu", seed=1)
name = {NAME!r}
md.explore(sim)
"""


@pytest.fixture
def notebook(shared_notebook):
    with shared_notebook.showing(CELL, height=900) as notebook:
        yield notebook


def pixels(notebook):
    """Where each atom is on the screen, once the view is flat."""
    notebook.open_drawer("View").get_by_label("Flat view").check()
    scene = notebook.page.locator(".mdw-scene").first

    def outline():
        box = scene.locator(".mdw-back .mdw-box, .mdw-front .mdw-box").evaluate_all(
            "paths => paths.map(path => path.getAttribute('d')).join()"
        )
        corners = np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", box), float)
        return len(np.unique(corners, axis=0)) == 4 and (corners.min(axis=0), corners.max(axis=0))

    (left, top), (right, bottom) = notebook.eventually(outline)
    place = scene.bounding_box()
    return [
        (place["x"] + left + (right - left) * x / 3, place["y"] + bottom - (bottom - top) * y / 3)
        for x, y, _ in notebook.value("sim.system.positions.tolist()")
    ]


def test_clicks_and_taps_pick_atoms_but_drags_do_not(notebook):
    page, atoms = notebook.page, pixels(notebook)
    label, title = page.locator(".mdw-measured"), page.locator(".mdw-chart-title")
    page.mouse.click(*atoms[0])
    expect(label).to_have_text("Atom 0")
    page.touchscreen.tap(*atoms[3])
    expect(title).to_have_text("distance 0-3 (nm)")
    expect(label).to_have_text(f"{np.hypot(0.6, 0.5):.3f} nm")  # through the box's face
    page.get_by_role("button", name="Undo").tap()
    expect(page.locator(".mdw-energies")).to_be_visible()

    for atom in atoms[1:]:
        page.mouse.click(*atom)
    expect(title).to_have_text("torsion 0-1-2-3 (rad)")
    degrees = np.degrees(notebook.value("md.cv.torsion(0, 1, 2, 3)(sim)"))
    expect(label).to_have_text(f"{degrees:.0f}°".replace("-", "−"))
    page.mouse.move(*atoms[2])
    page.mouse.down()
    page.mouse.move(atoms[2][0] + 30, atoms[2][1])
    notebook.eventually(lambda: "mdwidget:hand" in notebook.value("sim.enabled"))
    page.mouse.up()
    page.keyboard.press("Escape")
    expect(page.locator(".mdw-picking")).to_be_hidden()
    assert notebook.value("list(sim.observables)") == ["torsion 0-1-2-3"]
    page.get_by_role("button", name="Remove").click()
    expect(label).to_have_count(0)
    expect(page.locator(".mdw-own-pages")).to_be_hidden()


def test_a_users_name_stays_text_in_a_plot_and_a_map(notebook):
    page = notebook.page
    notebook.execute(
        "sim.observe(name, lambda sim: sim.step % 7, 1); sim.observe('b', lambda sim: sim.step % 3, 1)"
    )
    page.get_by_role("radio", name=NAME).check()
    expect(page.locator(".mdw-chart-title")).to_have_text(NAME)
    page.get_by_label("Plot it against").select_option(label="Against b")
    area = page.get_by_role("img", name=f"Probability density over b and {NAME}")
    notebook.eventually(lambda: (np.ptp(picture(area), axis=2) > 0.3).mean() > 0.1)
    expect(page.locator(".mdw-explorer img")).to_have_count(0)
    page.get_by_label("More plots").select_option(label="Density profile")
    expect(page.locator(".mdw-chart-title")).to_contain_text("Density")
    expect(page.locator(".mdw-pages :checked")).to_have_count(0)
