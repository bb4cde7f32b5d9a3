"""Every ensemble beside the plain one, and the minimiser beside OpenMM's. The floors are for a GPU.

python benchmarks/ensembles.py [cuda|cpu] [melt] [dhfr] [minimize]
"""

import sys
import time
import warnings
from collections.abc import Callable

import melt

import mdwidget as md

KELVIN = melt.TEMPERATURE / 2 / md.units.kB  # where the melt settles
PRESSURE = 0.7
RESCALING = md.VelocityRescaling(melt.DT, KELVIN)
# The settings, and the floors at 500 and 32,000 atoms as shares of the speed at constant energy.
MELTS = {
    "Langevin": ({"integrator": md.Langevin(melt.DT, KELVIN)}, (0, 0)),
    "velocity rescaling": ({"integrator": RESCALING}, (0.6, 0.85)),
    "Nose-Hoover": ({"integrator": md.NoseHoover(melt.DT, KELVIN)}, (0.6, 0.85)),
    "barostat": ({"barostat": md.Barostat(PRESSURE)}, (0.5, 0.75)),
    "barostat, Langevin": (
        {"barostat": md.Barostat(PRESSURE), "integrator": md.Langevin(melt.DT, KELVIN)},
        (0.5, 0.75),
    ),
    "barostat, velocity rescaling": (
        {"barostat": md.Barostat(PRESSURE), "integrator": RESCALING},
        (0.5, 0.75),
    ),
    "shear, velocity rescaling": ({"deformation": md.Deformation(xy=0.01), "integrator": RESCALING}, (0, 0)),
}
DHFR_FLOOR = 0.9


def rate(run: Callable[[int], object], seconds: float = 0.25) -> float:
    """Steps a second: the best of three runs that each take about so long."""
    steps, rates = 100, []
    while len(rates) < 3:
        start = time.perf_counter()
        run(steps)
        took = time.perf_counter() - start
        rates += [steps / took] * (took > seconds / 2)
        steps = 20 * max(1, int(min(steps * seconds / took, 10 * steps)) // 20)
    return max(rates)


def speed(sim: md.Simulation, seconds: float = 0.25) -> float:
    return rate(lambda steps: sim.run(steps, progress=False), seconds)


def melt_with(n_atoms: int, backend: str, **settings: object) -> md.Simulation:
    sim = melt.simulation(n_atoms, backend)
    for name, value in settings.items():
        setattr(sim, name, value)
    sim.run(melt.MIXING_STEPS if backend != "cpu" or n_atoms < 5000 else 100, progress=False)
    return sim


def melts(backend: str) -> bool:
    met = True
    for column, n_atoms in enumerate((500, 32_000)):
        plain = speed(melt_with(n_atoms, backend))
        print(f"| Melt, {n_atoms:,} atoms | constant energy | {plain:,.0f} steps/s | | |")
        for name, (settings, floors) in MELTS.items():
            own = speed(melt_with(n_atoms, backend, **settings))
            print(f"| | {name} | {own:,.0f} | {own / plain:.2f} | {floors[column] or ''} |", flush=True)
            met &= own / plain >= floors[column]
    return met


def dhfr(backend: str) -> bool:
    import dhfr as work

    ours = []
    for ensemble, case in (("volume", "PME"), ("pressure", "Constant pressure")):
        sim, context = work.pair(work.CASES[case], backend)
        work.match_errors(sim, context)
        own, peer = (86.4 * work.DT * each for each in (speed(sim, 0.6), rate(work.stepping(context), 0.6)))
        ours.append(own)
        print(
            f"| DHFR | constant {ensemble} | {own:,.0f} ns/day | {own / ours[0]:.2f} | OpenMM {peer:,.0f} |"
        )
    return ours[1] / ours[0] >= DHFR_FLOOR


def minimize(backend: str) -> bool:
    """OpenMM with its defaults; ours as far down, in hundreds of evaluations, and with its own defaults."""
    import openmm
    import proteins

    system, pdb = proteins.solvated("villin")
    sim = md.from_openmm(system, pdb.positions, topology=pdb.topology, backend=backend)
    context = proteins.context(system, pdb, openmm.VerletIntegrator(0.002), backend)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=3)  # so that it has compiled
    context.setPositions(pdb.positions)
    start = time.perf_counter()
    openmm.LocalEnergyMinimizer.minimize(context)
    theirs, peer = time.perf_counter() - start, context.getState(energy=True).getPotentialEnergy()._value
    print(f"| Minimising villin | OpenMM | {theirs:.2f} s | {peer:,.0f} kJ/mol |")

    def descend(**options: int) -> tuple[float, float]:
        sim.reset()
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            sim.minimize(progress=False, **options)
        return time.perf_counter() - start, sim.potential_energy()

    descend(max_evaluations=3)
    tries = (descend(max_evaluations=most) for most in range(200, 10_000, 100))
    ours, own = next(each for each in tries if each[1] <= peer)
    print(f"| | as far down | {ours:.2f} s | {own:,.0f} |")
    print("| | by default | {:.2f} s | {:,.0f} |".format(*descend()))
    return ours < theirs


if __name__ == "__main__":
    backend, *names = sys.argv[1:] or ["cuda"]
    works = {"melt": melts, "dhfr": dhfr, "minimize": minimize}
    sys.exit(not all([works[name](backend) for name in names or works]))  # noqa: C419 (run them all)
