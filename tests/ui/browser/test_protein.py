"""A protein in JupyterLab: its cartoon, the names under the pointer, and pulling it among hidden atoms."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import picture

from mdwidget.forces.transient import DRAG_SPRING

pytestmark = pytest.mark.browser

# Water comes first, so that no atom's place in a frame is its index. Above a helix lie two paired strands.
# No force acts, and the protein lies across the faces of its box.
CELL = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import numpy as np, mdwidget as md
from support.proteins import *
strand = glycines(8, -119, 113)
chains = glycines(14, -57, -47) - [0, 1.2, 0], strand + [0, 0.5, 0], strand + [0, 0.98, 0]
parts = [system_of(trajectory_of(each)) for each in chains]
system = together(villin("resid 40 to 60"), *parts, box=[6, 6, 6])
sim = coasting(system, chains=["<b>" if chain == "D" else chain for chain in system.chains])
alpha = sim.system.select("name CA").tolist()
explorer = md.explore(sim)
explorer
"""
DRAWN = "(np.asarray(sim.positions) - np.mean(sim.positions[63:], axis=0) + 3)"
ON_SCREEN = """(canvas, [x, y, z]) => {
    const seen = canvas._3dmol_viewer.modelToScreen({x: 10 * x, y: 10 * y, z: 10 * z});
    return [seen.x, seen.y];
}"""


@pytest.fixture(scope="module")
def notebook(shared_notebook):
    with shared_notebook.showing(CELL, height=900) as notebook:
        yield notebook


@pytest.fixture
def scene(notebook):
    notebook.execute("sim.reset()")
    notebook.wait_for_motion()
    return notebook.page.locator(".mdw-scene")


def pixel(notebook, *residues):
    """On the page: the mean of these residues' alpha carbons."""
    point = notebook.value(f"{DRAWN}[np.take(alpha, {residues})].mean(axis=0).tolist()")
    return notebook.page.locator(".mdw-canvas canvas").evaluate(ON_SCREEN, point)


def helix_and_strand(scene):
    """How many pixels have the colour of each."""
    red, green, blue = picture(scene)[26:-44].transpose(2, 0, 1)
    return ((blue > 1.5 * green) & (red > 1.2 * green)).sum(), ((green > 2.5 * blue) & (red > green)).sum()


def test_the_cartoon_follows_the_structure_and_gives_way_to_atoms(notebook, scene):
    notebook.eventually(lambda: min(helix_and_strand(scene)) > 1000)
    expect(scene).to_contain_text("120 of 183 atoms")
    notebook.execute("sim.positions[-32:, 1] += 0.4")
    notebook.eventually(lambda: (seen := helix_and_strand(scene))[0] > 1000 and seen[1] < 20)
    notebook.execute("sim.positions = 2 * np.asarray(sim.positions)")
    notebook.eventually(lambda: helix_and_strand(scene)[0] < 20)
    red, green, _ = picture(scene)[26:-44].transpose(2, 0, 1)
    assert (red > 2.5 * green).sum() > 50  # oxygens


def test_the_mouse_and_a_finger_name_a_residue_and_pick_its_atom(notebook, scene):
    page, name = notebook.page, scene.locator(".mdw-residue")
    scene.press("Home")
    page.mouse.move(*pixel(notebook, 25))
    expect(name).to_have_text("GLY 4, chain <b>")
    page.mouse.move(*pixel(notebook, 13, 14))  # where a ribbon would join two chains
    expect(name).to_be_hidden()
    page.touchscreen.tap(*pixel(notebook, 17))
    expect(name).to_have_text("GLY 4, chain C")
    page.mouse.click(*pixel(notebook, 25))
    alpha = notebook.value("alpha")
    notebook.eventually(
        lambda: notebook.value("list(sim.observables)") == [f"distance {alpha[17]}-{alpha[25]}"]
    )
    expect(scene.locator(".mdw-measured")).to_have_text("0.480 nm")
    notebook.press("Done")
    notebook.press("Remove")


def test_a_pull_takes_the_right_atom_to_the_pointer(notebook, scene):
    mouse, before = notebook.page.mouse, np.array(notebook.value("np.asarray(sim.positions).tolist()"))
    scene.press("Home")
    start, end = pixel(notebook, 25), pixel(notebook, 17)
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=2)
    atom, target = notebook.value("[alpha[25], alpha[17]]")
    notebook.eventually(
        lambda: np.linalg.norm(notebook.value(f"sim.positions[{atom}].tolist()") - before[target]) < 0.12
    )
    mouse.up()
    notebook.eventually(lambda: notebook.value(f"{DRAG_SPRING!r} not in sim.enabled"))


def test_the_drawer_restyles_and_hides(notebook, scene):
    drawer = notebook.open_drawer("View")
    hide = drawer.get_by_label("Hide")
    hide.fill("chain B and")
    hide.press("Enter")
    expect(drawer.get_by_role("alert")).to_contain_text("Not hidden")
    hide.fill("chain B")
    hide.press("Enter")
    notebook.eventually(lambda: (seen := helix_and_strand(scene))[0] < 20 and seen[1] > 1000)
    drawer.get_by_label("Show water").check()
    expect(scene).to_contain_text("127 of 183 atoms")
    drawer.get_by_label("Hydrogen bonds and salt bridges").check()
    expect(scene).to_contain_text("0 salt bridges")
    drawer.get_by_label("Style").select_option("Sticks")
    expect(drawer.get_by_label("Colour by")).to_have_value("Element")
    notebook.eventually(lambda: helix_and_strand(scene)[1] < 20)


@pytest.mark.parametrize("call", ["snapshot()", "replay(2, every=1)"])
def test_a_saved_view_has_the_cartoon(notebook, call):
    notebook.execute("sim.reset()")
    cell = "{cell_type: 'code', source, metadata: {trusted: true}}"
    notebook.page.evaluate(
        f"source => void notebook.content.model.sharedModel.insertCell(1, {cell})", f"sim.{call}"
    )
    notebook.run_cell(1)
    canvas = notebook.page.locator(".jp-CodeCell").nth(1).locator("canvas")
    notebook.eventually(lambda: min(helix_and_strand(canvas)) > 1000)
    assert canvas.evaluate("c => c._3dmol_viewer.selectedAtoms({chain: '<b>', atom: 'CA'}).length") == 8
    notebook.page.evaluate("notebook.content.model.sharedModel.deleteCell(1)")
    assert notebook.errors == []
