"""Move a group in the CUDA simulator beside the CPU engine, and a slow one in single precision."""

import sys

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md


def results(backend, case):
    sites = np.random.default_rng(0).normal(np.indices((3, 2, 1)).reshape(3, -1).T * 0.36, 0.02)
    system = md.System(sites, (1.5, 1.4, 1.3), charge=[0.3, -0.3] * 3, fixed=[0, 4, 5], sigma=0.3)
    system = md.build.maxwell_boltzmann(system, 100)
    terms, integrator = [md.LennardJones(cutoff=0.6)], md.NoseHoover(0.004, 100.0, 0.08)
    if case == "tiles":
        system = system.replace(box=None, constraints=[(1, 2, 0.5)])
        terms, integrator = [md.molecular.GeneralizedBorn(0.15, 0.8), md.Coulomb()], md.Langevin(0.004)
    sim = md.Simulation(system, terms, integrator, backend, "double", seed=3)
    sim.move([4, 5], (3.0, -9.0, 1.0))
    sim.stepper.prepare_step()
    sim.toggle(terms[0].name), sim.toggle(terms[0].name)
    sim.positions = sites + 0.001  # measured by the step's kernel, before any step has given it the groups
    sim.potential_energy()
    sim.run(3)
    sim.move([0], (0, 0, 2.0))
    sim.run(2)
    assert sim.ledger()["work"]
    assert backend == "cpu" or type(sim.context.engine.plan).__name__.lower() == case.replace(
        "tiles", "tiled"
    )
    return sim.positions, sim.velocities, [*sim.ledger().values()]


def check_slow_group():
    """Each step is less than half the last digit of the coordinate."""
    sim = md.Simulation(md.System([(0, 0, 0), (0, 0, 0), (5, 5, 5)], fixed="all"), (), backend="cuda")
    sim.move([2], (1e-4, 0, -1e-4))
    sim.run(12)
    np.testing.assert_allclose(sim.positions[2] - 5, [2.4e-6, 0, -2.4e-6], rtol=0, atol=5e-7)


if __name__ == "__main__":
    run.switch_on()
    if sys.argv[2] == "tiles":  # one warp, since here a warp's exchange is a barrier for its whole block
        run.primitives.WARP = run.HostDevice.warp = run.HostDevice.block = run.HostDevice.most_threads = 8
    with np.errstate(all="ignore"):
        for expected, found in zip(*(results(each, sys.argv[2]) for each in ("cpu", "cuda")), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
        if sys.argv[2] == "resident":
            check_slow_group()
