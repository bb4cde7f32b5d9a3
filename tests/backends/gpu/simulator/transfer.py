"""Write to a few atoms, copy frames out and update terms in the CUDA simulator, beside the CPU engine."""

import sys

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md
from mdwidget.core.chunks import advance
from mdwidget.core.frames import FrameCopies


def results(backend):
    rng = np.random.default_rng(0)
    sites = np.indices((2, 2, 2)).reshape(3, -1).T * 0.36 + rng.normal(0, 0.01, (8, 3)) + [0.7, -3.0, 0.0]
    box = run.BOXES["tilted-rigid" if sys.argv[2] == "tilted" else "periodic"]
    system = md.System(sites, box, charge=rng.uniform(-0.3, 0.3, 8), velocities=rng.normal(0, 1.0, (8, 3)))
    terms = (
        md.Coulomb(cutoff=0.55),
        md.HarmonicAngle([(0, 1, 3)], theta0=[1.4], k=20.0),
        md.HarmonicBond([(0, 1), (2, 3)], r0=0.3, k=[100.0, 200.0]),
    )
    barostat = md.Barostat(50.0, 0.16) if sys.argv[2] == "strained" else None
    integrator = md.Langevin(0.004) if barostat else md.VelocityVerlet(0.004)
    sim = md.Simulation(system, terms, integrator, backend, "double", seed=3, barostat=barostat)
    advance(sim.stepper, 3, copies := FrameCopies([1, 3]))
    engine, atoms = sim.context.engine, np.array([6, 1])
    np.testing.assert_allclose(copies.frames[1].positions, engine.positions(), rtol=0, atol=1e-14)
    for name in ("positions", "velocities"):
        np.testing.assert_array_equal(engine.rows(name, atoms), getattr(engine, name)()[atoms])

    loads = []
    engine.load = loads.append
    sim.positions[[5, 2]] += [[3.1, -6.0, 1.4], [0.01, 0, 0]]
    sim.velocities[4, 1] = 0.5
    np.testing.assert_allclose(engine.positions(), sim.positions, rtol=0, atol=1e-14)
    sim.update("harmonic_bond", k=[300.0, 50.0])
    sim.update("harmonic_angle", k=30.0)
    sim.run(1)
    assert not loads and (backend == "cpu" or type(engine.plan).__name__.lower() == sys.argv[1])
    return copies.frames[0].positions, sim.positions, sim.velocities, [*sim.ledger().values()]


if __name__ == "__main__":
    run.switch_on()
    with np.errstate(all="ignore"):
        for on_cpu, simulated in zip(results("cpu"), results("cuda"), strict=True):
            np.testing.assert_allclose(simulated, on_cpu, rtol=1e-8, atol=1e-8)
