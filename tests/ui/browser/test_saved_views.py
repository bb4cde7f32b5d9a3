"""sim.snapshot() and sim.replay() in JupyterLab, offline and from a saved notebook."""

import io

import numpy as np
import pytest
from matplotlib.image import imread

pytestmark = pytest.mark.browser

SNAPSHOT = (
    # Offline, a plain py3Dmol view waits for ever for its library. That must not hold up ours.
    "import py3Dmol\npy3Dmol.view(height=10, js='/no-such-library.js')",
    """
import mdwidget as md
system = md.System([[1, 1.5, 1.5], [2, 1.5, 1.5]], box=(3, 3, 3), mass=40, sigma=[0.8, 0.4], epsilon=1,
                   elements=["Ar", "Kr"])
md.Simulation(system, (md.LennardJones(cutoff=1.4),), backend="cpu").snapshot()""",
)
ANGSTROM_IN_PIXELS = """canvas => {
    const [a, b] = canvas._3dmol_viewer.modelToScreen([{x: 15, y: 10, z: 15}, {x: 15, y: 20, z: 15}]);
    return Math.hypot(a.x - b.x, a.y - b.y) / 10;
}"""


def assert_drawn_at_true_size(notebook):
    canvas = notebook.page.locator(".jp-OutputArea canvas")

    def radii_in_pixels():
        red, _, blue = imread(io.BytesIO(canvas.screenshot()))[..., :3].transpose(2, 0, 1)
        areas = np.array([(blue > 1.4 * red + 0.02).sum(), (red > 1.4 * blue + 0.02).sum()])  # Ar, Kr
        return areas.all() and list(np.sqrt(areas / np.pi))

    radii = np.array(notebook.eventually(radii_in_pixels)) / canvas.evaluate(ANGSTROM_IN_PIXELS)
    assert radii == pytest.approx([4, 2], rel=0.1)  # perspective accounts for a few per cent


def test_a_snapshot_draws_offline_and_again_from_the_saved_notebook(lab):
    window = {"width": 1280, "height": 1100}
    with lab.notebook(*SNAPSHOT, viewport=window) as notebook:
        notebook.run_cell(0)
        notebook.run_cell(1)
        assert_drawn_at_true_size(notebook)
        notebook.reload()
        assert_drawn_at_true_size(notebook)
        assert notebook.outside_requests == []
        assert notebook.errors == []


REPLAY = """
import mdwidget as md
system = md.System([[1, 1, 1], [2, 2, 2]], box=(3, 3, 3), velocities=[[1, 0, 0], [-1, 0, 0]])
md.Simulation(system, (), md.VelocityVerlet(dt=0.1), backend="cpu").replay(10, every=1)"""


def test_a_replay_plays_offline_from_the_saved_notebook(lab):
    with lab.notebook(REPLAY) as notebook:
        notebook.run_cell(0)
        slider = notebook.page.get_by_role("slider", name="Frame")
        slider.wait_for()
        notebook.reload()
        canvas = notebook.page.locator(".jp-OutputArea canvas")
        assert notebook.eventually(lambda: slider.input_value() != "0")
        slider.press("Home")
        slider.press("End")
        last = canvas.screenshot()
        assert canvas.evaluate("c => c._3dmol_viewer.selectedAtoms({})[0].x") == pytest.approx(20, abs=1e-2)
        slider.press("Home")
        assert canvas.screenshot() != last
        assert (notebook.outside_requests, notebook.errors) == ([], [])
