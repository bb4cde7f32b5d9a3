"""The scene and the View drawer in JupyterLab, by mouse, finger and keyboard."""

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import middle, picture

from mdwidget.forces.transient import DRAG_SPRING

pytestmark = pytest.mark.browser

# At rest and with no forces, so that only a drag moves an atom. The bond crosses a face of the box.
CELL = """
import mdwidget as md
points = [[2, 2, 2], [0.2, 1, 2], [3.8, 1, 2]]
system = md.System(points, box=[4, 4, 4], sigma=0.6, charge=[0, 1, -1])
sim = md.Simulation(system, md.HarmonicBond([[1, 2]], r0=0.4, k=100.0), backend="cpu")
md.explore(sim)
"""
HELD = f"{DRAG_SPRING!r} in sim.enabled"


def coloured(scene):
    """Which pixels have a hue, away from the frame of focus and the words."""
    mask = np.ptp(picture(scene), axis=2) > 0.12
    mask[:26] = mask[-26:] = mask[:, :4] = mask[:, -4:] = False
    return mask


@pytest.fixture(scope="module")
def notebook(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        yield notebook


@pytest.fixture
def scene(notebook):
    notebook.execute("sim.reset()")
    scene = notebook.page.locator(".mdw-scene")
    scene.press("Home")
    notebook.wait_for_motion()
    return scene


def test_the_mouse_pulls_an_atom_to_the_pointer_and_the_background_turns(notebook, scene):
    mouse, (x, y), opening = notebook.page.mouse, middle(scene), notebook.camera
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 40, y - 50, steps=3)
    expect(scene.locator(".mdw-spring")).to_have_count(1)

    def under_the_pointer():
        mask = coloured(scene)
        offsets = np.argwhere(mask) - np.divide(mask.shape, 2) - [-50, 40]
        near = offsets[np.hypot(*offsets.T) < 30]
        return len(near) > 50 and np.hypot(*near.mean(axis=0)) < 3

    notebook.eventually(under_the_pointer)
    assert notebook.value(HELD)
    mouse.up()
    notebook.eventually(lambda: not notebook.value(HELD))
    assert notebook.camera == opening

    scene.drag_to(scene, source_position={"x": 8, "y": 60}, target_position={"x": 60, "y": 90})
    notebook.eventually(lambda: notebook.camera[4:] != opening[4:])
    mouse.wheel(0, -200)
    notebook.eventually(lambda: notebook.camera[3] > opening[3])
    scene.dblclick(position={"x": 8, "y": 60})
    notebook.eventually(lambda: notebook.camera == opening)


def test_a_finger_pulls_and_two_zoom(notebook, scene):
    devtools, (x, y) = notebook.page.context.new_cdp_session(notebook.page), middle(scene)

    def touch(kind, *offsets):
        points = [{"x": x + dx, "y": y + dy, "id": k} for k, (dx, dy) in enumerate(offsets)]
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch("touchStart", (0, 0))
    touch("touchMove", (0, -50))
    notebook.eventually(lambda: notebook.value("sim.positions[0, 1]") > 2.5)
    touch("touchEnd")
    notebook.eventually(lambda: not notebook.value(HELD))
    opening = notebook.camera
    touch("touchStart", (-100, 0), (100, 0))
    touch("touchMove", (-140, 0), (140, 0))
    touch("touchEnd")
    notebook.eventually(lambda: notebook.camera[3] > opening[3])


def test_the_keyboard_turns_zooms_and_pulls(notebook, scene):
    keyboard, opening = notebook.page.keyboard, notebook.camera
    keyboard.press("ArrowDown")
    keyboard.press("+")
    notebook.eventually(lambda: notebook.camera[3] > opening[3] and notebook.camera[4:] != opening[4:])
    keyboard.press("Home")
    notebook.eventually(lambda: notebook.camera == opening)
    keyboard.press("n")
    expect(scene).to_contain_text("Atom 0")
    for key in ("Enter", "ArrowUp", "ArrowUp"):
        keyboard.press(key)
    notebook.eventually(lambda: notebook.value("sim.positions[0, 1]") > 2.4)
    expect(scene).to_be_focused()
    keyboard.press("Enter")
    notebook.eventually(lambda: not notebook.value(HELD))


def test_every_control_of_the_drawer_changes_the_picture(notebook, scene):
    page = notebook.page
    page.get_by_role("button", name="Pause").click()
    notebook.execute("sim.reset(); sim.positions[1, 0] = 0.4")
    drawer = notebook.open_drawer("View")

    def changes(action):
        before = picture(scene)[26:-26]
        action()
        notebook.eventually(lambda: (np.abs(picture(scene)[26:-26] - before) > 0.1).sum() > 12)

    changes(drawer.get_by_label("Flat view").check)
    rows = coloured(scene)
    height, width = rows.shape
    assert not rows[height // 2 + 25 :, width // 2 - 30 : width // 2 + 30].any()  # no bond across the box
    flat = notebook.camera
    scene.press("ArrowLeft")
    notebook.eventually(lambda: notebook.camera[0] < flat[0])
    assert notebook.camera[4:] == [0, 0, 0, 1]
    drawer.get_by_role("button", name="Recentre").click()
    notebook.eventually(lambda: notebook.camera == flat)

    changes(lambda: drawer.get_by_role("slider").press("Home"))
    changes(drawer.get_by_label("Show bonds").uncheck)
    changes(drawer.get_by_label("Force arrows").check)
    expect(scene).to_contain_text("kJ/mol/nm")
    drawer.get_by_label("Show box and walls").uncheck()
    expect(scene.locator(".mdw-box")).to_have_count(0)
    drawer.get_by_role("slider").press("End")
    for colouring, unit in {"Speed": "(nm/ps)", "Charge": "(e)", "Energy": "(kJ/mol)"}.items():
        changes(lambda colouring=colouring: drawer.get_by_label("Colour by").select_option(colouring))
        expect(scene).to_contain_text(unit)
