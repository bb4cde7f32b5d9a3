"""Run the half list's plan in the CUDA simulator beside the CPU engine, and again from a saved state."""

import sys
import tempfile
from pathlib import Path

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md

DT = 0.004
# In the first no octet is wide. The second's least height is twice the cutoff, so all are.
BOXES = {"roomy": (3.6, 3.9, 3.5), "tilted": run.BOXES["tilted-rigid"]}


def simulation(backend, case):
    rng = np.random.default_rng(0)
    sites = np.indices((3, 3, 2)).reshape(3, -1).T[:17] * 0.36
    positions = sites + rng.normal(0, 0.01, sites.shape) + [0.7, -3.0, 0.0]
    held = run.HELD[: 4 if case == "roomy" else None]
    system = md.System(
        positions,
        BOXES[case],
        constraints=[(i, j, np.linalg.norm(positions[i] - positions[j])) for i, j in held],
        charge=rng.uniform(-0.3, 0.3, 17),
        sigma=rng.uniform(0.25, 0.3, 17),
        velocities=rng.normal(0, 2.0, sites.shape),
        exclusions=[(0, 1), (0, 6), (3, 16), (15, 16)],
        special=[(0, 2), (4, 5)],
    )
    terms = [
        md.LennardJones(cutoff=0.6, special_scale=0.5),
        md.Coulomb(cutoff=0.55, truncation="plain"),
        md.PeriodicTorsion([(0, 1, 3, 9)], periodicity=3, k=5.0),
        md.Tether([5], k=300.0),
    ]
    barostat = md.Barostat(50.0, 40 * DT, impulsive=True) if case == "roomy" else None
    return md.Simulation(system, terms, md.Langevin(DT), backend, "double", seed=3, barostat=barostat)


def results(sim):
    return sim.positions, sim.velocities, sim.forces(), sim.pressure_tensor(), [*sim.energies().values()]


def main(path):
    run.switch_on()
    from mdwidget.backends.gpu.plans import HalfList

    run.primitives.WARP = run.HostDevice.warp = run.HostDevice.block = 8
    run.HostDevice.cooperative, HalfList.PRECISIONS = True, ("double",)
    HalfList.FEWEST_ATOMS, HalfList.LEAST_DENSITY = 8, 0
    HalfList.LARGE = 1
    on_cpu, simulated = (simulation(backend, sys.argv[2]) for backend in ("cpu", "cuda"))
    assert type(simulated.context.engine.plan) is HalfList
    simulated.run(2)
    simulated.save(path)
    resumed = md.load(path, backend="cuda")
    on_cpu.run(4), simulated.run(2), resumed.run(2)
    for expected, found, again in zip(results(on_cpu), results(simulated), results(resumed), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
        np.testing.assert_allclose(again, found, rtol=0, atol=1e-9)


if __name__ == "__main__":
    with np.errstate(all="ignore"), tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "run.npz")
