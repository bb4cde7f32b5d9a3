"""sim.replay()."""

import base64
import json
import re

import numpy as np
import pytest
from ui.lab import CHROMIUM, jupyterlab

import mdwidget as md


def flight(box=(3.0, 3.0, 3.0)):
    system = md.System([[1.0, 1.0, 1.0], [2.0, 2.0, 2.0]], box=box, velocities=[[1.0, 0, 0], [-1.0, 0, 0]])
    return md.Simulation(system, (), md.VelocityVerlet(dt=0.1), backend="cpu")


def frames(view):
    film = json.loads(re.search(r"mdwidgetReplay\.play\(\w+, (.*)\);", view.write_html())[1])
    values = np.frombuffer(base64.b64decode(film["packed"]), "<u2")
    return (film["low"] + film["unit"] * values).reshape(-1, 2, 3)


@pytest.mark.parametrize("box, last", [((3.0, 3.0, 3.0), 5.0), (None, 35.0)], ids=["periodic", "open"])
def test_it_holds_each_frame_and_the_last(box, last):
    sim = flight(box)
    stored = frames(sim.replay(25, every=7))
    assert sim.step == 25
    np.testing.assert_allclose(stored[[0, 1, 2, 4], 0, 0], [10, 17, 24, last], atol=1e-3)


def test_too_long_a_replay_is_refused_before_it_runs():
    sim = flight()
    with pytest.raises(ValueError, match="larger `every`"):
        sim.replay(10**9, every=1)
    assert sim.step == 0


CELL = """
import mdwidget as md
system = md.System([[1, 1, 1], [2, 2, 2]], box=(3, 3, 3), velocities=[[1, 0, 0], [-1, 0, 0]])
md.Simulation(system, (), md.VelocityVerlet(dt=0.1), backend="cpu").replay(10, every=1)"""


@pytest.mark.browser
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_plays_offline_from_the_saved_notebook(tmp_path):
    with jupyterlab(tmp_path) as lab, lab.notebook(CELL) as notebook:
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
