"""gamdpy's entries in speed.py."""

import melt
import numpy as np
import works
from contest import Runner

MOST_NEIGHBOURS = 250

# Changes to its default plan, of which the fastest counts. Its autotuner takes minutes at each size.
PLANS = {
    500: [{}, {"pb": 8, "tp": 32}],
    4_000: [{}, {"pb": 32, "tp": 16, "skin": 0.7}, {"pb": 32, "tp": 16, "skin": 0.9}],
    32_000: [
        {"gridsync": False},
        {"gridsync": True, "tp": 1, "UtilizeNIII": False},
    ],
    256_000: [{}, {"skin": 0.7}],
    1_048_576: [{}, {"skin": 0.7}],
}


def lennard_jones(n_atoms: int, changes: dict) -> Runner:
    """By its own timer, which leaves out the copies between host and device around each run."""
    import gamdpy as gp
    from numba import cuda

    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    liquid = works.mixed("melt", n_atoms, "cuda")
    side = liquid.system.box[0, 0]
    atoms = gp.Configuration(D=3, N=n_atoms)
    atoms.simbox = gp.Orthorhombic(3, np.full(3, side))
    atoms["r"] = liquid.system.positions % side - side / 2
    atoms["v"] = liquid.leapfrog_velocities(melt.DT)
    atoms["m"] = 1.0
    shifted = gp.apply_shifted_potential_cutoff(gp.LJ_12_6_sigma_epsilon)
    pair = gp.PairPotential(shifted, params=[1.0, 1.0, melt.CUTOFF], max_num_nbs=MOST_NEIGHBOURS)
    plan = gp.get_default_compute_plan(atoms) | changes
    sim = gp.Simulation(atoms, pair, gp.integrators.NVE(melt.DT), [], 1, 1, "memory", compute_plan=plan)

    def run(steps: int) -> float:
        sim.steps_per_block = steps
        sim.run(verbose=False)
        return float(sim.timing_numba_blocks[0]) / 1000

    def energy() -> float:
        velocities = atoms["v"] + melt.DT / 2 * atoms["f"]  # its own "K" is a step older than its "U"
        return np.mean(atoms["U"], dtype=float) + 1.5 * np.mean(velocities**2, dtype=float)

    return Runner(run, energy, {"plan": ", ".join(f"{key} {value}" for key, value in plan.items())})
