"""The plan whose blocks pass positions by a mailbox steps exactly as the one with a barrier."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget.backends.gpu.installed import is_portable

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(is_portable(), reason="the portable plan has no mailbox")]


@pytest.mark.parametrize("steered", [False, True])
def test_the_trajectory_is_that_with_a_barrier(steered, monkeypatch):
    from mdwidget.backends.gpu.plans import Shared

    found = {}
    for precisions in (("single",), ()):
        monkeypatch.setattr(Shared, "PRECISIONS", precisions)
        sim = md.presets.load("argon", backend="cuda", seed=1)
        if steered:
            sim.barostat = md.Barostat(50 * md.units.bar)
            sim.add(md.bias(lambda s: 50 * (s - 1) ** 2)(md.cv.distance([0, 1], [7, 8]), name="spring"))
        for steps in (1, 2, 3000):  # more exchanges than there are tags
            sim.run(steps)
        found[type(sim.context.engine.plan).__name__] = sim.positions
    assert np.array_equal(found["Shared"], found["Resident"])
