"""Save a run under one plan and resume it under another, as on another card, in the CUDA simulator."""

import sys
import tempfile
from pathlib import Path

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md


def repeats_exactly(sim, path):
    """Under the plan that saved it, the list is not made anew."""
    sim.save(path)
    again = md.load(path, backend="cuda").context.engine.export()
    for name, array in sim.context.engine.export().items():
        np.testing.assert_array_equal(again[name], array)


def main(path):
    run.switch_on()
    from mdwidget.backends.gpu import plans

    rng = np.random.default_rng(0)
    if sys.argv[2] == "order":  # the second plan sorts the atoms, which the first did not
        sites = rng.permutation(np.indices((3, 2, 2)).reshape(3, -1).T) * 0.36
        system = md.System(sites + rng.normal(0, 0.01, sites.shape), (1.5, 3.0, 1.3), sigma=0.3, epsilon=1.0)
    else:  # the order stays, but the pair has crossed more than the second plan's skin
        places, speeds = [(0.01, 0, 0), (0.76, 0, 0)], [(40.0, 0, 0), (-40.0, 0, 0)]
        system = md.System(places, (3.0, 3.0, 3.0), sigma=0.3, epsilon=1.0, velocities=speeds)
        run.HostDevice.threads = 4
    sim = md.Simulation(system, md.LennardJones(cutoff=0.6), md.VelocityVerlet(0.002), "cuda", "double")
    sim.run(1)
    repeats_exactly(sim, path)
    run.HostDevice.cooperative = False
    resumed = md.load(path, backend="cuda")
    assert (type(sim.context.engine.plan), type(resumed.context.engine.plan)) == (plans.Resident, plans.Graph)
    assert np.abs(sim.forces()).max() > 0.1
    for _ in range(2):  # the second time, as after an explosion
        np.testing.assert_allclose(resumed.context.engine.forces(), sim.forces(), rtol=1e-9, atol=1e-9)
        resumed.context.engine.restore()
    resumed.run(1)
    repeats_exactly(resumed, path)


if __name__ == "__main__":
    with np.errstate(all="ignore"), tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "run.npz")
