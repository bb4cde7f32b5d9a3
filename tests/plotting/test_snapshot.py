"""sim.snapshot()."""

import io
import json
import re

import numpy as np
import py3Dmol
import pytest
from matplotlib.image import imread
from ui.lab import CHROMIUM, jupyterlab

import mdwidget as md


def pair(box=(3.0, 4.0, 5.0), elements=("Ar", "Kr")):
    positions = [[1.0, 1.0, 1.0], [-0.5, 9.0, 2.0]]
    system = md.System(positions, box=box, mass=40.0, sigma=[0.4, 0.2], epsilon=1.0, elements=elements)
    return md.Simulation(system, (md.LennardJones(cutoff=0.9),), backend="cpu")


def arguments(view, method):
    """The arguments of each call that the page makes to this method of the viewer."""
    return [json.loads(f"[{call}]") for call in re.findall(rf"\.{method}\((.*)\);", view.write_html())]


def atoms(view):
    [(xyz, *_)] = arguments(view, "addModel")
    return np.array([row.split()[1:] for row in xyz.splitlines()[2:]], dtype=float)


def test_atoms_are_wrapped_into_the_box_as_they_are_now():
    sim = pair()
    sim.positions[0, 2] = 1.5
    view = sim.snapshot()
    assert isinstance(view, py3Dmol.view)
    np.testing.assert_allclose(atoms(view), [[10, 10, 15], [25, 10, 20]])
    edges = [[e["end"][axis] - e["start"][axis] for axis in "xyz"] for (e,) in arguments(view, "addCylinder")]
    np.testing.assert_allclose(sorted(edges), 4 * [[0, 0, 50]] + 4 * [[0, 40, 0]] + 4 * [[30, 0, 0]])


def test_an_open_system_has_no_box():
    view = pair(box=None).snapshot()
    np.testing.assert_allclose(atoms(view), [[10, 10, 10], [-5, 90, 20]])
    assert arguments(view, "addCylinder") == []


def test_the_page_is_small_and_names_no_address():
    page = pair().snapshot()._repr_html_()
    assert "://" not in page
    assert len(page) < 300_000


def test_too_many_atoms_are_refused(monkeypatch):
    monkeypatch.setattr("mdwidget.plotting.snapshot._MOST_ATOMS", 1)
    with pytest.raises(ValueError, match="2 is more than its limit of 1"):
        pair().snapshot()


CELLS = (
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


@pytest.mark.browser
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_draws_offline_and_again_from_the_saved_notebook(tmp_path):
    window = {"width": 1280, "height": 1100}
    with jupyterlab(tmp_path) as lab, lab.notebook(*CELLS, viewport=window) as notebook:
        notebook.run_cell(0)
        notebook.run_cell(1)
        assert_drawn_at_true_size(notebook)
        notebook.reload()
        assert_drawn_at_true_size(notebook)
        assert notebook.outside_requests == []
        assert notebook.errors == []
