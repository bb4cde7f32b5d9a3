"""Run the GPU's analyses in the CUDA simulator beside the CPU's. NumPy stands in for CuPy."""

import contextlib
import sys

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md


def main():
    run.switch_on()
    sys.modules["cupy"], run.HostDevice.after_caller = np, contextlib.nullcontext
    rng = np.random.default_rng(0)
    for box, pair in (((1.3, 2.0, 2.6), None), ((2.6, 1.9, 1.3), ("A", "B")), (None, ("B", "B"))):
        system = md.System(
            rng.random((37, 3)) * 2 - 5,
            box,
            elements=rng.choice(["A", "B"], 37),
            velocities=rng.normal(size=(37, 3)),
            exclusions=[(i, j) for i in range(12) for j in range(i)],
        )
        results = []
        for backend in ("cpu", "cuda"):
            sim = md.Simulation(system, md.Gaussian(cutoff=0.4), backend=backend, precision="double")
            analyses = (
                md.analysis.RadialDistribution(sim, pair, r_max=0.6, bins=20),
                md.analysis.SpeedDistribution(sim),
            )
            sim.forces()  # sorts the atoms
            for analysis in analyses:
                analysis.sample()
            observer = sim.context.engine.observer()
            light = observer.for_light_work()
            assert (light is observer) == (backend == "cpu")
            atoms = observer.positions(), observer.velocities(), light.positions()
            results.append([analyses[0].arrays()["g"], analyses[1].arrays()["density"], *atoms])
        for on_cpu, simulated in zip(*results, strict=True):
            assert on_cpu.any()
            np.testing.assert_allclose(simulated, on_cpu, rtol=1e-9)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
