"""A Lennard-Jones liquid's surface tension and viscosity, in reduced units, beside published values.

python benchmarks/transport.py cuda
python benchmarks/transport.py cpu --cells 7 --steps 100000
python benchmarks/transport.py cpu --green-kubo --cells 5 --steps 2000000
"""

import argparse
import time

import numpy as np

import mdwidget as md

DT, CUTOFF, BLOCKS = 0.005, 2.5, 20
REDUCED = {"mass": 1.0, "sigma": 1.0, "epsilon": 1.0}
# Of the potential that is cut off and shifted at 2.5: the commonly quoted correlation of Vrabec et al.,
# Mol. Phys. 104 (2006), doi 10.1080/00268970600556774.
SLAB_TEMPERATURE, SLAB_DENSITY = 0.7, 0.787
PUBLISHED_TENSION = 2.08 * (1 - SLAB_TEMPERATURE / 1.0779) ** 1.21
# At the triple point and at rest, by Green-Kubo: the abstract of Phys. Rev. A 44, 6936 (1991).
TRIPLE_TEMPERATURE, TRIPLE_DENSITY = 0.722, 0.8442
PUBLISHED_VISCOSITY = 3.24, 0.04
SLOW_SHEAR = 0.02


def mean_and_error(values: list[float]) -> tuple[float, float]:
    means = [block.mean() for block in np.array_split(np.array(values), BLOCKS)]
    return float(np.mean(means)), float(np.std(means, ddof=1) / np.sqrt(BLOCKS))


def melted(system: md.System, backend: str) -> md.Simulation:
    hot = md.Langevin(DT, 2.0 / md.units.kB, 2.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=CUTOFF), hot, backend, seed=1)
    sim.run(1500, progress=False)
    return sim


def surface_tension(backend: str, cells: int, steps: int, every: int = 100) -> tuple[float, float]:
    """Of a slab between two vapours, by Kirkwood and Buff's route: L_z (P_zz - (P_xx + P_yy) / 2) / 2."""
    counts = cells, cells, min(max(cells, 8), 14)
    liquid = melted(md.build.lattice("fcc", counts, density=SLAB_DENSITY, **REDUCED), backend)
    cooling = md.Langevin(DT, SLAB_TEMPERATURE / md.units.kB, 1.0)
    liquid.integrator = cooling
    liquid.run(1000, progress=False)
    sides = np.diag(liquid.system.box)
    slab = liquid.system.replace(
        positions=np.array(liquid.positions) % sides, velocities=liquid.velocities, box=sides * (1, 1, 2)
    )
    sim = md.Simulation(slab, liquid.interactions, cooling, backend, seed=2)
    sim.run(max(steps // 20, 3000), progress=False)
    sim.integrator, tensions = md.VelocityRescaling(DT, cooling.temperature, 0.5), []
    for _ in range(steps // every):
        sim.run(every, progress=False)
        xx, yy, zz = sim.pressure_tensor().diagonal()
        tensions.append(sides[2] * (zz - (xx + yy) / 2))
    return mean_and_error(tensions)


def viscosity(
    backend: str, cells: int, steps: int, rate: float, every: int = 100
) -> dict[str, tuple[float, float]]:
    """Under steady shear, from samples of -P_xy / rate, and from the work of every step."""
    sim = melted(md.build.lattice("fcc", cells, density=TRIPLE_DENSITY, **REDUCED), backend)
    sim.integrator = md.NoseHoover(DT, TRIPLE_TEMPERATURE / md.units.kB, 0.2)
    sim.deformation = md.Deformation(xy=rate)
    sim.run(max(steps // 20, 3000), progress=False)
    stresses, works = [], [sim.ledger()["box"]]
    for _ in range(steps // every):
        sim.run(every, progress=False)
        stresses.append(-sim.pressure_tensor()[0, 1] / rate)
        works.append(sim.ledger()["box"])
    per_work = TRIPLE_DENSITY / sim.system.n_atoms / (rate**2 * every * DT)
    return {"stress": mean_and_error(stresses), "work": mean_and_error(list(per_work * np.diff(works)))}


def green_kubo(backend: str, cells: int, steps: int, every: int = 5) -> md.analysis.GreenKuboViscosity:
    """At rest, from the autocorrelation of the stress."""
    sim = melted(md.build.lattice("fcc", cells, density=TRIPLE_DENSITY, **REDUCED), backend)
    sim.integrator = md.VelocityRescaling(DT, TRIPLE_TEMPERATURE / md.units.kB, 1.0)
    sim.run(10_000, progress=False)
    stress = md.analysis.GreenKuboViscosity(sim)
    md.analysis.collect(sim, stress, steps=steps, every=every)
    return stress


def at_rest(backend: str, cells: int, steps: int) -> None:
    stress = green_kubo(backend, cells, steps)
    print(f"Viscosity by Green-Kubo: {stress.viscosity:.3f} {stress.problem}")
    for name, part in stress.components.items():
        print(f"  from the {name.replace('_', '-')} components: {part:.3f}")


def slab_and_shear(backend: str, cells: int, steps: int) -> None:
    found = surface_tension(backend, cells, steps)
    print("Surface tension at T = {}: {:.3f} +- {:.3f}".format(SLAB_TEMPERATURE, *found))
    print(f"  published: {PUBLISHED_TENSION:.3f}", flush=True)
    for route, found in viscosity(backend, cells, steps, SLOW_SHEAR).items():
        print(
            "Viscosity at a shear rate of {}, from the {}: {:.3f} +- {:.3f}".format(SLOW_SHEAR, route, *found)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backend")
    parser.add_argument("--cells", type=int, default=20, help="fcc cells along a side, of four atoms each")
    parser.add_argument("--steps", type=int, default=400_000, help="of each measurement")
    parser.add_argument(
        "--green-kubo",
        action="store_true",
        help="only the viscosity at rest, which needs a long run, not a large one",
    )
    given, start = parser.parse_args(), time.perf_counter()
    (at_rest if given.green_kubo else slab_and_shear)(given.backend, given.cells, given.steps)
    print("  published, at rest: {} +- {}".format(*PUBLISHED_VISCOSITY))
    print(f"{time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
