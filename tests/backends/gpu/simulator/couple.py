"""Run global operations in the CUDA simulator beside the CPU engine, and again from a saved state.

The case with a mesh takes a minute, so it is run by hand: `python couple.py graph mesh`.
"""

import sys
import tempfile
from pathlib import Path

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md

DT = 0.004
PLAIN = md.LennardJones(cutoff=0.6, truncation="plain", tail=True)
FIELDS = md.Tether([0, 5], k=300.0), md.UniformField(Ex=50.0)
# The terms, the integrator, the barostat, the deformation, and whether some atoms are constrained.
CASES = {
    "thermostat": ([PLAIN], md.NoseHoover(DT, 100.0, 20 * DT), None, None, False),
    "barostat": (
        [PLAIN],
        md.VelocityRescaling(DT, 300.0, 10 * DT),
        md.Barostat(50.0, 40 * DT, coupling="full", impulsive=True),
        None,
        False,
    ),
    "shear": ([PLAIN, *FIELDS], md.Brownian(DT, 300.0, 400.0), None, md.Deformation(xy=4.0, zz=1.0), True),
    "mesh": ([md.Ewald(cutoff=0.6, tolerance=0.01)], md.Langevin(DT), md.Barostat(50.0, 40 * DT), None, True),
}


def simulation(backend, terms, integrator, barostat, deformation, rigid):
    rng = np.random.default_rng(0)
    sites = np.indices((3, 2, 1)).reshape(3, -1).T * 0.36
    positions = sites + rng.normal(0, 0.02, sites.shape) + [0.9, -1.5, 0.0]
    held = [(i, j, np.linalg.norm(positions[i] - positions[j])) for i, j in [(0, 1), (0, 2)] * rigid]
    charge, velocities = [0.3, -0.3] * 3, rng.normal(0, 2.0, sites.shape)
    box = np.diag([1.5, 1.4, 1.3])
    box[1, 0] = 0.75 if deformation else 0.0  # so that it is soon reduced
    system = md.System(positions, box, constraints=held, charge=charge, velocities=velocities, sigma=0.3)
    sim = md.Simulation(system, terms, integrator, backend, "double", seed=3, barostat=barostat)
    sim.deformation = deformation
    return sim


def results(sim):
    return sim.positions, sim.velocities, sim.box, sim.pressure_tensor(), [*sim.ledger().values()]


def main(path):
    run.switch_on()
    if sys.argv[2] == "mesh":  # whose atoms have eight lanes each
        run.primitives.WARP = run.HostDevice.warp = run.HostDevice.block = 8
    on_cpu, simulated = (simulation(backend, *CASES[sys.argv[2]]) for backend in ("cpu", "cuda"))
    assert type(simulated.context.engine.plan).__name__.lower() == sys.argv[1]
    simulated.run(2)
    simulated.save(path)
    resumed = md.load(path, backend="cuda")
    on_cpu.run(5), simulated.run(3), resumed.run(1), resumed.run(2)
    assert on_cpu.ledger()["heat"]
    for expected, found, again in zip(results(on_cpu), results(simulated), results(resumed), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
        np.testing.assert_allclose(again, found, rtol=0, atol=1e-9 * isinstance(found, list))


if __name__ == "__main__":
    with np.errstate(all="ignore"), tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "run.npz")
