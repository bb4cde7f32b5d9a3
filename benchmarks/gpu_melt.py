"""The Lennard-Jones melt on the GPU, beside OpenMM's CUDA platform. Both run in single precision.

python benchmarks/gpu_melt.py [atoms ...]        # needs openmm and openmm-cuda-12 or -13
"""

import sys
import time
from collections.abc import Callable

import melt
import openmm

FLOOR = 2.5
SIZES = (500, 4_000, 32_000, 256_000, 1_048_576)
MELTING_STEPS = 1000
SECONDS = 0.7
SAME_ENERGY = 5e-3  # per atom


def steps_per_second(run: Callable[[int], object]) -> float:
    """The median of three timings, of the liquid, with its list rebuilds."""
    run(MELTING_STEPS)
    start = time.perf_counter()
    run(200)
    steps = max(200, int(200 * SECONDS / (time.perf_counter() - start)))
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        run(steps)
        rates.append(steps / (time.perf_counter() - start))
    return sorted(rates)[1]


def ours(n_atoms: int) -> tuple[float, float]:
    sim = melt.simulation(n_atoms, "cuda")
    rate = steps_per_second(sim.run)
    return rate, (sim.potential_energy() + sim.kinetic_energy()) / n_atoms


def peer(n_atoms: int) -> tuple[float, float]:
    positions, velocities, side = melt.start(n_atoms)
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors((side, 0, 0), (0, side, 0), (0, 0, side))
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(melt.CUTOFF)
    force.setUseDispersionCorrection(False)
    for _ in range(n_atoms):
        system.addParticle(1.0)
        force.addParticle(0.0, 1.0, 1.0)
    system.addForce(force)
    integrator = openmm.VerletIntegrator(melt.DT)
    context = openmm.Context(
        system, integrator, openmm.Platform.getPlatformByName("CUDA"), {"Precision": "single"}
    )
    context.setPositions(positions)
    context.setVelocities(velocities)

    def run(steps: int) -> None:
        integrator.step(steps)
        context.getState(energy=True)  # waits for the device, as our run does

    rate = steps_per_second(run)
    state = context.getState(energy=True, positions=True)
    energy = (state.getPotentialEnergy() + state.getKineticEnergy())._value / n_atoms
    return rate, energy - shift_per_atom(state.getPositions(asNumpy=True)._value, side)


def shift_per_atom(positions, side: float) -> float:
    """OpenMM does not shift its energy to zero at the cutoff; we do. Counted on a sample of the atoms."""
    from scipy.spatial import KDTree

    wrapped = positions % side % side
    sample = wrapped[:: max(1, len(wrapped) // 4000)]
    neighbours = KDTree(wrapped, boxsize=side).query_ball_point(sample, melt.CUTOFF, return_length=True) - 1
    return neighbours.mean() / 2 * 4 * (melt.CUTOFF**-12 - melt.CUTOFF**-6)


def main() -> int:
    print("| Atoms | OpenMM, steps/s | mdwidget, steps/s | Ratio | Energy per atom |\n" + "|---" * 5 + "|")
    good = True
    for n_atoms in map(int, sys.argv[1:] or SIZES):
        (rate, energy), (peer_rate, peer_energy) = ours(n_atoms), peer(n_atoms)
        ratio, energies = rate / peer_rate, f"{peer_energy:.4f}, {energy:.4f}"
        print(f"| {n_atoms:,} | {peer_rate:,.0f} | {rate:,.0f} | {ratio:.1f} | {energies} |")
        good &= ratio >= FLOOR and abs(energy - peer_energy) < SAME_ENERGY
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
