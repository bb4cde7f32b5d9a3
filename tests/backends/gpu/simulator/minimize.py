"""Take the minimiser's first moves in the CUDA simulator, beside the CPU engine."""

import warnings

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import couple
import numpy as np

import mdwidget as md

if __name__ == "__main__":
    run.switch_on()
    from mdwidget.core import landscape
    from mdwidget.relaxation import lbfgs

    lbfgs._MEMORY, lbfgs.VECTORS, landscape.VECTORS = 2, 7, 7
    warnings.simplefilter("ignore", RuntimeWarning)
    ends = []
    for backend in ("cpu", "cuda"):
        sim = couple.simulation(backend, [couple.PLAIN], md.VelocityVerlet(), None, None, rigid=True)
        ends.append((sim.minimize(max_evaluations=5, cell=True), sim.positions, sim.box))
    for expected, found in zip(*ends, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)
