"""sim.replay()."""

import base64
import json
import re

import numpy as np
import pytest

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
